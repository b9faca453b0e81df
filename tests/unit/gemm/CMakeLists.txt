tenon_add_test(gemm_plan_test SOURCES plan_test.cc LIBRARIES tenon_gemm)
tenon_add_pytest(gemm_code_test test_code.py)
tenon_add_test(gemm_library_test SOURCES api_test.cc rows_test.cc streams_test.cc workspace_test.cc
  LIBRARIES tenon_gemm_api tenon_sim)
