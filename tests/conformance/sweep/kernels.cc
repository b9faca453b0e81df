// Built once for each SWEEP_TARGET. A kernel calls whichever function of its families a step names.
#include "sweep_calls.h"
#include "tenon/bulk.h"
#include "tenon/memory.h"
#include "tenon/multimem.h"
#include "tenon/numeric.h"
#include "tenon/sync.h"
#include "tests/conformance/kernels/support.h"
#include "tests/conformance/sweep/step.h"

using namespace tenon::conform;

#ifdef __CUDACC_RTC__  // NVRTC has only the plain name.
#define __builtin_memcpy memcpy
#endif

namespace {

// Becomes whatever type the parameter has.
struct Bits {
  template <class T>
  TENON_INLINE operator T() const {  // NOLINT(google-explicit-constructor)
    T value;
    __builtin_memcpy(&value, &bits, sizeof(T));
    return value;
  }

  uint64_t bits;
};

struct Frame {
  TENON_INLINE Bits Value(int index) const { return {step->arguments[index]}; }
  TENON_INLINE tenon_shared_t Shared(int index) const { return base + step->arguments[index]; }
  TENON_INLINE tenon_peer_t Peer(int index) const {
    return tenon_map_shared_rank(Shared(index), step->arguments[index] >> 32);
  }
  template <class T>
  TENON_INLINE void Return(T value) {
    __builtin_memcpy(&result, &value, sizeof(T));
  }

  Step* step;
  tenon_shared_t base;
  bool chosen;  // the other lanes make only the calls that need the whole warp
  uint64_t result = 0;
};

template <class Call>
TENON_INLINE void RunScript(Step* steps, uint32_t count, uint8_t* shared,
                            const uint32_t* expected_bytes, const Call& call) {
  const tenon_shared_t base = tenon_dynamic_shared(1024);
  const uint32_t rank = tenon_block_rank_in_cluster();
  const bool chosen = tenon_tid_x() == 5;
  FillShared(base, shared + rank * kScriptBytes, kScriptBytes);
  tenon_fence_proxy_async_shared();
  if (chosen) {
    tenon_mbarrier_init(base + kCopyMbarrier, 1);
    tenon_mbarrier_init(base + kSpareMbarrier, kSpareArrivals);
    tenon_fence_mbarrier_init();
    tenon_mbarrier_arrive_expect_tx(base + kCopyMbarrier, expected_bytes[rank]);
  }
  tenon_cluster_sync();
  TENON_NO_UNROLL
  for (Step* step = steps; step != steps + count; ++step) {
    if (step->rank == rank) {
      Frame frame = {step, base, chosen};
      call(frame);
      if (chosen) step->result = frame.result;
      if (chosen && step->forward != nullptr) *step->forward = frame.result;
    }
    tenon_cluster_sync();
  }
  tenon_cp_async_wait_all();
  tenon_cp_async_bulk_commit_group();
  tenon_cp_async_bulk_wait_group(0);
  tenon_mbarrier_wait_parity_cluster(base + kCopyMbarrier, 0);
  tenon_cluster_sync();
  DumpShared(shared + rank * kScriptBytes, base, kScriptBytes);
}

}  // namespace

#define PASTE(a, b, c) a##b##_##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define CALLS(family) JOIN(CALLS_, SWEEP_TARGET, family)
#define DISPATCH(calls)           \
  switch (frame.step->function) { \
    default:                      \
      tenon_trap();               \
      break;                      \
      calls                       \
  }

// Each thread whose lane is in the mask makes its own step.
#define LANES_KERNEL(name, calls)                                                      \
  TENON_KERNEL void JOIN(sweep_, name, SWEEP_TARGET)(Step * steps, uint32_t mask) {    \
    Frame frame = {steps + tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x(), 0, true}; \
    if ((mask >> tenon_laneid() & 1) == 0) return;                                     \
    DISPATCH(calls)                                                                    \
    frame.step->result = frame.result;                                                 \
  }

// A cluster of one-warp blocks makes the steps in turn.
#define SCRIPT_KERNEL(name, calls)                                                         \
  TENON_KERNEL void JOIN(sweep_, name, SWEEP_TARGET)(                                      \
      Step * steps, uint32_t count, uint8_t* shared, const uint32_t* expected_bytes) {     \
    RunScript(steps, count, shared, expected_bytes, [](Frame& frame) { DISPATCH(calls) }); \
  }

LANES_KERNEL(numbers, CALLS(math) CALLS(packed_math) CALLS(narrow_convert) CALLS(bits))
LANES_KERNEL(lanes, CALLS(vote) CALLS(warp) CALLS(special_registers))
SCRIPT_KERNEL(copies, CALLS(bulk_copy) CALLS(tma) CALLS(tma_extended) CALLS(tma_im2col)
                          CALLS(tensor_map_edit))
SCRIPT_KERNEL(accesses, CALLS(cache) CALLS(ordered_access))
SCRIPT_KERNEL(multimem, CALLS(multimem))
SCRIPT_KERNEL(mbarriers, CALLS(mbarrier_forms))
