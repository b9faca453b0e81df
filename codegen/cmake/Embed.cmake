# tenon_embed(<target> <Function> BASE <folder> FILES <file>...)
# Puts files inside a program. It defines
#   std::span<const tenon::EmbeddedFile> tenon::embedded::<Function>();
# with each file named by its path below BASE (see codegen/support/embedded.h).
function(tenon_embed target function)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "BASE" "FILES")
  set(data "")
  set(entries "")
  foreach(file IN LISTS arg_FILES)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${arg_BASE} OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER "tenon_embedded_${function}_${name}" label)
    string(APPEND data
      "asm(R\"(.pushsection .rodata\n.balign 64\n${label}:\n.incbin \"${file}\"\n"
      "${label}_end:\n.byte 0\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${label}[], ${label}_end[];\n")
    string(APPEND entries "      {\"${name}\", {${label}, ${label}_end}},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "codegen/support/embedded.h"
@data@
namespace tenon::embedded {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {
@entries@  };
  return files;
}
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${arg_FILES}")
  target_sources(${target} PRIVATE ${source})
endfunction()
