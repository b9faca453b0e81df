set(modules "")
foreach(name kernels broken_kernels)
  tenon_sim_kernel(${CMAKE_CURRENT_BINARY_DIR}/${name}.so SOURCE ${name}.cc)
  list(APPEND modules ${CMAKE_CURRENT_BINARY_DIR}/${name}.so)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
tenon_add_test(sim_test SOURCES ${tests} ${modules} LIBRARIES tenon_sim)
target_compile_definitions(sim_test PRIVATE TENON_SIM_TEST_DIR="${CMAKE_CURRENT_BINARY_DIR}")

if(NOT TENON_SANITIZE)  # only a sanitized program can load a sanitized library
  add_executable(sim_shared_library shared_library.c)
  add_dependencies(sim_shared_library sim_test tenon_sim_shared)
  set_target_properties(sim_shared_library PROPERTIES LINKER_LANGUAGE CXX
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  add_test(NAME sim_shared_library COMMAND sim_shared_library
    $<TARGET_FILE:tenon_sim_shared> ${CMAKE_CURRENT_BINARY_DIR}/kernels.so)
endif()
