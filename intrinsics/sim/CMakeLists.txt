# The simulator: core/ runs launches, and each other file models some primitives.
file(GLOB sources CONFIGURE_DEPENDS *.cc core/*.cc)
add_library(tenon_sim_objects OBJECT ${sources})
