// Built for each group and target. A kernel calls whichever function of its families a step names.
#include "tenon/bulk.h"
#include "tenon/memory.h"
#include "tenon/multimem.h"
#include "tenon/numeric.h"
#include "tenon/sync.h"
#include "tests/conformance/sweep/frame.h"

using namespace tenon::conform;

namespace {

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

// Before sm_90 a script has one block, and no bulk copies.
TENON_INLINE bool HasClusters() { return tenon_target_sm() >= 90; }
TENON_INLINE void SyncScript() { HasClusters() ? tenon_cluster_sync() : tenon_sync_threads(); }

template <class Call>
TENON_INLINE void RunScript(Step* steps, uint32_t count, uint8_t* shared,
                            const uint32_t* expected_bytes, const Call& call) {
  const tenon_shared_t base = tenon_dynamic_shared(1024);
  const uint32_t rank = HasClusters() ? tenon_block_rank_in_cluster() : 0;
  const bool chosen = tenon_tid_x() == 5;
  FillShared(base, shared + rank * kScriptBytes, kScriptBytes);
  if (HasClusters()) tenon_fence_proxy_async_shared();
  if (chosen) {
    tenon_mbarrier_init(base + kCopyMbarrier, 1);
    tenon_mbarrier_init(base + kSpareMbarrier, kSpareArrivals);
  }
  if (chosen && HasClusters()) {
    tenon_fence_mbarrier_init();
    tenon_mbarrier_arrive_expect_tx(base + kCopyMbarrier, expected_bytes[rank]);
  }
  SyncScript();
  TENON_NO_UNROLL
  for (Step* step = steps; step != steps + count; ++step) {
    if (step->rank == rank) {
      Frame frame = {step, base, chosen};
      call(frame);
      if (chosen) step->result = frame.result;
      if (chosen && step->forward != nullptr) *step->forward = frame.result;
    }
    SyncScript();
  }
  tenon_cp_async_wait_all();
  if (HasClusters()) {
    tenon_cp_async_bulk_commit_group();
    tenon_cp_async_bulk_wait_group(0);
    tenon_mbarrier_wait_parity_cluster(base + kCopyMbarrier, 0);
  }
  SyncScript();
  DumpShared(shared + rank * kScriptBytes, base, kScriptBytes);
}

}  // namespace

// Each thread whose lane is in the mask makes its own step.
#define LANES_KERNEL(name, calls)                                                      \
  TENON_KERNEL void JOIN(sweep_, name, SWEEP_GROUP)(Step * steps, uint32_t mask) {     \
    Frame frame = {steps + tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x(), 0, true}; \
    if ((mask >> tenon_laneid() & 1) == 0) return;                                     \
    DISPATCH(calls)                                                                    \
    frame.step->result = frame.result;                                                 \
  }

// A cluster of one-warp blocks makes the steps in turn.
#define SCRIPT_KERNEL(name, calls)                                                                 \
  TENON_KERNEL void JOIN(sweep_, name, SWEEP_GROUP)(Step * steps, uint32_t count, uint8_t* shared, \
                                                    const uint32_t* expected_bytes) {              \
    RunScript(steps, count, shared, expected_bytes, [](Frame& frame) { DISPATCH(calls) });         \
  }

LANES_KERNEL(numbers, CALLS(math) CALLS(packed_math) CALLS(narrow_convert) CALLS(bits))
LANES_KERNEL(lanes, CALLS(vote) CALLS(warp) CALLS(special_registers))
SCRIPT_KERNEL(copies, CALLS(bulk_copy) CALLS(tma) CALLS(tma_extended) CALLS(tma_im2col)
                          CALLS(tensor_map_edit))
SCRIPT_KERNEL(accesses, CALLS(cache) CALLS(ordered_access))
SCRIPT_KERNEL(multimem, CALLS(multimem))
SCRIPT_KERNEL(mbarriers, CALLS(mbarrier_forms))
