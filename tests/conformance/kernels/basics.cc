// Ids, shared memory, warps, conversions and control.
#include "tests/conformance/kernels/support.h"

#define XYZ(name) tenon_##name##_x(), tenon_##name##_y(), tenon_##name##_z()

TENON_KERNEL void special_registers(uint32_t* out) {
  const uint32_t values[] = {XYZ(tid),
                             XYZ(ntid),
                             XYZ(ctaid),
                             XYZ(nctaid),
                             XYZ(cluster_ctaid),
                             XYZ(cluster_nctaid),
                             XYZ(clusterid),
                             XYZ(nclusterid),
                             tenon_cluster_ctarank(),
                             tenon_cluster_nctarank(),
                             static_cast<uint32_t>(tenon_block_rank_in_cluster()),
                             tenon_laneid(),
                             tenon_dynamic_smem_size(),
                             tenon_target_sm()};
  const uint32_t block =
      tenon_ctaid_x() + tenon_nctaid_x() * (tenon_ctaid_y() + tenon_nctaid_y() * tenon_ctaid_z());
  const uint32_t thread =
      tenon_tid_x() +
      tenon_ntid_x() * (tenon_tid_y() + tenon_ntid_y() * (tenon_tid_z() + tenon_ntid_z() * block));
  TENON_UNROLL
  for (uint32_t i = 0; i < 30; ++i) out[30 * thread + i] = values[i];
}

TENON_KERNEL void timers(uint64_t* out) {
  const uint64_t cycles = tenon_clock64();
  const uint64_t time = tenon_globaltimer();
  Delay(2000);
  out += 3 * tenon_ctaid_x();
  out[0] = tenon_clock64() - cycles;
  out[1] = tenon_globaltimer() - time;
  out[2] = tenon_smid();
}

TENON_KERNEL void shared_addresses(uint32_t* out, uint32_t alignment) {
  const uint32_t thread = tenon_tid_x();
  const tenon_shared_t base = tenon_dynamic_shared(alignment);
  auto* words = static_cast<uint32_t*>(tenon_shared_pointer(base));
  words[thread] = thread;
  tenon_st_shared_u32(base + 128 + 4 * thread, 100 + thread);
  tenon_sync_threads();
  out += 5 * thread;
  out[0] = base % alignment;
  out[1] = base - tenon_dynamic_shared(16) < alignment;
  out[2] = tenon_shared_address(words + thread) - base;
  out[3] = tenon_ld_shared_u32(base + 4 * (31 - thread));
  out[4] = words[63 - thread];
}

template <typename T>
TENON_INLINE T* As(void* pointer) {
  return static_cast<T*>(pointer);
}

TENON_KERNEL void shared_stores(uint8_t* in, uint8_t* out) {
  constexpr uint32_t kBytes = 18 * 32 * 16;
  const tenon_shared_t base = tenon_dynamic_shared(16);
  MarkShared(base, kBytes);
  tenon_sync_threads();
  const int32_t odd = tenon_tid_x() % 2;
  void* value = in + 16 * tenon_tid_x();
  tenon_shared_t slot = base + 16 * tenon_tid_x() - 512;
#define SCALAR(name, type)                               \
  tenon_st_shared_##name(slot += 512, *As<type>(value)); \
  tenon_st_shared_##name##_if(odd, slot += 512, *As<type>(value));
  SCALAR(u8, uint32_t)
  SCALAR(u16, uint32_t)
  SCALAR(u32, uint32_t)
  SCALAR(f32, float)
  SCALAR(u64, uint64_t)
  SCALAR(f64, double)
#undef SCALAR
  tenon_st_shared_v2_u32(slot += 512, As<uint32_t>(value));
  tenon_st_shared_v2_f32(slot += 512, As<float>(value));
  tenon_st_shared_v4_u32(slot += 512, As<uint32_t>(value));
  tenon_st_shared_v4_f32(slot += 512, As<float>(value));
  tenon_st_shared_v2_u64(slot += 512, As<uint64_t>(value));
  tenon_st_shared_v2_f64(slot + 512, As<double>(value));
  tenon_sync_threads();
  DumpShared(out, base, kBytes);
}

TENON_KERNEL void shared_loads(uint8_t* in, uint8_t* out) {
  const tenon_shared_t base = tenon_dynamic_shared(16);
  FillShared(base, in, 512);
  tenon_sync_threads();
  const tenon_shared_t slot = base + 16 * tenon_tid_x();
  out += 16 * tenon_tid_x();
  *As<uint32_t>(out) = tenon_ld_shared_u8(slot);
  *As<uint32_t>(out += 512) = tenon_ld_shared_u16(slot);
  *As<uint32_t>(out += 512) = tenon_ld_shared_u32(slot);
  *As<float>(out += 512) = tenon_ld_shared_f32(slot);
  *As<uint64_t>(out += 512) = tenon_ld_shared_u64(slot);
  *As<double>(out += 512) = tenon_ld_shared_f64(slot);
  tenon_ld_shared_v2_u32(As<uint32_t>(out += 512), slot);
  tenon_ld_shared_v2_f32(As<float>(out += 512), slot);
  tenon_ld_shared_v4_u32(As<uint32_t>(out += 512), slot);
  tenon_ld_shared_v4_f32(As<float>(out += 512), slot);
  tenon_ld_shared_v2_u64(As<uint64_t>(out += 512), slot);
  tenon_ld_shared_v2_f64(As<double>(out + 512), slot);
}

TENON_KERNEL void elect_one_lane(int32_t* out, uint32_t mask) {
  if ((mask >> tenon_laneid() & 1) == 0) return;
  out[tenon_tid_x()] = tenon_elect_sync(mask);
  out[64 + tenon_tid_x()] = tenon_elect_sync(mask);
}

TENON_KERNEL void shuffles(uint32_t* integers, float* floats, uint32_t lane) {
  const uint32_t thread = tenon_tid_x();
#define SHUFFLE(row, mode)                                                         \
  integers[64 * (row) + thread] = tenon_shfl_sync_##mode##_u32(~0u, thread, lane); \
  floats[64 * (row) + thread] = tenon_shfl_sync_##mode##_f32(~0u, thread, lane);
  SHUFFLE(0, idx)
  SHUFFLE(1, up)
  SHUFFLE(2, down)
  SHUFFLE(3, bfly)
#undef SHUFFLE
}

TENON_KERNEL void round_to_16_bits(const float* in, uint32_t* out, uint32_t count) {
  for (uint32_t i = tenon_tid_x(); i < count; i += tenon_ntid_x()) {
    out[4 * i] = tenon_cvt_rn_f16_f32(in[i]);
    out[4 * i + 1] = tenon_cvt_rn_bf16_f32(in[i]);
    out[4 * i + 2] = tenon_cvt_rn_f16x2_f32(in[i], in[i ^ 1]);
    out[4 * i + 3] = tenon_cvt_rn_bf16x2_f32(in[i], in[i ^ 1]);
  }
}

TENON_KERNEL void widen_16_bits(float* out) {
  for (uint32_t i = tenon_tid_x(); i < 65536; i += tenon_ntid_x()) {
    out[2 * i] = tenon_cvt_f32_f16(i | ~i << 16);
    out[2 * i + 1] = tenon_cvt_f32_bf16(i | ~i << 16);
  }
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(384, 1) move_registers(const uint32_t* in, uint32_t* out) {
  // More live values than the 168 registers that each thread starts with.
  constexpr uint32_t kCount = 192;
  const uint32_t thread = tenon_tid_x();
  if (thread < 128) {
    tenon_setmaxnreg_dec(24);
    return;
  }
  tenon_setmaxnreg_inc(240);
  uint32_t values[kCount];
  TENON_UNROLL
  for (uint32_t i = 0; i < kCount; ++i) values[i] = in[256 * i + thread - 128];
  tenon_bar_sync(1, 256);
  TENON_UNROLL
  for (uint32_t i = 0; i < kCount; ++i) out[256 * i + thread - 128] = values[kCount - 1 - i];
}

TENON_KERNEL void trap_ends_the_kernel(uint32_t thread) {
  if (tenon_tid_x() == thread) tenon_trap();
}
