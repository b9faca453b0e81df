// The scratch holds a float for each warp, then one for the block.
#include "intrinsics/device/composite.h"

namespace tenon::detail {

struct ReduceSum {
  TENON_INLINE static float Nothing() { return -0.0F; }
  TENON_INLINE static float Warp(float value) { return tenon_reduce_sum_warp_f32(value); }
};

struct ReduceMax {
  TENON_INLINE static float Nothing() { return __builtin_bit_cast(float, 0x7FC00000U); }
  TENON_INLINE static float Warp(float value) { return tenon_reduce_max_warp_f32(value); }
};

TENON_INLINE float OtherLane(float value, uint32_t distance) {
  return tenon_shfl_sync_bfly_f32(~0U, value, distance);
}

// A compiler may fuse a plain sum with the caller's product. Each lane would then round the other's
// product but not its own, and they would disagree.
TENON_INLINE float AddOtherLane(float value, uint32_t distance) {
  return tenon_fma_rn_f32(value, 1, OtherLane(value, distance));
}

// Turns a float's bits into an integer of the same order, and back.
TENON_INLINE int32_t OrderedBits(int32_t bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

// The caller synchronises before the scratch is used again.
template <class Reduce>
TENON_INLINE float ReduceWarps(float value, tenon_shared_t scratch, uint32_t thread,
                               uint32_t threads, uint32_t barrier_id) {
  const uint32_t lane = thread % 32;
  tenon_st_shared_f32_if(lane == 0, scratch + thread / 8, Reduce::Warp(value));
  tenon_bar_sync(barrier_id, threads);
  return lane < threads / 32 ? tenon_ld_shared_f32(scratch + 4 * lane) : Reduce::Nothing();
}

template <class Reduce>
TENON_INLINE float ReduceBlock(float value, tenon_shared_t scratch, uint32_t thread,
                               uint32_t threads, uint32_t barrier_id) {
  const float of_warp = ReduceWarps<Reduce>(value, scratch, thread, threads, barrier_id);
  tenon_bar_sync(barrier_id, threads);
  return Reduce::Warp(of_warp);
}

template <class Reduce>
TENON_INLINE float ReduceCluster(float value, tenon_shared_t scratch, uint32_t barrier_id) {
  const uint32_t thread =
      (tenon_tid_z() * tenon_ntid_y() + tenon_tid_y()) * tenon_ntid_x() + tenon_tid_x();
  const uint32_t threads = tenon_ntid_x() * tenon_ntid_y() * tenon_ntid_z();
  const uint32_t lane = thread % 32;
  const tenon_shared_t total = scratch + 4 * 32;
  const float of_warp = ReduceWarps<Reduce>(value, scratch, thread, threads, barrier_id);
  tenon_st_shared_f32_if(thread == 0, total, Reduce::Warp(of_warp));
  tenon_cluster_sync();
  const float of_block = lane < tenon_cluster_nctarank()
                             ? tenon_ld_peer_f32(tenon_map_shared_rank(total, lane))
                             : Reduce::Nothing();
  const float result = Reduce::Warp(of_block);
  // There is no write to publish. The block's fence ends the loads, and costs far less than a
  // release.
  tenon_fence_acq_rel_cta();
  tenon_cluster_arrive_relaxed();
  tenon_cluster_wait();
  return result;
}

}  // namespace tenon::detail

TENON_COMPOSITE float tenon_reduce_sum_quad_f32(float value) {
  return tenon::detail::AddOtherLane(tenon::detail::AddOtherLane(value, 1), 2);
}

TENON_COMPOSITE float tenon_reduce_max_quad_f32(float value) {
  value = tenon_max_f32(value, tenon::detail::OtherLane(value, 1));
  return tenon_max_f32(value, tenon::detail::OtherLane(value, 2));
}

TENON_COMPOSITE float tenon_reduce_sum_warp_f32(float value) {
  value = tenon_reduce_sum_quad_f32(value);
  value = tenon::detail::AddOtherLane(value, 4);
  value = tenon::detail::AddOtherLane(value, 8);
  return tenon::detail::AddOtherLane(value, 16);
}

// One integer reduction replaces five shuffles. A NaN enters as the lowest integer, itself a NaN.
TENON_COMPOSITE float tenon_reduce_max_warp_f32(float value) {
  const int32_t bits = __builtin_bit_cast(int32_t, value);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  const int32_t largest =
      tenon_redux_sync_max_s32(~0U, tenon::detail::OrderedBits(is_nan ? -1 : bits));
  return __builtin_bit_cast(float, tenon::detail::OrderedBits(largest));
}

#include "variants/reduce.h"
