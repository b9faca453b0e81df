#include "tenon/tenon.h"
#include "tests/unit/link/values/programs/modes.h"

// Since it calls Tenon, the linker wants to inline it.
TENON_DEVICE float ExactDouble(float x) { return x * static_cast<float>(2 + tenon_tid_x()); }

TENON_KERNEL void exact(float* out, float tiny) {
  out[0] = __nv_floorf(-tiny);
  out[1] = Triple(tiny);
  out[2] = ExactDouble(tiny);
}
