file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tenon ${sources})
target_link_libraries(tenon PRIVATE tenon_bindings tenon_emit tenon_library tenon_threadmap tenon_linker)
target_include_directories(tenon SYSTEM PRIVATE ${TENON_CUDA_DIR}/include)
# Relocating LLVM would take longer than linking a small kernel.
target_link_options(tenon PRIVATE -no-pie)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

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
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/codegen/bindings/${language}.cc)
    continue()
  endif()
  add_custom_command(OUTPUT ${language}.stamp
    COMMAND tenon bindings --lang ${language} -o ${TENON_SHARE_DIR}/bindings/${language}
    COMMAND ${CMAKE_COMMAND} -E touch ${language}.stamp
    DEPENDS tenon
    VERBATIM)
  list(APPEND stamps ${language}.stamp)
endforeach()
add_custom_target(tenon_installed_bindings ALL DEPENDS ${stamps})
