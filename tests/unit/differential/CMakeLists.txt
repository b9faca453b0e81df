file(GLOB sources CONFIGURE_DEPENDS *.cc)
tenon_add_test(differential_test SOURCES ${sources} LIBRARIES tenon_sim)
target_compile_options(differential_test PRIVATE -O1)
target_include_directories(differential_test SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
