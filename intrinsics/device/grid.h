#include "intrinsics/device/composite.h"

TENON_COMPOSITE int32_t tenon_warp_arrive_last(void* counter, uint32_t arrivals) {
  constexpr uint32_t kAllLanes = 0xFFFFFFFF;
  // The warp barriers extend the first lane's release and acquire to the other lanes.
  tenon_bar_warp_sync(kAllLanes);
  uint32_t earlier = 0;
  if (tenon_laneid() == 0) earlier = tenon_atom_inc_acq_rel_gpu_u32(counter, arrivals - 1);
  tenon_bar_warp_sync(kAllLanes);
  return tenon_shfl_sync_idx_u32(kAllLanes, earlier, 0) == arrivals - 1;
}
