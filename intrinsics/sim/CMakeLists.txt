# The simulator: core/ runs launches, and each other file models some primitives.
find_library(TENON_BOOST_CONTEXT libboost_context.a REQUIRED)
find_library(TENON_FFI libffi_pic.a REQUIRED)

file(GLOB models CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.h)
list(TRANSFORM models REPLACE ".+" "#include \"\\0\"\n")
list(JOIN models "" includes)
file(CONFIGURE OUTPUT sim_models.h CONTENT "${includes}")

tenon_generate(sim ${CMAKE_CURRENT_BINARY_DIR} OUTPUTS primitives.cc composites.cc)
set(primitives ${CMAKE_CURRENT_BINARY_DIR}/primitives.cc)
set(composites ${CMAKE_CURRENT_BINARY_DIR}/composites.cc)
# Thousands of one-line functions gain nothing from the optimiser. They are linked last, so that
# the optimised copy of an inline function wins.
set_source_files_properties(${primitives} PROPERTIES
  COMPILE_OPTIONS "-O0;-fno-exceptions;-fno-sanitize=all;-Wno-unused-parameter"
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(${composites} PROPERTIES
  COMPILE_OPTIONS "-O1;-fno-exceptions;-fno-strict-aliasing"
  COMPILE_DEFINITIONS TENON_COMPOSITES_SOURCE="${TENON_COMPOSITES_SOURCE}"
  INCLUDE_DIRECTORIES ${TENON_INCLUDE_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cc core/*.cc)
add_library(tenon_sim_objects OBJECT ${sources} ${composites} ${primitives})
add_dependencies(tenon_sim_objects tenon_headers)

# A program that links this exports the symbols to the modules that it loads.
add_library(tenon_sim STATIC $<TARGET_OBJECTS:tenon_sim_objects>)
target_link_libraries(tenon_sim PUBLIC tenon_host PRIVATE ${TENON_BOOST_CONTEXT} ${TENON_FFI})
target_link_options(tenon_sim INTERFACE LINKER:--export-dynamic-symbol=tenon_*)

# It has the host API too, so that there is one tenon_last_error.
add_library(tenon_sim_shared SHARED
  $<TARGET_OBJECTS:tenon_sim_objects> $<TARGET_OBJECTS:tenon_host_objects>)
target_link_libraries(tenon_sim_shared PRIVATE ${TENON_BOOST_CONTEXT} ${TENON_FFI} ${CMAKE_DL_LIBS})
target_link_options(tenon_sim_shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/intrinsics/host/exports.map)
set_target_properties(tenon_sim_shared PROPERTIES OUTPUT_NAME tenon_sim)

# tenon_sim_kernel(<output.so> SOURCE <file> [OPTIONS <Clang option>...])
# Builds a kernel source for the host, as a module that the simulator loads.
function(tenon_sim_kernel module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE" "OPTIONS")
  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  add_custom_command(OUTPUT ${module}
    COMMAND ${TENON_CLANG} -x c++ -std=c++20 -O1 -fno-exceptions -fno-strict-aliasing -Wall -Wextra
      -I${PROJECT_SOURCE_DIR} -I${TENON_INCLUDE_DIR} ${arg_OPTIONS}
      -MD -MF ${module}.d -shared -fPIC ${arg_SOURCE} -o ${module}
    DEPENDS ${arg_SOURCE} tenon_headers
    DEPFILE ${module}.d
    VERBATIM)
endfunction()
