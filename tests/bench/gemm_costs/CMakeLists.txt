# The GEMM's cost model, for fit.py.
add_library(tenon_gemm_costs MODULE model.cc)
target_link_libraries(tenon_gemm_costs PRIVATE tenon_gemm)
