# Composites ship almost unoptimised, so that they fold in the caller as a C++ template would.
set(folder ${CMAKE_CURRENT_BINARY_DIR})
set(checked_options -DTENON_CHECKED)
foreach(build plain checked)
  tenon_device_bitcode(${folder}/clang_${build}.bc ${TENON_COMPOSITES_SOURCE} sm_80
    -I${PROJECT_BINARY_DIR}/codegen/gen -ffp-contract=off -g0 ${${build}_options})
  add_custom_command(OUTPUT ${folder}/${build}.bc
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/opt "-passes=always-inline,function(sroa),strip-dead-prototypes"
      ${folder}/clang_${build}.bc -o ${folder}/${build}.bc
    DEPENDS ${folder}/clang_${build}.bc
    VERBATIM)
endforeach()

add_library(tenon_library STATIC callers.cc composites.cc library.cc portable.cc primitive_ir.cc)
target_link_libraries(tenon_library PUBLIC tenon_catalog)
tenon_link_llvm(tenon_library asmparser bitreader bitwriter core linker transformutils)
tenon_embed(tenon_library Composites BASE ${folder} FILES ${folder}/plain.bc ${folder}/checked.bc)
