tenon_add_test(catalog_test SOURCES catalog_test.cc emit_test.cc define_test.cc
  LIBRARIES tenon_emit tenon_library)
tenon_add_test(published_test SOURCES published_test.cc published_host_test.cc
  LIBRARIES tenon_emit tenon_absl)
add_dependencies(published_test tenon_raw_layers)
tenon_add_pytest(library_test)
