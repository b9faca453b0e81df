// Kernels for `tenon run`.
#include "tenon/atomics.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"

struct Triple {
  uint32_t first, second, third;
};

TENON_KERNEL void echo(double* out, int8_t a, uint16_t b, int32_t c, uint64_t d, float e,
                       double f) {
  const auto put = [&out](auto... values) { ((*out++ = static_cast<double>(values)), ...); };
  put(a, b, c, d, e, f);
}

TENON_KERNEL void nothing(const void* /*buffer*/) {}

TENON_KERNEL void add(uint32_t* out, const uint32_t* in) {
  out[tenon_tid_x()] += in[tenon_tid_x()];
}

TENON_KERNEL void shape(uint32_t* out, Triple triple) {
  if (tenon_ctaid_x() + tenon_ctaid_y() + tenon_ctaid_z() + tenon_tid_x() + tenon_tid_y() != 0)
    return;
  const auto put = [&out](auto... values) { ((*out++ = values), ...); };
  put(tenon_nctaid_x(), tenon_nctaid_y(), tenon_nctaid_z(), tenon_ntid_x(), tenon_ntid_y(),
      tenon_cluster_nctaid_x(), triple.third);
}

// One thread copies out the box of 32 words at column 4, row 1.
TENON_KERNEL void load_box(const tenon_tensor_map* map, uint32_t* out) {
  const tenon_shared_t box = tenon_dynamic_shared(1024);
  const tenon_shared_t mbarrier = box + 128;
  tenon_mbarrier_init(mbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_mbarrier_arrive_expect_tx(mbarrier, 128);
  tenon_cp_async_bulk_tensor_2d_load(box, map, 4, 1, mbarrier);
  tenon_mbarrier_wait_parity(mbarrier, 0);
  for (uint32_t i = 0; i < 32; ++i) out[i] = tenon_ld_shared_u32(box + 4 * i);
}

TENON_KERNEL void count_pieces(uint32_t* counts, void* state, uint32_t pieces) {
  const tenon_shared_t loop = tenon_dynamic_shared(16);
  for (int32_t p = tenon_work_first(loop, state, pieces); p >= 0; p = tenon_work_next(loop)) {
    if (tenon_tid_x() == 0) ++counts[p];
  }
}

TENON_KERNEL void race(uint32_t* out) {
  *out = tenon_ctaid_x();  // the race
}

TENON_KERNEL void same_value(uint32_t* out) { *out = 7; }

TENON_KERNEL void tickets(uint32_t* counter, uint32_t* out) {
  out[tenon_ctaid_x()] = tenon_atom_global_add_u32(counter, 1);
}

TENON_KERNEL void reads_early(uint32_t* out) {
  tenon_griddepcontrol_launch_dependents();
  const uint32_t before = tenon_ld_global_u32(out);
  tenon_griddepcontrol_wait();
  tenon_st_global_u32(out, before + 1);
}

TENON_KERNEL void long_run(uint64_t* out) {
  uint64_t value = tenon_tid_x();
  for (uint64_t i = 0; i < uint64_t{1} << 31; ++i) value = value * value + i;
  out[tenon_tid_x()] = value;
}

extern "C" __attribute__((device)) int vprintf(const char* format, void* arguments);
TENON_KERNEL void greet() { vprintf("hello\n", nullptr); }
