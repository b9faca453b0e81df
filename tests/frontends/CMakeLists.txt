# One CTest test for each language. They need `./dev test --frontends`, and are skipped without it.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM name)
  string(REPLACE test_ frontend_ name ${name})
  tenon_add_pytest(${name} ${test})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()

# Again, with the newest Triton and with numba-cuda-mlir.
foreach(name IN ITEMS triton triton_checked triton_simulated triton_rows gluon numba)
  tenon_add_pytest(frontend_${name}_newest python/test_${name}.py)
  set_tests_properties(frontend_${name}_newest PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in "
    ENVIRONMENT_MODIFICATION "TENON_PYTHON_TOOLS=set:dsl")
endforeach()

# The half of each CUTLASS test's program that does not depend on its kernel.
add_library(cutlass_check STATIC cutlass/check.cc)
add_dependencies(cutlass_check tenon_sim_shared)
