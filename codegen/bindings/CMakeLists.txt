# One emitter for each language. Only `tenon` has them, since some need the bitcode.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenon_bindings OBJECT ${sources})
target_link_libraries(tenon_bindings PUBLIC tenon_library tenon_raw_layers)
tenon_link_llvm(tenon_bindings passes)

file(GLOB_RECURSE layers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bindings/*/package/*)
list(FILTER layers EXCLUDE REGEX "/__pycache__/")
tenon_embed(tenon_bindings Layers BASE ${PROJECT_SOURCE_DIR}/bindings FILES ${layers})
