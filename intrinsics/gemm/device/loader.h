// Fills the stages by TMA.
#pragma once

#include "intrinsics/gemm/device/block.h"
#include "intrinsics/gemm/device/copier.h"

namespace tenon::gemm {

// This block's share of one operand's tiles, which it loads for every block that needs them.
class Share {
 public:
  TENON_INLINE Share(const Block& block, bool is_b)
      : map_(block.params.maps[is_b]), load_(block.params.loads[is_b]) {
    const Schedule& schedule = block.params.schedule;
    tenon_prefetch_tensormap_if(load_.boxes > 0, &map_);
    const Place place = PlaceInCluster(schedule);
    first_row_ = (is_b ? place.m : place.n) * load_.box_rows;
    first_box_ = block.stages + (is_b ? block.params.shared.a_bytes : 0) + first_row_ * kStepBytes;
    mask_ = load_.sharers << (is_b ? place.n * schedule.cluster_m : place.m);
  }

  TENON_INLINE bool Multicasts() const { return load_.sharers != 1; }

  template <bool kMulticast>
  TENON_INLINE void Load(bool elected, uint32_t stage_offset, int32_t mn, int32_t k, int32_t layer,
                         tenon_shared_t mbarrier) const {
    const int32_t y = (load_.k_major ? mn : k) + first_row_;
    int32_t x = load_.k_major ? k : mn;
    tenon_shared_t to = first_box_ + stage_offset;
    TENON_NO_UNROLL
    for (uint32_t left = load_.boxes; left > 0; --left, x += kBoxElements, to += kBoxBytes) {
      if constexpr (kMulticast) {
        tenon_cp_async_bulk_tensor_3d_load_multicast_cache_hint_if(
            elected, to, &map_, x, y, layer, mbarrier, mask_, load_.cache_policy);
      } else {
        tenon_cp_async_bulk_tensor_3d_load_cache_hint_if(elected, to, &map_, x, y, layer, mbarrier,
                                                         load_.cache_policy);
      }
    }
  }

 private:
  const tenon_tensor_map& map_;
  const OperandLoad load_;
  tenon_shared_t first_box_;
  uint32_t first_row_, mask_;
};

// One warp loads both operands.
class Loader {
 public:
  TENON_INLINE explicit Loader(const Block& block)
      : block_(block), a_(block, false), b_(block, true) {}

  TENON_INLINE void Run() {
    const Params& params = block_.params;
    CopyProgress progress(params.overlap);
    tenon_griddepcontrol_wait();  // for operands that an earlier kernel repacks
    block_.Meet();
    TileReader tiles(block_);
    for (int32_t steps = tiles.Wait(); steps != Tile::kNoMore; steps = tiles.Wait()) {
      const Tile tile = tiles.Get();
      row_ = Uniform(tile.row), column_ = Uniform(tile.column), group_ = Uniform(tile.group);
      const bool backwards = Uniform(tile.backwards);
      int32_t step = Uniform(tile.first_step) + (backwards ? steps - 1 : 0);
      k_stride_ = backwards ? -params.step_elements : params.step_elements;
      tiles.Release();
      // The work loop is asked a few steps before the end, which hides its answer.
      bool to_ask = params.work_state != nullptr;
      TENON_NO_UNROLL
      for (;;) {
        if (to_ask && steps <= kStepsToAnswer) {
          tenon_mbarrier_arrive_if(tenon_elect_sync(kAllLanes), block_.Demand());
          to_ask = false;
        }
        if (steps == 0) break;
        const int32_t ready =
            progress.ReadySteps(row_, column_, step, to_ask ? steps - kStepsToAnswer : steps);
        if (a_.Multicasts()) {
          b_.Multicasts() ? Load<true, true>(step, ready) : Load<true, false>(step, ready);
        } else {
          b_.Multicasts() ? Load<false, true>(step, ready) : Load<false, false>(step, ready);
        }
        step += ready;
        steps -= ready;
      }
    }
    if (params.overlap.items > 0) LeaveOverlap(params.overlap);
    block_.OutlivePeers(cursor_);
  }

 private:
  static constexpr int32_t kStepsToAnswer = 4;

  template <bool kMulticastA, bool kMulticastB>
  TENON_INLINE void Load(int32_t step, int32_t steps) {
    const Params& params = block_.params;
    int32_t k = step * params.step_elements;
    TENON_NO_UNROLL
    do {
      const tenon_shared_t full = tenon_pipeline_full_barrier(block_.barriers, cursor_);
      tenon_pipeline_acquire(block_.barriers, cursor_);
      const bool elected = tenon_elect_sync(kAllLanes);
      tenon_pipeline_commit_tx_if(elected, block_.barriers, cursor_, params.loaded_bytes);
      b_.Load<kMulticastB>(elected, block_.StageOffset(cursor_), column_, k, group_, full);
      a_.Load<kMulticastA>(elected, block_.StageOffset(cursor_), row_, k, 0, full);
      cursor_ = block_.Next(cursor_);
      k += k_stride_;
    } while (--steps > 0);
  }

  const Block& block_;
  const Share a_, b_;
  uint32_t cursor_ = 0;
  int32_t row_ = 0, column_ = 0, group_ = 0, k_stride_ = 0;
};

}  // namespace tenon::gemm
