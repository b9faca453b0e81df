#include "intrinsics/device/composite.h"

TENON_COMPOSITE int32_t tenon_get_warp_size() { return 32; }
TENON_COMPOSITE int32_t tenon_get_grid_size() { return static_cast<int32_t>(tenon_nctaid_x()); }
TENON_COMPOSITE int32_t tenon_get_block_size() { return static_cast<int32_t>(tenon_ntid_x()); }
TENON_COMPOSITE int32_t tenon_get_thread_id() { return static_cast<int32_t>(tenon_tid_x()); }
TENON_COMPOSITE int32_t tenon_get_block_id() { return static_cast<int32_t>(tenon_ctaid_x()); }
TENON_COMPOSITE int32_t tenon_get_lane_id() { return static_cast<int32_t>(tenon_laneid()); }
TENON_COMPOSITE int32_t tenon_get_warp_id() { return static_cast<int32_t>(tenon_tid_x() / 32); }
TENON_COMPOSITE int32_t tenon_get_thread_local_1d_id() { return tenon_get_thread_id(); }
TENON_COMPOSITE int32_t tenon_get_block_1d_id() { return tenon_get_block_id(); }

TENON_COMPOSITE int32_t tenon_get_thread_global_1d_id() {
  return static_cast<int32_t>(tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x());
}

TENON_COMPOSITE void tenon_block_sync_lds() { tenon_sync_threads(); }

TENON_COMPOSITE void tenon_block_sync_load_raw(int32_t count) {
  if (count > 0) {
    tenon_cp_async_wait_group(count);
  } else {
    tenon_cp_async_wait_all();
  }
  tenon_sync_threads();
}

TENON_COMPOSITE void tenon_block_sync_lds_direct_load() { tenon_block_sync_load_raw(0); }

TENON_COMPOSITE void tenon_s_nop(int32_t /*count*/) {}
