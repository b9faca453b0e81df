tenon_add_pytest(probes test_probes.py)
tenon_add_subdirectories()
