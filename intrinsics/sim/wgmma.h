// Warpgroup matrix multiplies, for any dense element types.
#pragma once

#include <cstdint>

#include "intrinsics/sim/numbers.h"

namespace tenon::sim {

// M is 64, and K is as many elements as fill 32 bytes.
struct WgmmaShape {
  uint32_t n;
  Element d, a, b;
  bool saturate = false;  // .satfinite, for s32
};

// `a` is a descriptor or four registers. `options` is a sum of the TENON_WGMMA_ flags.
void Wgmma(WgmmaShape shape, void* d, uint64_t a, uint64_t b, bool accumulate, uint32_t options);
void Wgmma(WgmmaShape shape, void* d, const void* a, uint64_t b, bool accumulate, uint32_t options);

void WgmmaFence();
void WgmmaCommitGroup();
void WgmmaWaitGroup(void* fragment, uint32_t count, uint32_t pending);
void WgmmaPin(void* fragment, uint32_t count);

}  // namespace tenon::sim
