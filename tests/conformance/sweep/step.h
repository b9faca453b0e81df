// What the sweep's kernels and cases share.
#pragma once

#include "tenon/types.h"

namespace tenon::conform {

constexpr uint32_t kMostArguments = 12;

// Each argument is its bits. A shared address is an offset into the script's shared memory, and a
// peer address has its rank above that, from bit 32.
struct Step {
  uint64_t arguments[kMostArguments];
  uint64_t result;
  uint64_t* forward;  // gets the result too, if it is not null
  uint32_t function;
  uint32_t rank;  // of the block that calls
};

// A script's shared memory is its data, then two mbarriers.
constexpr uint32_t kScriptBytes = 4096;
constexpr uint32_t kCopyMbarrier = kScriptBytes;  // each block waits on it after the last step
constexpr uint32_t kSpareMbarrier = kScriptBytes + 8;
constexpr uint32_t kSpareArrivals = 10;

}  // namespace tenon::conform
