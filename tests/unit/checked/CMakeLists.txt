# Python cannot load a sanitized library.
if(NOT TENON_SANITIZE)
  tenon_add_pytest(checked_build)
endif()
