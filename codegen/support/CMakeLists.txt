add_library(tenon_support STATIC output.cc text.cc)
target_link_libraries(tenon_support PUBLIC tenon_absl)
tenon_link_llvm(tenon_support support)
