// sm_90a: grid=1 block=128 cluster=1 shared=512
// A second block reduction overwrites the scratch while warp 0 still reads the first.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  const tenon_shared_t scratch = tenon_dynamic_shared(16);
  for (uint32_t round = 0; round < 2; ++round) {
    tenon_st_shared_u32(scratch + 4 * t, in[128 * round + t]);  // Reported
    tenon_sync_threads();
    if (t < 32) {
      uint32_t sum = 0;
      for (uint32_t i = t; i < 128; i += 32)
        sum += tenon_ld_shared_u32(scratch + 4 * i);  // Reported
      out[32 * round + t] = sum;
    }
#ifdef FIXED
    tenon_sync_threads();
#endif
  }
}
