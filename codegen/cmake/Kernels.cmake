# Builds kernels, for this project and for its users. The installed package includes this file too.

# tenon_device_bitcode(<output.bc> <source> <target> [<Clang option>...])
# The bitcode is unoptimised, and has source lines. The target gives __CUDA_ARCH__.
function(tenon_device_bitcode output source arch)
  cmake_path(ABSOLUTE_PATH source)
  find_program(TENON_CLANG NAMES clang-22 clang REQUIRED)
  # Clang takes one spelling of a target, and knows no families.
  string(TOLOWER ${arch} arch)
  string(REGEX REPLACE "^(sm_|compute_)?([0-9]+a?)f?$" "sm_\\2" arch ${arch})
  # Without a CUDA Toolkit, Clang picks a PTX version that is too old for this one.
  if(arch MATCHES "^sm_110")
    list(APPEND ARGN --cuda-feature=+ptx90)
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${TENON_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=${arch} -nocudainc -nocudalib
      -Wno-unknown-cuda-version -std=c++20 -O2 -Xclang -disable-llvm-passes -fno-strict-aliasing
      -DTENON_KEEP_RESTRICT -gline-tables-only -Wall -Wextra -I${PROJECT_SOURCE_DIR}
      -I${TENON_INCLUDE_DIR} ${ARGN}
      -MD -MF ${output}.d -emit-llvm -c ${source} -o ${output}
    DEPENDS ${source} tenon_headers
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

# tenon_nvcc_kernel(<output.cubin or output.ptx> <source> <target> [<nvcc option>...])
function(tenon_nvcc_kernel output source arch)
  set(format -cubin)
  if(output MATCHES "\\.ptx$")
    set(format -ptx -lineinfo)
  endif()
  find_program(TENON_NVCC nvcc REQUIRED
    HINTS ${TENON_CUDA_DIR} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  add_custom_command(OUTPUT ${output}
    COMMAND ${TENON_NVCC} ${format} -arch=${arch} -std=c++20 -I${PROJECT_SOURCE_DIR}
      -I${TENON_INCLUDE_DIR} ${ARGN} -MD -MF ${output}.d ${source} -o ${output}
    DEPENDS ${source} tenon_headers
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

# tenon_add_kernel(<name> SOURCE <file> ARCH <target> [FORMAT cubin|ptx] [CHECKED]
#                  [OPTIONS <compiler option>...] [LINK_OPTIONS <tenon link option>...])
# Adds a target that makes <name>.cubin in the current binary folder, or <name>.ptx, which has source
# lines and is what the simulator runs. A .cu file goes to nvcc,
# a .bc or .ll file to `tenon link`, and any other to Clang, as CUDA C++, and then to `tenon link`.
function(tenon_add_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CHECKED" "SOURCE;ARCH;FORMAT" "OPTIONS;LINK_OPTIONS")
  if(NOT arg_SOURCE OR NOT arg_ARCH OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tenon_add_kernel(${name}) takes one SOURCE and one ARCH")
  endif()
  if(NOT arg_FORMAT)
    set(arg_FORMAT cubin)
  elseif(NOT arg_FORMAT MATCHES "^(cubin|ptx)$")
    message(FATAL_ERROR "tenon_add_kernel(${name}): FORMAT is cubin or ptx, not ${arg_FORMAT}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_SOURCE OUTPUT_VARIABLE input)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(input MATCHES "\\.cu$")
    if(arg_LINK_OPTIONS)
      message(FATAL_ERROR "tenon_add_kernel(${name}): nvcc builds a .cu file, with no LINK_OPTIONS")
    endif()
    if(arg_CHECKED)
      list(APPEND arg_OPTIONS -DTENON_CHECKED)
    endif()
    tenon_nvcc_kernel(${stem}.${arg_FORMAT} ${input} ${arg_ARCH} ${arg_OPTIONS})
  else()
    if(NOT input MATCHES "\\.(bc|ll)$")
      tenon_device_bitcode(${stem}.bc ${input} ${arg_ARCH} ${arg_OPTIONS})
      set(input ${stem}.bc)
    endif()
    if(arg_CHECKED)
      list(APPEND arg_LINK_OPTIONS --checked)
    endif()
    add_custom_command(OUTPUT ${stem}.${arg_FORMAT}
      COMMAND tenon::cli link ${input} --arch ${arg_ARCH} ${arg_LINK_OPTIONS} -o ${stem}.${arg_FORMAT}
      DEPENDS ${input} tenon::cli
      VERBATIM)
  endif()
  add_custom_target(${name} ALL DEPENDS ${stem}.${arg_FORMAT})
endfunction()

# tenon_kernel(<output.cubin> SOURCE <file> ARCH <target> [OPTIONS <Clang option>...])
# For this project's kernels, where `tenon` changes often. Leaves the .bc and the .ptx beside the cubin.
function(tenon_kernel cubin)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;ARCH" "OPTIONS")
  cmake_path(REPLACE_EXTENSION cubin LAST_ONLY bc OUTPUT_VARIABLE bitcode)
  cmake_path(REPLACE_EXTENSION cubin LAST_ONLY ptx OUTPUT_VARIABLE ptx)
  tenon_device_bitcode(${bitcode} ${arg_SOURCE} ${arg_ARCH} ${arg_OPTIONS})
  # ptxas is the slow step, and runs only when the PTX has changed.
  add_custom_command(OUTPUT ${ptx}
    COMMAND tenon link ${bitcode} --arch ${arg_ARCH} -o ${ptx}.new.ptx
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${ptx}.new.ptx ${ptx}
    DEPENDS ${bitcode} tenon
    VERBATIM)
  add_custom_command(OUTPUT ${cubin}
    COMMAND ${TENON_CUDA_DIR}/bin/ptxas -arch=${arg_ARCH} -suppress-debug-info ${ptx} -o ${cubin}
    DEPENDS ${ptx}
    VERBATIM)
endfunction()
