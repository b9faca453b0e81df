file(GLOB_RECURSE tests CONFIGURE_DEPENDS *.cc)
tenon_add_test(sim_test SOURCES ${tests} LIBRARIES tenon_sim)
