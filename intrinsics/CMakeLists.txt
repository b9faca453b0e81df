tenon_add_subdirectories()
