tenon_add_pytest(cuda_ptx .)
