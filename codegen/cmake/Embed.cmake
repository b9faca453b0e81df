# tenon_embed(<target> <Function> BASE <folder> FILES <file>... [HEADER <file> TYPE <struct>])
# Puts files inside a program. It defines
#   std::span<const tenon::EmbeddedFile> tenon::embedded::<Function>();
# with each file named by its path below BASE (see codegen/support/embedded.h). Code that may not
# use codegen/ names a struct of its own with the same members.
function(tenon_embed target function)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "BASE;HEADER;TYPE" "FILES")
  if(NOT arg_TYPE)
    set(arg_HEADER codegen/support/embedded.h)
    set(arg_TYPE EmbeddedFile)
  endif()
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
#include "@arg_HEADER@"
@data@
namespace tenon::embedded {
std::span<const @arg_TYPE@> @function@() {
  static const @arg_TYPE@ files[] = {
@entries@  };
  return files;
}
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${arg_FILES}")
  target_sources(${target} PRIVATE ${source})
endfunction()

# tenon_compress(<file>)
# Makes <file>.zst. PTX with source lines is tens of megabytes.
find_program(TENON_ZSTD_PROGRAM zstd REQUIRED)
function(tenon_compress file)
  add_custom_command(OUTPUT ${file}.zst COMMAND ${TENON_ZSTD_PROGRAM} -qf ${file} DEPENDS ${file} VERBATIM)
endfunction()
