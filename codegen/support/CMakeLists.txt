add_library(tenon_support STATIC installation.cc output.cc text.cc)
tenon_link_llvm(tenon_support support)
