// Helpers for the suite's kernels.
#pragma once

#include "tenon/kernel.h"
#include "tenon/tenon.h"

// Four of the byte that cases know as kMarkerByte.
constexpr uint32_t kMarkerWord = 0xA5A5A5A5;

// Holds this thread back for about this long. The simulator lets the others run.
TENON_INLINE void Delay(uint32_t microseconds) {
  for (uint32_t i = 0; i < microseconds; i += 4) tenon_nanosleep(4000);
}

// A one-dimensional block fills shared memory with the marker. The caller synchronises.
TENON_INLINE void MarkShared(tenon_shared_t address, uint32_t bytes) {
  for (uint32_t i = 4 * tenon_tid_x(); i < bytes; i += 4 * tenon_ntid_x()) {
    tenon_st_shared_u32(address + i, kMarkerWord);
  }
}

// A one-dimensional block copies whole words out of, or into, shared memory.
TENON_INLINE void DumpShared(void* out, tenon_shared_t address, uint32_t bytes) {
  for (uint32_t i = tenon_tid_x(); i < bytes / 4; i += tenon_ntid_x()) {
    static_cast<uint32_t*>(out)[i] = tenon_ld_shared_u32(address + 4 * i);
  }
}
TENON_INLINE void FillShared(tenon_shared_t address, const void* in, uint32_t bytes) {
  for (uint32_t i = tenon_tid_x(); i < bytes / 4; i += tenon_ntid_x()) {
    tenon_st_shared_u32(address + 4 * i, static_cast<const uint32_t*>(in)[i]);
  }
}

// Where this thread's element `i` of a wgmma accumulator lies in its warpgroup's tile.
TENON_INLINE uint32_t AccumulatorRow(uint32_t i) {
  return tenon_tid_x() % 128 / 32 * 16 + tenon_laneid() / 4 + i / 2 % 2 * 8;
}
TENON_INLINE uint32_t AccumulatorColumn(uint32_t i) {
  return i / 4 * 8 + tenon_laneid() % 4 * 2 + i % 2;
}

// Calls tenon_<name>. With `predicated` 1, it calls the _if form instead: false, then true.
#define CALL(predicated, name, ...)                                   \
  do {                                                                \
    if ((predicated) == 0) {                                          \
      tenon_##name(__VA_ARGS__);                                      \
    } else {                                                          \
      tenon_##name##_if((predicated) - 1 __VA_OPT__(, ) __VA_ARGS__); \
      tenon_##name##_if((predicated)__VA_OPT__(, ) __VA_ARGS__);      \
    }                                                                 \
  } while (false)

// One thread sets up an mbarrier that TMA may use, and the block waits for it.
TENON_INLINE void InitMbarrier(tenon_shared_t mbarrier, uint32_t arrivals) {
  tenon_mbarrier_init_if(tenon_tid_x() == 0, mbarrier, arrivals);
  tenon_fence_mbarrier_init();
  tenon_sync_threads();
}
