// What the generated matrix kernels and their cases agree on.
#pragma once

#include "tenon/types.h"

// Each block of a wgmma kernel tries every option with another swizzle.
constexpr uint32_t kWgmmaBlocks = 4;

// The image that a kernel copies to shared memory holds the tiles of A, and then those of B.
constexpr uint32_t kImageABytes = 16 * 1024;
constexpr uint32_t kImageBBytes = 40 * 1024;

// A thread's operands of `mma` beside its fragments. There is a metadata register for each
// selector.
struct MmaExtras {
  uint32_t metadata[4];
  uint32_t scale_a, byte_a, thread_a, scale_b, byte_b, thread_b;
};

// Where ldmatrix and stmatrix keep the row that a lane addresses, in rows of 16 bytes.
TENON_HOST_DEVICE constexpr uint32_t ScatteredRow(uint32_t lane) { return (lane * 5 + 3) % 32; }
constexpr uint32_t kScatteredBytes = 32 * 16;
