// Sorts tokens' choices by expert: a stable counting sort in three kernels, whose blocks are warps.
#include "intrinsics/gemm/row_params.h"
#include "tenon/kernel.h"
#include "tenon/numeric.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

constexpr uint32_t kWholeWarp = ~0U;
constexpr uint32_t kInFlight = 8;  // loads of each lane

// The word of shared memory with a bucket's next row.
TENON_INLINE tenon_shared_t Cursor(uint32_t bucket) { return tenon_dynamic_shared(4) + 4 * bucket; }

// Calls `store(i, sum)` with the sum of the values before each, and returns that of all.
TENON_INLINE uint32_t Scan(const uint32_t* values, uint32_t count, const auto& store) {
  const uint32_t lane = tenon_tid_x();
  uint32_t total = 0;
  TENON_NO_UNROLL
  for (uint32_t first = lane; first - lane < count; first += 32 * kInFlight) {
    uint32_t own[kInFlight];
    TENON_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i)
      own[i] = first + 32 * i < count ? values[first + 32 * i] : 0;
    TENON_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      uint32_t sum = own[i];
      TENON_UNROLL
      for (uint32_t distance = 1; distance < 32; distance *= 2) {
        const uint32_t before = tenon_shfl_sync_up_u32(kWholeWarp, sum, distance);
        if (lane >= distance) sum += before;
      }
      if (first + 32 * i < count) store(first + 32 * i, total + sum - own[i]);
      total += tenon_shfl_sync_idx_u32(kWholeWarp, sum, 31);
    }
  }
  return total;
}

// Calls `place(slot, row)` for each slot of this block's chunk, and moves the cursors on.
TENON_INLINE void Deal(const RouteParams& params, const auto& place) {
  const uint32_t lane = tenon_tid_x(), start = tenon_ctaid_x() * params.chunk_slots;
  const uint32_t end =
      params.slots - start < params.chunk_slots ? params.slots : start + params.chunk_slots;
  tenon_bar_warp_sync(kWholeWarp);
  TENON_NO_UNROLL
  for (uint32_t first = start + lane; first - lane < end; first += 32 * kInFlight) {
    uint64_t choices[kInFlight];
    TENON_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i)
      choices[i] = first + 32 * i < end ? params.choices[first + 32 * i] : 0;
    TENON_UNROLL
    for (uint32_t i = 0; i < kInFlight; ++i) {
      const bool present = first + 32 * i < end;
      const uint32_t bucket = choices[i] < params.experts ? choices[i] : params.experts;
      const uint32_t alike = tenon_match_any_sync_b32(kWholeWarp, present ? bucket : ~0U);
      const uint32_t row =
          tenon_ld_shared_u32(Cursor(bucket)) + tenon_popc_b32(alike & tenon_lanemask_lt());
      tenon_bar_warp_sync(kWholeWarp);
      if (present && alike >> lane == 1) tenon_st_shared_u32(Cursor(bucket), row + 1);
      tenon_bar_warp_sync(kWholeWarp);
      if (present) place(first + 32 * i, row);
    }
  }
}

}  // namespace

// A block for each chunk.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(32, 1)
    route_count(const TENON_GRID_CONSTANT RouteParams params) {
  for (uint32_t bucket = tenon_tid_x(); bucket <= params.experts; bucket += 32)
    tenon_st_shared_u32(Cursor(bucket), 0);
  Deal(params, [](uint32_t, uint32_t) {});
  for (uint32_t bucket = tenon_tid_x(); bucket <= params.experts; bucket += 32)
    params.counts[bucket * params.chunks + tenon_ctaid_x()] = tenon_ld_shared_u32(Cursor(bucket));
}

// A block for each bucket.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(32, 1)
    route_scan(const TENON_GRID_CONSTANT RouteParams params) {
  const uint32_t bucket = tenon_ctaid_x();
  uint32_t* counts = params.counts + bucket * params.chunks;
  const uint32_t size =
      Scan(counts, params.chunks, [&](uint32_t chunk, uint32_t sum) { counts[chunk] = sum; });
  if (tenon_tid_x() == 0 && bucket < params.experts) params.group_sizes[bucket] = size;
}

// A block for each chunk.
TENON_KERNEL void TENON_LAUNCH_BOUNDS(32, 1)
    route_place(const TENON_GRID_CONSTANT RouteParams params) {
  const auto set_cursor = [&](uint32_t bucket, uint32_t first_row) {
    tenon_st_shared_u32(Cursor(bucket),
                        first_row + params.counts[bucket * params.chunks + tenon_ctaid_x()]);
  };
  const uint32_t grouped =
      Scan(reinterpret_cast<const uint32_t*>(params.group_sizes), params.experts, set_cursor);
  if (tenon_tid_x() == 0) set_cursor(params.experts, grouped);
  Deal(params, [&](uint32_t slot, uint32_t row) {
    params.row_tokens[row] = slot / params.top_k;
    params.row_slots[row] = slot;
    params.slot_rows[slot] = row;
  });
}

}  // namespace tenon::gemm
