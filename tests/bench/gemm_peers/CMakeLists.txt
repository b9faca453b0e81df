# For peers.py.
add_library(tenon_gemm_python MODULE python_entry.cc)
target_link_libraries(tenon_gemm_python PRIVATE tenon_gemm)
target_link_options(tenon_gemm_python PRIVATE LINKER:--exclude-libs,ALL)
