add_executable(tenon-demo EXCLUDE_FROM_ALL example/main.cc)
target_link_libraries(tenon-demo PRIVATE tenon_sim)
