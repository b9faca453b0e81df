// How a kernel of the sweep calls the function that a step names. SWEEP_GROUP is the first target
// that has its functions, and SWEEP_TARGET is the one that it is built for.
#pragma once

#include "sweep_calls.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/sweep/step.h"

#ifdef __CUDACC_RTC__  // NVRTC has only the plain name.
#define __builtin_memcpy memcpy
#endif

namespace tenon::conform {

// Becomes whatever type the parameter has.
struct Bits {
  template <class T>
  TENON_INLINE operator T() const {  // NOLINT(google-explicit-constructor)
    T value;
    __builtin_memcpy(&value, &bits, sizeof(T));
    return value;
  }

  uint64_t bits;
};

}  // namespace tenon::conform

#define PASTE(a, b, c) a##b##_##c
#define JOIN(a, b, c) PASTE(a, b, c)
constexpr uint32_t kTargetIndex = JOIN(TARGET_, INDEX, SWEEP_TARGET);
#define HAS_TARGET(set) ((uint64_t{set} >> kTargetIndex & 1) != 0)
#define CALLS(family) JOIN(CALLS_, SWEEP_GROUP, family)
#define DISPATCH(calls)           \
  switch (frame.step->function) { \
    default:                      \
      tenon_trap();               \
      break;                      \
      calls                       \
  }
