tenon_conform_kernels(frontend_gemm SOURCE ${PROJECT_SOURCE_DIR}/tests/frontends/gemm.cc)
