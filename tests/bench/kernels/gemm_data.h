// Arguments of the kernels in gemm_data.cu.
#pragma once

#include "intrinsics/gemm/problem.h"

namespace tenon::bench {

// Every byte around and between a matrix's elements. It is a NaN in each element type.
constexpr uint8_t kPoisonByte = 0xFF;

struct Findings {
  unsigned long long written;    // 16-bit words of C's allocation that are not poison
  unsigned long long unwritten;  // elements of C that are not finite
  unsigned long long wrong;      // samples outside the tolerance
  int64_t row, column;           // one of those
  double actual, expected;
};

struct CheckArguments {
  gemm::Problem problem;
  const uint16_t* allocation;  // C with its guard zones
  int64_t allocation_words;
  int64_t samples;
  double tolerance;  // beyond the rounding of the result
  uint64_t c_seed;   // what C was filled from, if beta is not zero
  Findings* findings;
};

}  // namespace tenon::bench
