// The epilogue for any beta and any C: the library's thread-map epilogue, which reads C and rounds
// once. It stores a whole tile at once.
#pragma once

#include "intrinsics/gemm/device/scale_and_bias.h"

namespace tenon::gemm {

class BlendEpilogue {
 public:
  static_assert(kSubtileBytes >= TENON_EPILOGUE_SCRATCH_BYTES);

  TENON_INLINE BlendEpilogue(const Block& block, uint32_t warp)
      : output_(block.params.output), scratch_(block.shared.Staging(warp)) {}

  TENON_INLINE void Prepare(const Tile& tile, int32_t row) {
    if (row < tile.row_end) tenon_griddepcontrol_wait();  // for the scatter indices
    row_ = row;
    row_end_ = tile.row_end;
    column_ = tile.column;
  }

  TENON_INLINE void Begin(float* accumulators, bool wanted) const {
    if (!wanted) return;
    ScaleByAlpha(accumulators, output_.alpha);
    output_.f16 ? Store<tenon_epilogue_f16, tenon_epilogue_f16_scatter_i32>(accumulators)
                : Store<tenon_epilogue_bf16, tenon_epilogue_bf16_scatter_i32>(accumulators);
  }

  TENON_INLINE uint32_t StepsLeft() const { return 0; }
  TENON_INLINE void Step() const {}

 private:
  template <auto kDense, auto kScatter>
  TENON_INLINE void Store(const float* accumulators) const {
    const Matrix& c = output_.c;
    if (output_.scatter == nullptr) {
      kDense(accumulators, kWidth, 1, output_.beta, Uniform(scratch_), c.base, row_end_, c.columns,
             c.pitch_bytes, row_, column_);
    } else {
      kScatter(accumulators, kWidth, 1, output_.beta, Uniform(scratch_), c.base, c.rows, c.columns,
               c.pitch_bytes, output_.scatter + row_, row_end_ - row_, column_);
    }
  }

  const Output& output_;
  const tenon_shared_t scratch_;
  int32_t row_ = 0, row_end_ = 0, column_ = 0;
};

}  // namespace tenon::gemm
