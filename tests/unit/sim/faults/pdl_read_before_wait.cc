// sm_90a: grid=1 block=64 cluster=1 shared=0 launches=2
// In a programmatic launch, the previous grid's output is read before griddepcontrol.wait.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void k(uint32_t* out, const uint32_t* in) {
  const uint32_t t = tenon_tid_x();
  tenon_griddepcontrol_launch_dependents();
#ifdef FIXED
  tenon_griddepcontrol_wait();
  const uint32_t before = tenon_ld_global_u32(out + t);
#else
  const uint32_t before = tenon_ld_global_u32(out + t);  // Reported
  tenon_griddepcontrol_wait();
#endif
  tenon_nanosleep(100000);
  tenon_st_global_u32(out + t, before + in[t]);
}
