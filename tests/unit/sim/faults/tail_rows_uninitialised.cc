// sm_90a: grid=1 block=64 cluster=1 shared=256
// The tail of a tile is never loaded, and is then multiplied by a weight of zero: 0 x NaN.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x(), length = in[41];
  const tenon_shared_t tile = tenon_dynamic_shared(16);
#ifdef FIXED
  tenon_cp_async_ca_4_zfill(tile + 4 * t, in + t, t < length ? 4 : 0);
#else
  if (t < length) tenon_cp_async_ca_4(tile + 4 * t, in + t);  // Reported
#endif
  tenon_cp_async_wait_all();
  tenon_sync_threads();
  float sum = 0;
  for (uint32_t i = 0; i < 64; ++i)
    sum += (i < length ? 1.0F : 0.0F) * tenon_ld_shared_f32(tile + 4 * i);  // Reported
  out[t] = __builtin_bit_cast(uint32_t, sum);
}
