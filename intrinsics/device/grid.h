#include "intrinsics/device/composite.h"

namespace tenon::detail {

// Gives every lane what `arrive` returns in the first.
template <typename Arrive>
TENON_INLINE uint32_t ArriveAsWarp(Arrive arrive) {
  constexpr uint32_t kAllLanes = 0xFFFFFFFF;
  // The warp barriers extend the first lane's release and acquire to the other lanes.
  tenon_bar_warp_sync(kAllLanes);
  uint32_t result = 0;
  if (tenon_laneid() == 0) result = arrive();
  tenon_bar_warp_sync(kAllLanes);
  return tenon_shfl_sync_idx_u32(kAllLanes, result, 0);
}

}  // namespace tenon::detail

TENON_COMPOSITE int32_t tenon_warp_arrive_last(void* counter, uint32_t arrivals) {
  const auto arrive = [=] { return tenon_atom_inc_acq_rel_gpu_u32(counter, arrivals - 1); };
  return tenon::detail::ArriveAsWarp(arrive) == arrivals - 1;
}

TENON_COMPOSITE int32_t tenon_warp_arrive_pieces(void* counter, uint32_t done, uint32_t pieces) {
  if (done == 0) return 0;
  const auto arrive = [=] {
    const uint32_t sum = tenon_atom_add_acq_rel_gpu_u32(counter, done) + done;
    if (sum > pieces) TENON_TRAP("%u pieces have arrived, and there are only %u", sum, pieces);
    if (sum == pieces) tenon_atom_add_acq_rel_gpu_u32(counter, 0 - pieces);
    return sum;
  };
  return tenon::detail::ArriveAsWarp(arrive) == pieces;
}
