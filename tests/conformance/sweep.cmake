# A case for each function of the table-driven families. See sweep/sweep.h.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/sweep)
tenon_generate(call_sweep ${folder} OUTPUTS sweep_calls.h sweep_table.inc)

# Through this source, each kernel's build depends on the generated header.
foreach(arch sm_90a sm_100a)
  add_custom_command(OUTPUT ${folder}/${arch}.cc
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/sweep/kernels.cc ${folder}/${arch}.cc
    DEPENDS sweep/kernels.cc ${folder}/sweep_calls.h
    VERBATIM)
  tenon_conform_kernels(sweep SOURCE ${folder}/${arch}.cc ARCH ${arch} OPTIONS -DSWEEP_TARGET=${arch})
endforeach()

file(GLOB oracles CONFIGURE_DEPENDS sweep/*.cc)
list(FILTER oracles EXCLUDE REGEX "/kernels\\.cc$")
target_sources(tenon-conform PRIVATE ${oracles} ${folder}/sweep_table.inc)
target_include_directories(tenon-conform PRIVATE ${folder})
