# libtenon_gemm.so. It calls libtenon_sim.so, which has the host API for GPUs and the simulator, so
# that a program has one tenon_last_error and no device meets another copy of that API.
add_library(tenon_gemm_api OBJECT api.cc description.cc)
target_link_libraries(tenon_gemm_api PUBLIC tenon_gemm tenon_gemm_sim)
add_library(tenon_gemm_shared SHARED)
target_link_libraries(tenon_gemm_shared PUBLIC tenon_sim_shared PRIVATE tenon_gemm_api)
target_link_options(tenon_gemm_shared PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/intrinsics/host/exports.map)
set_target_properties(tenon_gemm_shared PROPERTIES OUTPUT_NAME tenon_gemm
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
