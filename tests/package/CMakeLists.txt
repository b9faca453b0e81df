tenon_add_test(package_test SOURCES package_test.cc)
target_compile_options(package_test PRIVATE -O0)

# Python cannot load a sanitized library.
if(NOT TENON_SANITIZE)
  tenon_add_pytest(wheel test_wheel.py)
  tenon_add_pytest(older_system test_older_system.py)
  tenon_add_pytest(first_steps test_first_steps.py)
  set_tests_properties(older_system first_steps
    PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endif()
