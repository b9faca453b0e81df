file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
tenon_add_test(host_test SOURCES ${tests} from_c.c LIBRARIES tenon_host)
set_source_files_properties(from_c.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic-errors")
