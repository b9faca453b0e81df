#include <cooperative_groups.h>

#include <cuda/std/type_traits>

#include "tests/conformance/kernels/cluster_values.h"

TENON_KERNEL void cluster_values_match_cuda(uint32_t* ours, uint32_t* theirs) {
  __shared__ uint32_t word;
  static_assert(cuda::std::is_convertible_v<tenon::cluster_group::dim3, dim3>);
  WriteClusterValues(ClusterValuesRow(ours), tenon::this_cluster(), &word);
  WriteClusterValues(ClusterValuesRow(theirs), cooperative_groups::this_cluster(), &word);
}
