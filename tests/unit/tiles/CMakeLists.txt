tenon_add_test(thread_map_test SOURCES thread_map_test.cc threadmap_command_test.cc
  LIBRARIES tenon_absl)
add_dependencies(thread_map_test tenon)
tenon_add_pytest(tile_folding_test)
