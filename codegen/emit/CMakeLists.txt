# An object library, because emitters register themselves and nothing names them.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenon_emit OBJECT ${sources})
target_link_libraries(tenon_emit PUBLIC tenon_catalog)
