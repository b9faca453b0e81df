#include "tenon/kernel.h"
#include "tenon/tenon.h"

namespace {

// Each warp overwrites its neighbour's words.
template <bool kOwnBarrier>
TENON_DEVICE int Swap(int* __restrict__ words) {
  const auto sync = [] { kOwnBarrier ? __syncthreads() : tenon_sync_threads(); };
  const uint32_t thread = tenon_tid_x();
  const int before = words[thread];
  sync();
  words[thread ^ 32] = before;
  sync();
  return words[thread];
}

}  // namespace

TENON_KERNEL void swap_in_helper(int* words, int* out) { out[tenon_tid_x()] = Swap<false>(words); }

TENON_KERNEL void swap_by_clangs_barrier(int* words, int* out) {
  out[tenon_tid_x()] = Swap<true>(words);
}

TENON_KERNEL void swap_in_kernel(int* __restrict__ words, int* __restrict__ out) {
  out[tenon_tid_x()] = Swap<false>(words);
}

TENON_KERNEL void shift(int* __restrict__ words, int steps) {
  const int thread = static_cast<int>(tenon_tid_x());
  for (int i = 0; i < steps; ++i) {
    const int next = words[thread + 1];
    tenon_sync_threads();
    words[thread] = next;
    tenon_sync_threads();
  }
}

TENON_KERNEL void write_late(int* words, int value) {
  tenon_griddepcontrol_launch_dependents();
  tenon_nanosleep(500'000);
  words[tenon_tid_x()] = value;
}

// With this set-up before it, ptxas moves a load through the read-only cache above the wait.
TENON_KERNEL void read_after_wait(const int* __restrict__ words, int* __restrict__ out) {
  const uint32_t thread = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();
  tenon_mbarrier_init_if(tenon_tid_x() == 0, tenon_dynamic_shared(16), 1);
  tenon_sync_threads();
  tenon_griddepcontrol_wait();
  out[thread] = words[thread] * 2;
}
