#include "tests/bench/kernels/softmax.h"

struct OverWarp {
  TENON_INLINE static float Max(float value) { return tenon_reduce_max_warp_f32(value); }
  TENON_INLINE static float Sum(float value) { return tenon_reduce_sum_warp_f32(value); }
};

struct OverBlock {
  TENON_INLINE static float Max(float value) {
    return tenon_reduce_max_block_f32(value, tenon_dynamic_shared(16), tenon_tid_x(), 256, 0);
  }
  TENON_INLINE static float Sum(float value) {
    return tenon_reduce_sum_block_f32(value, tenon_dynamic_shared(16), tenon_tid_x(), 256, 0);
  }
};

struct OverCluster {
  TENON_INLINE static float Max(float value) {
    return tenon_reduce_max_cluster_f32(value, tenon_dynamic_shared(16), 0);
  }
  TENON_INLINE static float Sum(float value) {
    return tenon_reduce_sum_cluster_f32(value, tenon_dynamic_shared(16), 0);
  }
};

SOFTMAX_KERNELS
