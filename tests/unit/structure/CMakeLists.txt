tenon_add_pytest(folder_order test_folders.py)
tenon_add_pytest(manual_links test_links.py)
