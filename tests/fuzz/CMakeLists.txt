# `./dev fuzz` runs this. Without TENON_FUZZ it is only compiled, so that it keeps up and is linted.
add_library(sim_fuzz_target OBJECT mutator.cc simulator.cc)
if(TENON_FUZZ)
  target_compile_options(tenon_sim_objects PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(sim_fuzz)
  target_link_libraries(sim_fuzz PRIVATE sim_fuzz_target tenon_sim)
  target_link_options(sim_fuzz PRIVATE -fsanitize=fuzzer)
endif()
