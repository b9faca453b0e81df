# tenon-conform: the runner, the cases, and their kernels built into it for a GPU and the simulator.
set(kernel_dir ${CMAKE_CURRENT_BINARY_DIR}/kernels)
set(kernel_files "")
set(modules "")  # a line for each, from which test_routes.py builds it again

add_executable(tenon-conform)

# tenon_conform_kernels(<name> SOURCE <file> [ARCH <target>] [OPTIONS <compiler option>...])
# A .cu file is built by nvcc.
function(tenon_conform_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;ARCH" "OPTIONS")
  if(NOT arg_ARCH)
    set(arg_ARCH sm_90a)
  endif()
  set(cubin ${kernel_dir}/${arg_ARCH}/${name}.cubin)
  set(ptx ${kernel_dir}/${arg_ARCH}/${name}.ptx)
  file(MAKE_DIRECTORY ${kernel_dir}/${arg_ARCH})
  if(arg_SOURCE MATCHES "\\.cu$")
    tenon_nvcc_kernel(${cubin} ${arg_SOURCE} ${arg_ARCH} ${arg_OPTIONS})
    tenon_nvcc_kernel(${ptx} ${arg_SOURCE} ${arg_ARCH} ${arg_OPTIONS})
  else()
    tenon_kernel(${cubin} SOURCE ${arg_SOURCE} ARCH ${arg_ARCH} OPTIONS ${arg_OPTIONS})
    cmake_path(ABSOLUTE_PATH arg_SOURCE)
    set(modules "${modules}${arg_ARCH}/${name}.ptx;${kernel_dir}/${arg_ARCH}/${name}.bc;\
${arg_SOURCE};${arg_ARCH};${arg_OPTIONS}\n" PARENT_SCOPE)
  endif()
  tenon_compress(${ptx})
  set(kernel_files ${kernel_files} ${cubin} ${ptx}.zst PARENT_SCOPE)
endfunction()

# kernels/<name> is for sm_90a, and kernels/<target>/<name> for that target.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/*.cc kernels/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(arch "")
  if(source MATCHES "/(sm_[0-9a-z]+)/[^/]+$")
    set(arch ${CMAKE_MATCH_1})
  endif()
  tenon_conform_kernels(${name} SOURCE ${source} ARCH ${arch})
endforeach()

# For cases whose .target is another.
tenon_conform_kernels(arch SOURCE kernels/arch.cc ARCH sm_86)
foreach(name atomic epilogue)
  tenon_conform_kernels(${name} SOURCE kernels/${name}.cc ARCH sm_80)
endforeach()
foreach(name launch_control work_ending work_loop)
  tenon_conform_kernels(${name} SOURCE kernels/${name}.cc ARCH sm_100a)
endforeach()

file(GLOB generators CONFIGURE_DEPENDS *.cmake)
foreach(generator IN LISTS generators)
  include(${generator})
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/modules.txt "${modules}")

# Everything but the cases and their kernels, so that the runner can be tested on other ones.
file(GLOB runner CONFIGURE_DEPENDS runner/*.cc)
add_library(tenon_conform_runner OBJECT ${runner})
target_compile_definitions(tenon_conform_runner PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_compile_options(tenon_conform_runner PUBLIC -O1)
target_link_libraries(tenon_conform_runner PUBLIC tenon_sim GTest::gtest tenon_absl ${TENON_ZSTD})

file(GLOB cases CONFIGURE_DEPENDS cases/*.cc)
target_sources(tenon-conform PRIVATE ${cases})
target_include_directories(tenon-conform PRIVATE ${TENON_INCLUDE_DIR})
target_link_libraries(tenon-conform PRIVATE tenon_conform_runner)
add_dependencies(tenon-conform tenon_headers)
tenon_embed(tenon-conform ConformanceKernels BASE ${kernel_dir} FILES ${kernel_files})

add_test(NAME conformance_sim COMMAND tenon-conform --backend sim)
add_test(NAME conformance_gpu COMMAND tenon-conform --backend gpu)
set_tests_properties(conformance_gpu PROPERTIES SKIP_RETURN_CODE 3)
