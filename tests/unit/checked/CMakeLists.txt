# Python cannot load a sanitized library.
if(NOT TENON_SANITIZE)
  add_executable(inline_reports inline_reports_main.cc)
  target_link_libraries(inline_reports PRIVATE tenon_host)
  set_target_properties(inline_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  tenon_add_pytest(checked_build)
endif()
