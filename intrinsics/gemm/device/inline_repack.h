// Repacks operands inside the GEMM, while the tensor cores work on the parts that are ready.
//
// Warps take items by ticket, so whichever blocks are resident finish the job. A count for each
// panel and chunk tells the loading warps what they may read.
#pragma once

#include "intrinsics/gemm/device/scheduler.h"
#include "tenon/atomics.h"
#include "tenon/memory.h"
#include "tenon/tiles.h"

namespace tenon::gemm {

// The first words of InlineRepack::words, a cache line apart.
constexpr uint32_t kTicketWord = 0, kCopiedWord = 32, kFinishedWord = 64;

TENON_INLINE bool RepacksInline(const InlineRepack& repack) {
  return kRepacksInline && repack.items > 0;
}

// Every warp that uses the words calls this last. The last of all clears them for the next launch.
TENON_INLINE void LeaveRepack(const InlineRepack& repack) {
  if (!tenon_warp_arrive_last(repack.words + kFinishedWord, repack.users)) return;
  const uint32_t zeros[4] = {};
  TENON_NO_UNROLL
  for (uint32_t i = 4 * tenon_laneid_here(); i < repack.word_count; i += 4 * 32) {
    tenon_st_global_v4_u32(repack.words + i, zeros);
  }
}

// A whole warp copies a row's chunk a byte at a time, with zeros after the `valid` ones.
TENON_INLINE void CopyBytes(char* to, const char* from, uint32_t valid, uint32_t bytes) {
  const uint32_t lane = tenon_laneid_here();
  uint32_t values[kChunkBytes / 32];
  TENON_UNROLL
  for (uint32_t i = 0; i < kChunkBytes / 32; ++i) {
    values[i] = 32 * i + lane < valid ? tenon_ld_global_u8(from + lane + 32 * i) : 0;
  }
  TENON_UNROLL
  for (uint32_t i = 0; i < kChunkBytes / 32; ++i) {
    if (32 * i + lane < bytes) tenon_st_global_u8(to + lane + 32 * i, values[i]);
  }
}

// A strip is 32 rows of a panel: four batches of eight rows 16 apart, which share their alignment.
TENON_INLINE uint32_t RowOfStrip(uint32_t strip, uint32_t index) {
  return strip / kPanelStrips * kPanelRows + strip % kPanelStrips * 4 + index / 8 + index % 8 * 16;
}

// Both matrices lie within kByteReach, which saves the 64-bit multiplies (see address.h).
TENON_INLINE void CopyItem(const RepackJob& job, uint32_t strip, uint32_t chunk) {
  const uint32_t lane = tenon_laneid_here(), offset = chunk * kChunkBytes;
  const uint32_t bytes = Min<uint32_t>(job.from.columns - offset, kChunkBytes);
  const uint32_t from_pitch = job.from.pitch_bytes, to_pitch = job.to.pitch_bytes;
  const uint32_t rows = job.from.rows;
  const auto from = [&](uint32_t row) {
    return static_cast<const char*>(job.from.base) + (row * from_pitch + offset);
  };
  const auto to = [&](uint32_t index) {
    return static_cast<char*>(job.to.base) + (RowOfStrip(strip, index) * to_pitch + offset);
  };
  const auto source_row = [&](uint32_t index) -> uint32_t {
    const uint32_t row = RowOfStrip(strip, index);
    return job.gather == nullptr ? row : row < job.to.rows ? job.gather[row] : rows;
  };

  const uint32_t row = source_row(lane);
  bool at_an_end = false;
  if (row < rows) {
    // One warp cannot keep enough loads in flight to hide DRAM, so it first asks L2 for them all.
    TENON_UNROLL
    for (uint32_t line = 0; line <= kChunkBytes; line += 128) {
      tenon_prefetch_global_l2(from(row) + Min(line, bytes - 1));
    }
    // The fast copy reads whole vectors, which at the two ends of the matrix reach outside it.
    const auto start = reinterpret_cast<uint64_t>(from(row));
    at_an_end = start / 16 * 16 < reinterpret_cast<uint64_t>(job.from.base) ||
                (start + 15) / 16 * 16 + (bytes + 15) / 16 * 16 > job.from_end;
  }
  // The batches have no branches: a row that they cannot copy borrows a neighbour's offset.
  const bool fast = row < rows && !at_an_end;
  constexpr uint32_t kNone = ~0U;
  uint32_t borrowed = fast ? row * from_pitch : kNone;
  TENON_UNROLL
  for (uint32_t lanes = 1; lanes < 8; lanes *= 2) {
    const uint32_t other = tenon_shfl_sync_bfly_u32(kAllLanes, borrowed, lanes);
    if (borrowed == kNone) borrowed = other;
  }
  // Those are then done slowly, unless they lie past the end and are never loaded.
  const uint32_t slow =
      tenon_vote_sync_ballot(kAllLanes, !fast && RowOfStrip(strip, lane) < job.to.rows);
  TENON_NO_UNROLL
  for (uint32_t first = 0; first < kStripRows; first += 8) {
    // The rows' offsets stand for their indices, at a pitch of one byte.
    int32_t offsets[8];
    TENON_UNROLL
    for (uint32_t i = 0; i < 8; ++i)
      offsets[i] = tenon_shfl_sync_idx_u32(kAllLanes, borrowed, first + i);
    const uint32_t own = 16 * tenon_laneid_here();
    if (static_cast<uint32_t>(offsets[0]) != kNone && own < bytes) {
      tenon_repack_vectors(to(first) + own, 16 * to_pitch, from(0) + own, 1, offsets,
                           (reinterpret_cast<uint64_t>(from(0)) + offsets[0]) % 16);
    }
    tenon_bar_warp_sync(kAllLanes);
  }
  TENON_NO_UNROLL
  for (uint32_t left = slow, i = 0; left != 0; left /= 2, ++i) {
    if (left % 2 == 0) continue;
    const uint32_t source = source_row(i);
    CopyBytes(to(i), from(source), source < rows ? bytes : 0, bytes);
    tenon_bar_warp_sync(kAllLanes);
  }
}

// Within a phase, all rows advance along K together, as the tiles of a wave do.
TENON_INLINE void Repack(const InlineRepack& repack, StaticScheduler& scheduler) {
  const bool leads = tenon_laneid_here() == 0;
  const auto take_ticket = [&] {
    return leads ? tenon_atom_global_add_u32(repack.words + kTicketWord, 1) : 0;
  };
  uint32_t phase = 0;
  for (uint32_t ticket = Uniform(take_ticket()); ticket < repack.items;) {
    // Asking early hides the wait, but makes the updating kernels spill.
    const uint32_t next = kUpdate ? 0 : take_ticket();
    while (scheduler.Active() && scheduler.HasRoom()) scheduler.Publish();
    while (ticket >= repack.phases[phase + 1].Items(repack.chunks)) ++phase;
    const InlineRepack::Phase &start = repack.phases[phase], &end = repack.phases[phase + 1];
    const uint32_t a_strips = end.a_strips - start.a_strips;
    const uint32_t strips = a_strips + end.b_strips - start.b_strips;
    const uint32_t item = ticket - start.Items(repack.chunks);
    const uint32_t chunk = item / strips;
    const bool is_b = item % strips >= a_strips;
    const uint32_t strip = item % strips + (is_b ? start.b_strips - a_strips : start.a_strips);
    const RepackJob& job = repack.jobs[is_b];
    CopyItem(job, strip, chunk);
    if (leads) {
      tenon_fence_acq_rel_gpu();
      tenon_red_global_add_u32(job.counts + strip / kPanelStrips * repack.chunks + chunk, 1);
      tenon_red_global_add_u32(repack.words + kCopiedWord, 1);
    }
    ticket = Uniform(kUpdate ? take_ticket() : next);
  }
  LeaveRepack(repack);
}

// The loading warp's view of the copies.
class RepackProgress {
 public:
  TENON_INLINE explicit RepackProgress(const InlineRepack& repack)
      : repack_(repack), complete_(!RepacksInline(repack)) {}

  // Waits until TMA may read `k_block` of a tile, and gives how many k-blocks it may, up to
  // `k_blocks`.
  TENON_INLINE int32_t WaitForKBlocks(uint32_t row, uint32_t column, uint32_t k_block,
                                      int32_t k_blocks) {
    if (complete_) return k_blocks;
    // Each of the next five chunks has six lanes: three for A's panels and three for B's. The last
    // two lanes look at the total.
    constexpr uint32_t kChunkKBlocks = kChunkBytes / kKBlockBytes, kChunkLanes = 6, kTotalLane = 30;
    const uint32_t lane = tenon_laneid_here();
    const bool is_b = lane % kChunkLanes >= 3, total = lane >= kTotalLane;
    const RepackJob& job = repack_.jobs[is_b];
    const uint32_t panel = (is_b ? column : row) / kPanelRows + lane % 3;
    const uint32_t end_row = Min<uint32_t>(is_b ? column + kWidth : row + kHeight, job.to.rows);
    const uint32_t chunk = k_block / kChunkKBlocks + lane / kChunkLanes;
    const bool needed = total || (chunk < repack_.chunks && panel * kPanelRows < end_row);
    const uint32_t* word =
        total ? repack_.words + kCopiedWord : job.counts + (panel * repack_.chunks + chunk);
    const uint32_t goal = total ? repack_.items : kPanelStrips;
    int32_t end = k_block / kChunkKBlocks * kChunkKBlocks;
    for (;; tenon_nanosleep(100)) {
      uint32_t waiting = tenon_vote_sync_ballot(
          kAllLanes, needed && tenon_ld_acquire_gpu_global_u32(word) != goal);
      complete_ = waiting >> kTotalLane == 0;
      if (complete_) break;
      TENON_NO_UNROLL
      for (; waiting % (1 << kChunkLanes) == 0; waiting >>= kChunkLanes) end += kChunkKBlocks;
      if (end > static_cast<int32_t>(k_block)) break;
    }
    tenon_bar_warp_sync(kAllLanes);
    tenon_fence_proxy_async_global();
    return complete_ ? k_blocks : Min<int32_t>(k_blocks, end - k_block);
  }

 private:
  const InlineRepack& repack_;
  bool complete_;
};

}  // namespace tenon::gemm
