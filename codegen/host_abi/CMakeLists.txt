# The C headers are the host ABI's one description. Clang reads them, and the rest follows.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tenon-host-abi ${sources})
target_link_libraries(tenon-host-abi PRIVATE tenon_support)
set(folder ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(tenon-host-abi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})

set(include ${PROJECT_SOURCE_DIR}/abi/include)
file(GLOB headers CONFIGURE_DEPENDS ${include}/tenon/*.h)
list(FILTER headers INCLUDE REGEX "/(gemm|host|launch_control|link|sim)\\.h$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(unit "#include <stddef.h>\n#include \"tenon/types.h\"\ntypedef int host_abi_starts_here;\n")
foreach(header IN LISTS headers)
  # A syntax tree has no macros, so each that has a value becomes an enumerator.
  file(STRINGS ${header} macros REGEX "^#define TENON_[A-Z0-9_]+ ")
  list(TRANSFORM macros REPLACE "^#define ([^ ]+) .*" "enum { macro_\\1 = \\1 };\n")
  cmake_path(GET header FILENAME name)
  string(APPEND unit "#include \"tenon/${name}\"\n")
  string(REPLACE "\n;" "\n" macros "${macros}")
  string(APPEND unit "${macros}")
endforeach()
file(CONFIGURE OUTPUT host_abi.h CONTENT "${unit}")

# A file that stays the same keeps its time stamp, so editing a comment rebuilds nothing after this.
set(layers julia/package/src/Raw.jl mojo/package/tenon/raw.mojo rust/package/src/raw.rs)
list(TRANSFORM layers PREPEND ${folder}/)
add_custom_command(OUTPUT host_snapshot.txt ${layers}
    python/raw.py python/raw_fields.inc python/raw_functions.inc
  COMMAND ${TENON_CLANG} -xc -std=c99 -ffreestanding -fsyntax-only -Xclang -ast-dump=json -I${include}
    host_abi.h > host_abi.json
  COMMAND tenon-host-abi host_abi.json ${folder}
  DEPENDS tenon-host-abi ${folder}/host_abi.h ${headers}
  VERBATIM)

add_library(tenon_raw_layers STATIC)
tenon_embed(tenon_raw_layers RawLayers BASE ${folder} FILES ${layers})

add_custom_target(tenon_update_host_snapshot
  COMMAND ${CMAKE_COMMAND} -E copy_if_different host_snapshot.txt ${PROJECT_SOURCE_DIR}/abi VERBATIM)
add_dependencies(tenon_update_host_snapshot tenon_raw_layers)
add_dependencies(tenon_update tenon_update_host_snapshot)
