# The simulator. docs/simulator.md says what each folder does.

# The table of targets is read here, so that the simulator builds without the generator or LLVM.
set(targets_file ${PROJECT_SOURCE_DIR}/abi/targets.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${targets_file})
file(STRINGS ${targets_file} targets REGEX "^  sm_")
list(TRANSFORM targets REPLACE "^  (sm_([0-9]+)[a-z]?):.* shared_bytes: ([0-9]+).*"
  "    {\"\\1\", \\2, \\3},\n")
list(JOIN targets "" targets)
configure_file(sim_targets.h.in sim_targets.h @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
# Rows of registers are read as several types, and a fused multiply-add rounds differently.
set(options -fno-strict-aliasing -ffp-contract=off -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND options -march=x86-64-v3)
endif()

# It is written in Clang's vector extensions. Under another compiler, the composites' Clang builds it.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  add_library(tenon_sim_objects OBJECT ${sources})
  target_include_directories(tenon_sim_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(tenon_sim_objects PRIVATE ${options})
  set(objects $<TARGET_OBJECTS:tenon_sim_objects>)
else()
  set(objects "")
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${TENON_CLANG} -x c++ -std=c++20 -O2 -DNDEBUG -fPIC ${options} -I${PROJECT_SOURCE_DIR}
        -I${PROJECT_SOURCE_DIR}/abi/include -I${CMAKE_CURRENT_BINARY_DIR}
        -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  add_custom_target(tenon_sim_objects DEPENDS ${objects})
endif()

# As one object, so that every opcode is linked although nothing names its file.
add_custom_command(OUTPUT simulator.o
  COMMAND ${CMAKE_LINKER} -r ${objects} -o simulator.o
  DEPENDS tenon_sim_objects ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tenon_sim STATIC simulator.o)
set_target_properties(tenon_sim PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(tenon_sim PUBLIC tenon_host)

# It has the host API too, so that there is one tenon_last_error.
add_library(tenon_sim_shared SHARED ${objects} $<TARGET_OBJECTS:tenon_host_objects>)
add_dependencies(tenon_sim_shared tenon_sim_objects)
target_link_libraries(tenon_sim_shared PRIVATE ${CMAKE_DL_LIBS})
target_link_options(tenon_sim_shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/intrinsics/host/exports.map)
set_target_properties(tenon_sim_shared PROPERTIES OUTPUT_NAME tenon_sim)
