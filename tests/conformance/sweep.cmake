# A case for each function of the table-driven families. See sweep/sweep.h.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/sweep)
tenon_generate(call_sweep ${folder} PROGRAM tenon-gen-sweeps
  OUTPUTS sweep_calls.h sweep_table.inc)

# tenon_sweep_kernels(<name> <file in sweep/> <group> <other target>...)
macro(tenon_sweep_kernels name source group)
  # Through this copy, each kernel's build depends on the generated header.
  add_custom_command(OUTPUT ${folder}/${name}.cc
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/sweep/${source} ${folder}/${name}.cc
    DEPENDS sweep/${source} ${folder}/sweep_calls.h
    VERBATIM)
  tenon_conform_kernels(${name} SOURCE ${folder}/${name}.cc ARCH ${group} ALSO ${ARGN}
    OPTIONS -I${folder} -DSWEEP_GROUP=${group} -DSWEEP_TARGET=@ARCH@)
endmacro()
tenon_sweep_kernels(sweep kernels.cc sm_90a sm_80 sm_89 sm_100f sm_110f sm_120f)
tenon_sweep_kernels(sweep_blackwell kernels.cc sm_100a ${blackwell_cards})
tenon_sweep_kernels(sweep_tensor tensor_kernels.cc sm_100a sm_103a sm_110a)

file(GLOB oracles CONFIGURE_DEPENDS sweep/*.cc)
list(FILTER oracles EXCLUDE REGEX "kernels\\.cc$")
target_sources(tenon-conform PRIVATE ${oracles} ${folder}/sweep_table.inc)
target_include_directories(tenon-conform PRIVATE ${folder})
