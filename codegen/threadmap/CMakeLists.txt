add_library(tenon_threadmap STATIC print.cc)
target_link_libraries(tenon_threadmap PUBLIC tenon_support)
