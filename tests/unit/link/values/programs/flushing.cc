#include "tests/unit/link/values/programs/modes.h"

TENON_KERNEL void flushing(float* out, float tiny) {
  out[0] = __nv_floorf(-tiny);
  out[1] = Triple(tiny);
  out[2] = ExactDouble(tiny);
}
