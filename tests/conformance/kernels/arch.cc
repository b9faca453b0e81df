#include "tests/conformance/kernels/support.h"

__attribute__((constant)) uint64_t constant_words[2] = {0x4142434445464748, 0x3132333435363738};

// Each block has 70 x 2 threads.
TENON_KERNEL void arch_ids(int32_t* out) {
  const int32_t values[] = {tenon_get_warp_size(),    tenon_get_grid_size(),
                            tenon_get_block_size(),   tenon_get_thread_local_1d_id(),
                            tenon_get_thread_id(),    tenon_get_thread_global_1d_id(),
                            tenon_get_block_1d_id(),  tenon_get_block_id(),
                            tenon_get_lane_id(),      tenon_get_warp_id(),
                            tenon_get_smem_capacity()};
  out += 11 * (140 * tenon_ctaid_x() + 70 * tenon_tid_y() + tenon_tid_x());
  tenon_s_nop(3);
  TENON_UNROLL
  for (const int32_t value : values) *out++ = value;
}

// Each of 64 threads copies three words, commits the first two apart, and reads the mirror
// thread's after the barrier that covers it. The second warp is late.
TENON_KERNEL void block_syncs(uint32_t* out, const uint32_t* in, int32_t pending, int32_t raw) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t base = tenon_dynamic_shared(16);
  const auto read = [&](uint32_t row) {
    out[64 * row + thread] = tenon_ld_shared_u32(base + 4 * (64 * row + 63 - thread));
  };
  if (thread >= 32) Delay(20);
  for (uint32_t row = 0; row < 3; ++row) {
    tenon_cp_async_ca_4(base + 4 * (64 * row + thread), in + 64 * row + thread);
    if (row < 2) tenon_cp_async_commit_group();
  }
  tenon_block_sync_load_raw(pending);
  read(0);
  raw ? tenon_block_sync_load_raw(0) : tenon_block_sync_lds_direct_load();
  read(1);
  read(2);
  if (thread >= 32) Delay(20);
  tenon_st_shared_u32(base + 4 * (192 + thread), in[192 + thread]);
  tenon_block_sync_lds();
  read(3);
}

// Each load goes to a 16-byte cell of its own. A null `cast` stands for constant_words.
TENON_KERNEL void read_only_loads(uint64_t* out, const void* in, const void* cast) {
  const auto cell = [&]<class T>(T /*type*/) { return reinterpret_cast<T*>((out += 2) - 2); };
  const auto put = [&](auto value) { *cell(value) = value; };
  const uint64_t address =
      tenon_cast_pointer_to_constant_address_space(cast ? cast : constant_words);
  put(tenon_ld_const_u8(address));
  put(tenon_ld_const_u16(address));
  put(tenon_ld_const_u32(address));
  put(tenon_ld_const_u64(address));
  put(tenon_ld_const_f32(address));
  put(tenon_ld_const_f64(address));
  put(*static_cast<const uint64_t*>(tenon_cast_pointer_to_generic_address_space(address)));
  put(tenon_ld_global_nc_u8(in));
  put(tenon_ld_global_nc_u16(in));
  put(tenon_ld_global_nc_u32(in));
  put(tenon_ld_global_nc_u64(in));
  put(tenon_ld_global_nc_f32(in));
  put(tenon_ld_global_nc_f64(in));
  tenon_ld_global_nc_v2_u32(cell(uint32_t{}), in);
  tenon_ld_global_nc_v4_u32(cell(uint32_t{}), in);
  tenon_ld_global_nc_v2_u64(cell(uint64_t{}), in);
  tenon_ld_global_nc_v2_f32(cell(float{}), in);
  tenon_ld_global_nc_v4_f32(cell(float{}), in);
  tenon_ld_global_nc_v2_f64(cell(double{}), in);
}
