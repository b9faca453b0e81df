tenon_add_test(gemm_plan_test SOURCES plan_test.cc LIBRARIES tenon_gemm)
tenon_add_pytest(gemm_code_test test_code.py)
