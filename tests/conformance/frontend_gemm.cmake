tenon_conform_kernels(frontend_gemm SOURCE frontend_gemm/kernel.cc)
