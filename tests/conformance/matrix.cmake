# The generated matrix cases. tenon-conform has one width of each kind of wgmma, and every other
# matrix instruction. tenon-conform-matrix, built only on request, has all of Hopper's.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/matrix)
set(shards 0 1 2 3 4 5 6 7)
list(TRANSFORM shards PREPEND all_kernels_)
list(TRANSFORM shards APPEND .cc OUTPUT_VARIABLE shard_sources)
tenon_generate(matrix_sweep ${folder} PROGRAM tenon-gen-sweeps
  OUTPUTS warpgroup_kernels.cc warp_kernels.cc blackwell_kernels.cc some_cases.cc all_cases.cc
    ${shard_sources})

add_library(tenon_matrix_oracle OBJECT matrix/elements.cc matrix/sparsity.cc matrix/variant.cc)
target_link_libraries(tenon_matrix_oracle PRIVATE tenon_host)

tenon_conform_kernels(matrix_warpgroup SOURCE ${folder}/warpgroup_kernels.cc)
tenon_conform_kernels(matrix_warp SOURCE ${folder}/warp_kernels.cc ALSO sm_80 sm_89 sm_100)
tenon_conform_kernels(matrix_blackwell SOURCE ${folder}/blackwell_kernels.cc ARCH sm_120a
  ALSO sm_100f sm_110f sm_121a)
target_sources(tenon-conform PRIVATE ${folder}/some_cases.cc)
target_link_libraries(tenon-conform PRIVATE tenon_matrix_oracle)

block()
  set(kernel_dir ${folder}/kernels)
  set(kernel_files "")
  foreach(shard IN LISTS shards)
    tenon_conform_kernels(${shard} SOURCE ${folder}/${shard}.cc)
  endforeach()
  add_executable(tenon-conform-matrix EXCLUDE_FROM_ALL ${folder}/all_cases.cc)
  target_link_libraries(tenon-conform-matrix PRIVATE tenon_conform_runner tenon_matrix_oracle)
  # tenon_embed names its source after the function, in the current binary folder.
  set(CMAKE_CURRENT_BINARY_DIR ${folder})
  tenon_embed(tenon-conform-matrix ConformanceKernels BASE ${kernel_dir} FILES ${kernel_files})
endblock()

add_test(NAME conformance_matrix_sweep COMMAND sh -c [[
  [ "$TENON_EXHAUSTIVE" = 1 ] || exit 3
  "$0" --build "$1" --target tenon-conform-matrix && "$2"]]
  ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} $<TARGET_FILE:tenon-conform-matrix>)
set_tests_properties(conformance_matrix_sweep PROPERTIES SKIP_RETURN_CODE 3 RUN_SERIAL ON)
