# link_values_test runs what `tenon link` makes of these programs.

# add_program(<name> <target> <source>...) links the sources into <name>.ptx.
function(add_program name arch)
  set(inputs "")
  foreach(source IN LISTS ARGN)
    set(input ${CMAKE_CURRENT_BINARY_DIR}/${name}.${source}.bc)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source})
    if(source MATCHES "\\.ll$")
      set(input ${source})
    elseif(source MATCHES "\\.c$")
      add_custom_command(OUTPUT ${input}
        COMMAND ${TENON_CLANG} --target=nvptx64-nvidia-cuda -march=${arch} -ffreestanding -nogpulib
          -O2 -gline-tables-only -Xclang -disable-llvm-passes -Wall -Wextra -Wno-atomic-alignment
          -I${TENON_INCLUDE_DIR} -emit-llvm -c ${source} -o ${input}
        DEPENDS ${source} tenon_headers
        VERBATIM)
    elseif(source MATCHES "/flushing\\.cc$")
      tenon_device_bitcode(${input} ${source} ${arch} -fgpu-flush-denormals-to-zero)
    else()
      tenon_device_bitcode(${input} ${source} ${arch})
    endif()
    list(APPEND inputs ${input})
  endforeach()
  add_custom_command(OUTPUT ${name}.ptx
    COMMAND tenon link ${inputs} --arch ${arch} --fatal-warnings -o ${name}.ptx
    DEPENDS ${inputs} tenon
    VERBATIM)
  target_sources(link_values_test PRIVATE ${name}.ptx)
endfunction()

tenon_add_test(link_values_test SOURCES values_test.cc LIBRARIES tenon_sim)
target_compile_options(link_values_test PRIVATE -O0)
add_program(atomics sm_90a atomics.c)
add_program(c_library sm_90a c_library.c)
add_program(legalize sm_80 legalize.ll)
add_program(modes sm_90a flushing.cc exact.cc)
add_program(modes_reversed sm_90a exact.cc flushing.cc)
add_program(restrict sm_90a restrict.cc)
add_program(symbols sm_90a symbols.c overrides.c)
add_program(variables sm_90a variables.ll)
