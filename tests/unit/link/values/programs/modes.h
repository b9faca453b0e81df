// Built once with subnormals flushed to zero, and once without.
#pragma once

#include "tenon/kernel.h"

extern "C" TENON_DEVICE float __nv_floorf(float);  // NOLINT(bugprone-reserved-identifier)

TENON_DEVICE inline float Triple(float x) { return 3 * x; }
TENON_DEVICE float ExactDouble(float x);
