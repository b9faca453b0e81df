add_library(tenon_gen_main OBJECT main.cc)
target_link_libraries(tenon_gen_main PUBLIC tenon_catalog)

# tenon_add_generator(<program> <source of an emitter>...)
function(tenon_add_generator program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE tenon_gen_main)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

tenon_add_generator(tenon-gen)
target_link_libraries(tenon-gen PRIVATE tenon_emit)

# tenon_generate(<emitters> <folder> [PROGRAM <generator>] OUTPUTS <file below the folder>...)
function(tenon_generate emitters folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "PROGRAM" "OUTPUTS")
  if(NOT arg_PROGRAM)
    set(arg_PROGRAM tenon-gen)
  endif()
  list(TRANSFORM arg_OUTPUTS PREPEND ${folder}/)
  add_custom_command(OUTPUT ${arg_OUTPUTS}
    COMMAND ${arg_PROGRAM} ${emitters} ${folder} DEPENDS ${arg_PROGRAM} VERBATIM)
endfunction()

# Ninja must know the headers' names before the catalog is read.
file(GLOB families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/abi/catalog/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${families})
set(stems tenon)
foreach(family IN LISTS families)
  file(STRINGS ${family} library REGEX "^library: ")
  string(REGEX REPLACE "^library: *([a-z0-9_]+).*" "\\1" library "${library}")
  list(APPEND stems ${library})
endforeach()
list(REMOVE_DUPLICATES stems)
list(REMOVE_ITEM stems core)
set(headers tenon/types.h tenon/kernel.h tenon/thread_map.h)
foreach(stem IN LISTS stems)
  list(APPEND headers tenon/${stem}.h tenon/${stem}.cuh)
endforeach()
tenon_generate("c;cuda" ${TENON_INCLUDE_DIR} OUTPUTS ${headers})
list(TRANSFORM headers PREPEND ${TENON_INCLUDE_DIR}/)
add_custom_target(tenon_headers DEPENDS ${headers})

file(GLOB written CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/abi/include/tenon/*)
list(FILTER written EXCLUDE REGEX "/(types|kernel|thread_map)\\.h$")
file(MAKE_DIRECTORY ${TENON_INCLUDE_DIR}/tenon)
foreach(header IN LISTS written)
  configure_file(${header} ${TENON_INCLUDE_DIR}/tenon/ COPYONLY)
endforeach()

# The generated files that live in git.
add_custom_target(tenon_update COMMAND tenon-gen snapshot reference ${PROJECT_SOURCE_DIR} VERBATIM)

# The composites that entries define, a file for each family's header to include.
list(TRANSFORM families REPLACE ".*/(.*)\\.yaml$" "\\1.h" OUTPUT_VARIABLE variants)
tenon_generate(variants ${CMAKE_CURRENT_BINARY_DIR}/variants OUTPUTS ${variants})
list(TRANSFORM variants PREPEND ${CMAKE_CURRENT_BINARY_DIR}/variants/)
add_custom_target(tenon_variants DEPENDS ${variants})
add_dependencies(tenon_headers tenon_variants)

# One translation unit with every composite, for the bitcode.
file(GLOB composites CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/intrinsics/device/*.h)
list(TRANSFORM composites REPLACE ".+" "#include \"\\0\"\n")
list(JOIN composites "" includes)
set(TENON_COMPOSITES_SOURCE ${CMAKE_CURRENT_BINARY_DIR}/composites.cc CACHE INTERNAL "")
file(CONFIGURE OUTPUT ${TENON_COMPOSITES_SOURCE} CONTENT "${includes}")
