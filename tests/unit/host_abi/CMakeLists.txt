tenon_add_pytest(host_abi)
