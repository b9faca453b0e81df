// What the tensor-memory kernels and their cases share.
#pragma once

#include "tests/conformance/sweep/step.h"

namespace tenon::conform {

constexpr uint32_t kTensorLanes = 128;
constexpr uint32_t kTensorColumns = 512;
constexpr uint32_t kTensorImageBytes = 24 * 1024;
constexpr uint32_t kTensorMbarrier = kTensorImageBytes;

struct TensorJob {
  // Each bit of a step's `result` marks an argument that is a descriptor, counted from the image.
  const Step* steps;
  const uint8_t* images;  // each block's shared memory
  uint32_t* cells;        // each block's lanes of `columns` columns, before and then after
  void* fragments;        // each thread's registers, for a load or a store
  uint32_t step_count;
  uint32_t columns;
  uint32_t waiters;  // a bit for each block whose mbarrier gets an arrival
};

}  // namespace tenon::conform
