// sm_90a: grid=4 block=64 cluster=1 shared=0
// Blocks add to a sum in turn, and pass the turn with a relaxed store, which publishes nothing.
#include "tenon/kernel.h"
#include "tenon/memory.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x(), block = tenon_ctaid_x();
  uint32_t* turn = out + 1024;
  if (t == 0) {
    while (tenon_ld_acquire_gpu_global_u32(turn) != block) tenon_nanosleep(20);
  }
  tenon_sync_threads();
  tenon_st_global_u32(out + t, tenon_ld_global_u32(out + t) + in[64 * block + t]);
  tenon_sync_threads();
#ifdef FIXED
  if (t == 0) tenon_st_release_gpu_global_u32(turn, block + 1);
#else
  if (t == 0) tenon_st_relaxed_gpu_global_u32(turn, block + 1);  // Reported
#endif
}
