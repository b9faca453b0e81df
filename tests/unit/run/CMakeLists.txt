# `tenon` cannot load a sanitized simulator.
if(NOT TENON_SANITIZE)
  tenon_add_pytest(run_command)
endif()
