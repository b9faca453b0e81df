// Matrix instructions that one warp runs on its registers.
#pragma once

#include <cstdint>

#include "intrinsics/sim/numbers.h"

namespace tenon::sim {

enum class MmaMode { kPlain, kSaturate, kXor };

// N is 8.
struct MmaShape {
  uint32_t m, k;
  Element d, a, b;
  MmaMode mode;
};

void Mma(const MmaShape& shape, void* d, const uint32_t* a, const uint32_t* b);
void MmaF64(uint32_t m, uint32_t k, double* d, const double* a, const double* b);

uint32_t Movmatrix(uint32_t pair);

}  // namespace tenon::sim
