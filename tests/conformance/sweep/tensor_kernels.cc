// Kernels that fill shared and tensor memory, make tcgen05 calls, and write tensor memory out.
#include "tenon/sparse.h"
#include "tenon/tcgen05.h"
#include "tests/conformance/sweep/frame.h"
#include "tests/conformance/sweep/tensor_job.h"

using namespace tenon::conform;

namespace {

template <uint32_t kCount>
struct alignas(kCount % 4 == 0 ? 16 : 4) Registers {
  uint32_t words[kCount];
};

TENON_INLINE uint32_t FirstLaneOfWarp() { return tenon_tid_x() / 32 * 32 << 16; }

struct Frame {
  TENON_INLINE Bits Value(int index) const {
    return {step->arguments[index] + ((step->result >> index & 1) != 0 ? image / 16 : 0)};
  }
  TENON_INLINE tenon_shared_t Shared(int index) const { return image + step->arguments[index]; }

  template <auto kLoad, uint32_t kCount, uint32_t... kSplit>
  TENON_INLINE void Load() const {
    Registers<kCount> fragment;
    kLoad(fragment.words, step->arguments[0] + FirstLaneOfWarp(), kSplit...);
    tenon_tcgen05_wait_ld(fragment.words, 1);
    tenon_tcgen05_pin(fragment.words, kCount);
    static_cast<Registers<kCount>*>(fragments)[tenon_tid_x()] = fragment;
  }
  template <auto kStore, uint32_t kCount, uint32_t... kSplit>
  TENON_INLINE void Store() const {
    const Registers<kCount> fragment = static_cast<Registers<kCount>*>(fragments)[tenon_tid_x()];
    kStore(step->arguments[0] + FirstLaneOfWarp(), fragment.words, kSplit...);
    tenon_tcgen05_wait_st();
  }

  const Step* step;
  tenon_shared_t image;
  void* fragments;
  bool chosen;
};

TENON_INLINE void SyncTensorMemory() {
  tenon_tcgen05_fence_before_thread_sync();
  tenon_cluster_sync();
  tenon_tcgen05_fence_after_thread_sync();
}

// It takes all of tensor memory, so the steps' addresses need no base.
template <auto kAlloc, auto kRelinquish, auto kDealloc, class Call>
TENON_INLINE void RunJob(const TensorJob* job, const Call& call) {
  const uint32_t rank = tenon_cluster_ctarank(), thread = tenon_tid_x();
  const tenon_shared_t image = tenon_dynamic_shared(1024);
  const tenon_shared_t slot = image + kTensorMbarrier + 8;
  FillShared(image, job->images + rank * kTensorImageBytes, kTensorImageBytes);
  tenon_fence_proxy_async_shared();
  tenon_mbarrier_init_if(thread == 0, image + kTensorMbarrier, 1);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  if (thread < 32) {
    kAlloc(slot, kTensorColumns);
    kRelinquish();
  }
  SyncTensorMemory();
  if (tenon_ld_shared_u32(slot) != 0) tenon_trap();

  const uint32_t columns = job->columns;
  auto* lane =
      reinterpret_cast<Registers<8>*>(job->cells + (rank * kTensorLanes + thread) * columns);
  TENON_NO_UNROLL
  for (uint32_t column = 0; column < columns; column += 8) {
    const Registers<8> cells = lane[column / 8];
    tenon_tcgen05_st_32x32b_x8(FirstLaneOfWarp() + column, cells.words);
    tenon_tcgen05_wait_st();
  }
  SyncTensorMemory();

  TENON_NO_UNROLL
  for (uint32_t i = 0; i < job->step_count; ++i) {
    call(Frame{job->steps + i, image, job->fragments, rank == 0 && thread == 37});
  }
  if ((job->waiters >> rank & 1) != 0) tenon_mbarrier_wait_parity(image + kTensorMbarrier, 0);
  tenon_bar_warp_sync(~0U);
  SyncTensorMemory();

  TENON_NO_UNROLL
  for (uint32_t column = 0; column < columns; column += 8) {
    Registers<8> cells;
    tenon_tcgen05_ld_32x32b_x8(cells.words, FirstLaneOfWarp() + column);
    tenon_tcgen05_wait_ld(cells.words, 8);
    lane[column / 8] = cells;
  }
  SyncTensorMemory();
  if (thread < 32) kDealloc(0, kTensorColumns);
}

}  // namespace

#define TENSOR_KERNEL(name, group)                                                             \
  TENON_KERNEL void sweep_##name(const TensorJob* job) {                                       \
    RunJob<tenon_tcgen05_alloc_cta_group_##group,                                              \
           tenon_tcgen05_relinquish_alloc_permit_cta_group_##group,                            \
           tenon_tcgen05_dealloc_cta_group_##group>(                                           \
        job, [](const Frame& frame) __attribute__((always_inline)) { DISPATCH(CALLS(name)) }); \
  }

TENSOR_KERNEL(tensor_moves, 1)
TENSOR_KERNEL(tensor_1, 1)
TENSOR_KERNEL(tensor_2, 2)

TENON_KERNEL void tcgen05_sparse_helpers(uint32_t* out, uint32_t bits, uint32_t instruction) {
  const uint32_t lane = tenon_tid_x(), i = tenon_ctaid_x();
  out += 3 * (kTensorLanes * i + lane);
  out[0] = tenon_tcgen05_sparse_metadata_row(lane, i, bits);
  out[1] = tenon_tcgen05_sparse_metadata_chunk(lane, i, bits);
  out[2] = tenon_tcgen05_instruction_descriptor_sparse(instruction, i % 2);
}
