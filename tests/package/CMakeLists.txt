tenon_add_test(package_test SOURCES package_test.cc)
target_compile_options(package_test PRIVATE -O0)

# Python cannot load a sanitized library.
if(NOT TENON_SANITIZE)
  tenon_add_pytest(wheel)
endif()
