tenon_add_subdirectories()

if(TENON_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  foreach(target tenon_host_objects tenon_host tenon_sim_objects)
    target_compile_options(${target} PUBLIC ${sanitize})
  endforeach()
  target_link_options(tenon_host INTERFACE ${sanitize})
endif()
