# tenon-conform: the runner, the cases, and their kernels built into it for a GPU and the simulator.
set(kernel_dir ${CMAKE_CURRENT_BINARY_DIR}/kernels)
set(kernel_files "")
set(modules "")  # a line for each, from which test_routes.py builds it again

add_executable(tenon-conform)
set_target_properties(tenon-conform PROPERTIES INSTALL_RPATH "${TENON_CONFORM_RPATH}")

# A target for each kind of GPU.
set(blackwell_cards sm_100a sm_103a sm_110a sm_120a sm_121a)
set(cards sm_80 sm_86 sm_87 sm_89 sm_90a ${blackwell_cards})

# tenon_conform_kernels(<name> SOURCE <file> [ARCH <target>] [ALSO <target>...]
#                       [OPTIONS <compiler option>...])
# ARCH gets a cubin. Each other target gets the kernels that it can have as PTX, which the driver
# compiles. @ARCH@ in an option is the target. A .cu file is built by nvcc.
function(tenon_conform_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;ARCH" "ALSO;OPTIONS")
  if(NOT arg_ARCH)
    set(arg_ARCH sm_90a)
  endif()
  list(REMOVE_ITEM arg_ALSO ${arg_ARCH})
  foreach(ARCH IN LISTS arg_ALSO)
    set(stem ${kernel_dir}/${ARCH}/${name})
    file(MAKE_DIRECTORY ${kernel_dir}/${ARCH})
    string(REPLACE @ARCH@ ${ARCH} options "${arg_OPTIONS}")
    tenon_device_bitcode(${stem}.bc ${arg_SOURCE} ${ARCH} ${options})
    add_custom_command(OUTPUT ${stem}.ptx
      COMMAND tenon link ${stem}.bc --arch ${ARCH} --skip-unsupported -o ${stem}.ptx
      DEPENDS ${stem}.bc tenon
      VERBATIM)
    tenon_compress(${stem}.ptx)
    list(APPEND kernel_files ${stem}.ptx.zst)
  endforeach()
  string(REPLACE @ARCH@ ${arg_ARCH} arg_OPTIONS "${arg_OPTIONS}")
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

# kernels/<name> is for sm_90a, and kernels/<target>/<name> for that target. PTX for sm_80 or sm_100
# serves every later GPU, so only kernels that depend on the very target are built for each.
set(target_dependent arch basics launch_control ordering)
# For cases whose .target is another.
set(cubins_of_arch sm_86)
set(cubins_of_atomic sm_80)
set(cubins_of_epilogue sm_80)
foreach(name launch_control work_ending work_loop)
  set(cubins_of_${name} sm_100a)
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/*.cc kernels/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(arch sm_90a)
  set(also sm_80 sm_100)
  if(source MATCHES "/(sm_[0-9a-z]+)/[^/]+$")
    set(arch ${CMAKE_MATCH_1})
    set(also ${blackwell_cards})
  elseif(source MATCHES "\\.cu$")
    set(arch sm_90)
    set(also "")
  elseif(name IN_LIST target_dependent)
    set(also ${cards})
  endif()
  foreach(other IN LISTS cubins_of_${name})
    tenon_conform_kernels(${name} SOURCE ${source} ARCH ${other})
    list(REMOVE_ITEM also ${other})
  endforeach()
  tenon_conform_kernels(${name} SOURCE ${source} ARCH ${arch} ALSO ${also})
endforeach()

tenon_add_generator(tenon-gen-sweeps generators/call_sweep.cc generators/matrix_sweep.cc)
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

if(TENON_BUILD_TESTS)
  tenon_add_subdirectories()
endif()
