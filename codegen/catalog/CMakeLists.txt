add_library(tenon_catalog STATIC
  checks.cc entry.cc expression.cc load.cc lowering.cc model.cc params.cc scope.cc targets.cc
  yaml.cc)
target_link_libraries(tenon_catalog PUBLIC tenon_support)

set(root ${PROJECT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${root}/abi/catalog/*.yaml ${root}/intrinsics/device/*.h)
tenon_embed(tenon_catalog Sources BASE ${root} FILES
  ${sources} ${root}/abi/targets.yaml ${root}/abi/include/tenon/types.h
  ${root}/abi/include/tenon/check_state.h ${root}/abi/include/tenon/kernel.h
  ${root}/abi/include/tenon/thread_map.h)
