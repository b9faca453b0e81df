file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tenon ${sources})
target_link_libraries(tenon PRIVATE tenon_bindings tenon_emit tenon_library tenon_threadmap tenon_linker)
# Relocating LLVM would take longer than linking a small kernel.
target_link_options(tenon PRIVATE -no-pie)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

# The installed bitcode, a folder for each target.
file(STRINGS ${PROJECT_SOURCE_DIR}/abi/targets.yaml targets REGEX "^  sm_[0-9]+[af]?:")
list(TRANSFORM targets REPLACE "^  ([^:]+):.*" "\\1")
set(TENON_TARGETS ${targets} CACHE INTERNAL "Every target's name")
foreach(target IN LISTS targets)
  add_custom_command(OUTPUT ${TENON_SHARE_DIR}/${target}/tenon.bc
    COMMAND tenon emit --arch ${target} --split -o ${TENON_SHARE_DIR}/${target}
    DEPENDS tenon
    VERBATIM)
  add_custom_target(tenon_bitcode_${target} DEPENDS ${TENON_SHARE_DIR}/${target}/tenon.bc)
endforeach()
list(TRANSFORM targets PREPEND tenon_bitcode_)
add_custom_target(tenon_bitcode ALL)
add_dependencies(tenon_bitcode ${targets})
