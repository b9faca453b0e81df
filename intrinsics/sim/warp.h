// Electing, shuffling, and moving 8x8 matrices between a warp and shared memory.
#pragma once

#include "intrinsics/sim/core/memory.h"

namespace tenon::sim {

bool ElectSync(uint32_t mask);
void WarpSync(uint32_t mask);

enum class ShuffleMode { kIndex, kUp, kDown, kButterfly };

// shfl.sync with its own operands: `control` is the segment mask << 8 | the clamp.
struct Shuffled {
  bool Into(uint32_t* out) const {
    *out = value;
    return in_range;
  }

  uint32_t value;
  bool in_range;
};
Shuffled ShuffleBits(ShuffleMode mode, uint32_t mask, uint32_t value, uint32_t lane,
                     uint32_t control);
// Over the whole warp.
uint32_t Shuffle(ShuffleMode mode, uint32_t mask, uint32_t value, uint32_t lane);
float Shuffle(ShuffleMode mode, uint32_t mask, float value, uint32_t lane);

void Ldmatrix(uint32_t* fragment, tenon_shared_t row, uint32_t count, bool transpose);
void Stmatrix(tenon_shared_t row, const uint32_t* fragment, uint32_t count, bool transpose);

}  // namespace tenon::sim
