# Builds the project's own C++ kernels: Clang to bitcode, `tenon link` to PTX, ptxas to a cubin.

# tenon_device_bitcode(<output.bc> <source> [<Clang option>...])
# The bitcode is unoptimised and names no real target: `tenon link` does both.
function(tenon_device_bitcode output source)
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${TENON_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib
      -Wno-unknown-cuda-version -std=c++20 -O2 -Xclang -disable-llvm-passes -fno-strict-aliasing
      -Wall -Wextra -I${PROJECT_SOURCE_DIR} -I${TENON_INCLUDE_DIR} ${ARGN}
      -MD -MF ${output}.d -emit-llvm -c ${source} -o ${output}
    DEPENDS ${source} tenon_headers
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

# tenon_kernel(<output.cubin> SOURCE <file> ARCH <target> [OPTIONS <Clang option>...])
# Leaves the .bc and the .ptx beside the cubin.
function(tenon_kernel cubin)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;ARCH" "OPTIONS")
  cmake_path(REPLACE_EXTENSION cubin LAST_ONLY bc OUTPUT_VARIABLE bitcode)
  cmake_path(REPLACE_EXTENSION cubin LAST_ONLY ptx OUTPUT_VARIABLE ptx)
  tenon_device_bitcode(${bitcode} ${arg_SOURCE} ${arg_OPTIONS})
  # ptxas is the slow step, and runs only when the PTX has changed.
  add_custom_command(OUTPUT ${ptx}
    COMMAND tenon link ${bitcode} --arch ${arg_ARCH} -o ${ptx}.new.ptx
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${ptx}.new.ptx ${ptx}
    DEPENDS ${bitcode} tenon
    VERBATIM)
  add_custom_command(OUTPUT ${cubin}
    COMMAND ${TENON_CUDA_DIR}/bin/ptxas -arch=${arg_ARCH} ${ptx} -o ${cubin}
    DEPENDS ${ptx}
    VERBATIM)
endfunction()
