// Kernels for the simulator, launched from Python.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void echo(double* out, int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e,
                       uint32_t f, int64_t g, uint64_t h, float i, double j) {
  const auto put = [&out](auto... values) { ((*out++ = static_cast<double>(values)), ...); };
  put(a, b, c, d, e, f, g, h, i, j);
}

TENON_KERNEL void shape(uint32_t* out) {
  if (tenon_ctaid_x() + tenon_ctaid_y() + tenon_ctaid_z() + tenon_tid_x() + tenon_tid_y() != 0) {
    return;
  }
  const auto put = [&out](auto... values) { ((*out++ = values), ...); };
  put(tenon_nctaid_x(), tenon_nctaid_y(), tenon_nctaid_z(), tenon_ntid_x(), tenon_ntid_y(),
      tenon_cluster_nctaid_x(), tenon_cluster_nctaid_y());
}

// One thread copies out the box of 32 words at column 4, row 1, plane 1.
TENON_KERNEL void load_box(const TENON_GRID_CONSTANT tenon_tensor_map map, uint32_t* out) {
  const tenon_shared_t box = tenon_dynamic_shared(128);
  const tenon_shared_t mbarrier = box + 128;
  tenon_mbarrier_init(mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_mbarrier_arrive_expect_tx(mbarrier, 128);
  tenon_cp_async_bulk_tensor_3d_load(box, &map, 4, 1, 1, mbarrier);
  tenon_mbarrier_wait_parity(mbarrier, 0);
  for (uint32_t i = 0; i < 32; ++i) out[i] = tenon_ld_shared_u32(box + 4 * i);
}

TENON_KERNEL void count_pieces(uint32_t* counts, void* state, uint32_t pieces) {
  if (state == nullptr) tenon_trap();
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t p = tenon_work_first(loop, state, pieces); p >= 0; p = tenon_work_next(loop)) {
    if (tenon_tid_x() == 0) ++counts[p];
  }
}

TENON_KERNEL void race(uint32_t* out, uint32_t step) {
  *out = step * tenon_ctaid_x();  // the race
}

TENON_KERNEL void long_run(uint64_t* out) {
  uint64_t value = tenon_tid_x();
  for (uint64_t i = 0; i < uint64_t{1} << 31; ++i) value = value * value + i;
  out[tenon_tid_x()] = value;
}
