# The GEMMs: tenon_gemm has the host side and the GPU's kernels, tenon_gemm_sim the simulator's.
set(PLAIN_WIDTHS 256 240 224 208 192 176 160 144 128 112 96 80 64)
set(BLEND_WIDTHS 128)
set(PROMOTE_WIDTHS 256 192 160 128 96 64)
set(PROMOTE_BLEND_WIDTHS 128)

add_library(tenon_gemm STATIC cost.cc gemm.cc plan.cc problem.cc)
target_include_directories(tenon_gemm PUBLIC ${TENON_INCLUDE_DIR})
add_dependencies(tenon_gemm tenon_headers)
target_link_libraries(tenon_gemm PUBLIC tenon_host)

macro(add_image name source)
  tenon_kernel(${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin SOURCE ${source} ARCH sm_90a OPTIONS ${ARGN})
  tenon_sim_kernel(${CMAKE_CURRENT_BINARY_DIR}/${name}.so SOURCE ${source} OPTIONS ${ARGN})
  list(APPEND gpu_images ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
  list(APPEND sim_images ${CMAKE_CURRENT_BINARY_DIR}/${name}.so)
endmacro()

foreach(kind PLAIN BLEND PROMOTE PROMOTE_BLEND)
  string(TOLOWER ${kind} prefix)
  string(REPLACE "_" ";" flags ${kind})
  list(TRANSFORM flags PREPEND -DTENON_GEMM_)
  foreach(width IN LISTS ${kind}_WIDTHS)
    add_image(${prefix}_${width} device/hopper.cc -DTENON_GEMM_WIDTH=${width} ${flags})
  endforeach()
  list(JOIN ${kind}_WIDTHS , widths)
  set_property(SOURCE plan.cc APPEND PROPERTY COMPILE_DEFINITIONS TENON_GEMM_${kind}_WIDTHS=${widths})
endforeach()
add_image(repack device/repack.cc)
add_image(mma_sync device/mma_sync.cc)
tenon_kernel(${CMAKE_CURRENT_BINARY_DIR}/mma_sync_portable.cubin SOURCE device/mma_sync.cc ARCH sm_80)
list(APPEND gpu_images ${CMAKE_CURRENT_BINARY_DIR}/mma_sync_portable.ptx)

tenon_embed(tenon_gemm GemmForGpu BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${gpu_images})
add_library(tenon_gemm_sim STATIC)
tenon_embed(tenon_gemm_sim GemmForSimulator BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${sim_images})

# For peers.py.
add_library(tenon_gemm_python MODULE python_entry.cc)
target_link_libraries(tenon_gemm_python PRIVATE tenon_gemm)
target_link_options(tenon_gemm_python PRIVATE LINKER:--exclude-libs,ALL)

tenon_add_test(gemm_plan_test SOURCES plan_test.cc LIBRARIES tenon_gemm)
tenon_add_pytest(gemm_code_test test_code.py)
