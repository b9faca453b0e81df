// sm_90a: grid=1 block=32 cluster=1 shared=1160
// The launch's shared size leaves out the padding before an aligned workspace, so ordinary accesses
// pass its end.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  constexpr uint32_t kArena = 1032;  // 128 bytes of workspace follow
#ifdef FIXED
  constexpr uint32_t kOffset = kArena;
#else
  constexpr uint32_t kOffset = (kArena + 127) / 128 * 128;
#endif
  const uint32_t t = tenon_tid_x();
  uint32_t* workspace =
      static_cast<uint32_t*>(tenon_shared_pointer(tenon_dynamic_shared(16))) + kOffset / 4;
  workspace[t] = in[t];  // Reported
  tenon_sync_threads();
  out[t] = workspace[31 - t];  // Reported
}
