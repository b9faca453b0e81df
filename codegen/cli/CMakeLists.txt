# The commands are in libtenon_link.so, so that an installation has one copy of LLVM.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenon_commands OBJECT ${sources})
target_link_libraries(tenon_commands PRIVATE tenon_bindings tenon_emit tenon_library tenon_threadmap tenon_linker)
target_include_directories(tenon_commands SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

# It exports only its own functions, so that its LLVM cannot meet the caller's.
add_library(tenon_link SHARED ../link/c_api.cc)
target_link_libraries(tenon_link PRIVATE
  tenon_commands tenon_bindings tenon_emit tenon_library tenon_threadmap tenon_linker)
target_link_options(tenon_link PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs)

add_executable(tenon program.c)
target_link_libraries(tenon PRIVATE tenon_link)
set_target_properties(tenon PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
# An RPATH, unlike a RUNPATH, wins over another installation on LD_LIBRARY_PATH.
target_link_options(tenon PRIVATE LINKER:--disable-new-dtags)

# The installed bitcode and LTO-IR, a folder for each target.
file(STRINGS ${PROJECT_SOURCE_DIR}/abi/targets.yaml targets REGEX "^  sm_[0-9]+[af]?:")
list(TRANSFORM targets REPLACE "^  ([^:]+):.*" "\\1")
set(TENON_TARGETS ${targets} CACHE INTERNAL "Every target's name")
foreach(target IN LISTS targets)
  set(folder ${TENON_SHARE_DIR}/${target})
  add_custom_command(OUTPUT ${folder}/tenon.bc
    COMMAND tenon emit --arch ${target} --split -o ${folder}
    DEPENDS tenon
    VERBATIM)
  # NVRTC takes seconds over the other libraries, so their LTO-IR is left to `tenon emit`.
  add_custom_command(OUTPUT ${folder}/tenon-core.ltoir
    COMMAND tenon emit --arch ${target} --library core --cuda-path ${TENON_CUDA_DIR}
      -o ${folder}/tenon-core.ltoir
    DEPENDS tenon ${folder}/tenon.bc
    VERBATIM)
  add_custom_target(tenon_bitcode_${target} DEPENDS ${folder}/tenon.bc ${folder}/tenon-core.ltoir)
endforeach()
list(TRANSFORM targets PREPEND tenon_bitcode_)
add_custom_target(tenon_bitcode ALL)
add_dependencies(tenon_bitcode ${targets})

# The installed bindings. C's and CUDA's are the headers.
foreach(language IN ITEMS mojo triton numba rust zig julia)
  add_custom_command(OUTPUT ${language}.stamp
    COMMAND tenon bindings --lang ${language} -o ${TENON_SHARE_DIR}/bindings/${language}
    COMMAND ${CMAKE_COMMAND} -E touch ${language}.stamp
    DEPENDS tenon
    VERBATIM)
  list(APPEND stamps ${language}.stamp)
endforeach()
add_custom_target(tenon_installed_bindings ALL DEPENDS ${stamps})
