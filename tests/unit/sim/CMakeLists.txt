# Each kernel in faults/ is built as it is, and with FIXED. Its first line is its target and launch.
file(GLOB faults CONFIGURE_DEPENDS faults/*.cc)
set(modules "")
foreach(source IN LISTS faults)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} first_line LIMIT_COUNT 1)
  string(REGEX MATCH "sm_[0-9a-z]+" arch "${first_line}")
  foreach(twin BROKEN FIXED)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}.${twin})
    tenon_device_bitcode(${stem}.bc ${source} ${arch} -D${twin})
    add_custom_command(OUTPUT ${stem}.ptx
      COMMAND tenon link ${stem}.bc --arch ${arch} -o ${stem}.ptx
      DEPENDS ${stem}.bc tenon
      VERBATIM)
    list(APPEND modules ${stem}.ptx)
  endforeach()
endforeach()

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *.cc)
list(FILTER tests EXCLUDE REGEX "/faults/")
tenon_add_test(sim_test SOURCES ${tests} ${modules} LIBRARIES tenon_sim tenon_absl)
target_compile_options(sim_test PRIVATE -O0)
set_property(SOURCE faults_test.cc PROPERTY COMPILE_DEFINITIONS
  TENON_FAULT_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/faults"
  TENON_FAULT_MODULES="${CMAKE_CURRENT_BINARY_DIR}")
