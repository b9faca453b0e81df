// What every composite's source needs. docs/catalog.md has the rules.
#ifndef TENON_DEVICE_COMPOSITE_H_
#define TENON_DEVICE_COMPOSITE_H_

#include "tenon/kernel.h"
#include "tenon/tenon.h"

#ifdef __CUDACC_RTC__  // NVRTC has only the plain name, which needs no header there.
#define TENON_MEMCPY memcpy
#else
#define TENON_MEMCPY __builtin_memcpy
#endif

#ifdef TENON_INLINE_PTX
#define TENON_COMPOSITE TENON_API
#define TENON_SM TENON_CUDA_SM
#else
// These files are the one definition of their symbols in the bitcode.
#define TENON_COMPOSITE extern "C" TENON_DEVICE __attribute__((used, visibility("default"))) inline
#define TENON_SM tenon_target_sm()
#endif

// Ends the kernel. The checked build reports the rule, with a value for each %u, %d or %#x in it.
#ifdef TENON_CHECKED
#define TENON_TRAP(...) \
  tenon::check::Fail<tenon::check::Failure::kTrap>(TENON_CHECK_CALLER, "", __VA_ARGS__)
#include "intrinsics/device/check_report.h"
#else
#define TENON_TRAP(...) tenon_trap()
#endif

#endif  // TENON_DEVICE_COMPOSITE_H_
