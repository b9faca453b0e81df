add_library(tenon_test_support STATIC workspace.cc)
target_link_libraries(tenon_test_support PUBLIC GTest::gmock)
target_compile_definitions(tenon_test_support PRIVATE
  TENON_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TENON_BUILD_DIR="${PROJECT_BINARY_DIR}"
  TENON_CUDA_DIR="${TENON_CUDA_DIR}")
