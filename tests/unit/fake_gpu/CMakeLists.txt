# The real GPU back end, from Python and tenon-conform, over a driver that only keeps a log.
if(NOT TENON_SANITIZE)
  add_library(fake_driver SHARED driver.cc other_functions.cc
    ${PROJECT_SOURCE_DIR}/intrinsics/host/ptx_signatures.cc)
  target_include_directories(fake_driver SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
  set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  tenon_add_pytest(fake_gpu)
endif()
