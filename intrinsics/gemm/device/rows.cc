// An expert layer's passes over whole rows: each token's sum, and the gate's backward.
#include "intrinsics/gemm/row_params.h"
#include "tenon/kernel.h"
#include "tenon/memory.h"
#include "tenon/tenon.h"

namespace tenon::gemm {
namespace {

// Eight elements. Each is read once, so it need not stay in a cache.
template <bool kF16>
struct Vector {
  uint32_t pairs[4] = {};

  TENON_INLINE static char* Address(const Matrix& matrix, uint32_t row, uint32_t index) {
    return static_cast<char*>(matrix.base) + row * matrix.pitch_bytes + 16 * int64_t{index};
  }

  TENON_INLINE void Load(const Matrix& matrix, uint32_t row, uint32_t index) {
    tenon_ld_global_cs_v4_u32(pairs, Address(matrix, row, index));
  }

  TENON_INLINE float operator[](uint32_t i) const {
    const uint32_t bits = i % 2 == 0 ? pairs[i / 2] & 0xffff : pairs[i / 2] >> 16;
    return kF16 ? tenon_cvt_f32_f16(bits) : tenon_cvt_f32_bf16(bits);
  }

  TENON_INLINE static void Store(const Matrix& matrix, uint32_t row, uint32_t index,
                                 const float* values) {
    uint32_t rounded[4];
    TENON_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      rounded[i] = kF16 ? tenon_cvt_rn_f16x2_f32(values[2 * i], values[2 * i + 1])
                        : tenon_cvt_rn_bf16x2_f32(values[2 * i], values[2 * i + 1]);
    }
    tenon_st_global_v4_u32(Address(matrix, row, index), rounded);
  }
};

// A block makes one row.
template <bool kF16>
TENON_INLINE void SumRows(const SumRowsParams& params) {
  constexpr uint32_t kInFlight = 4;
  const uint32_t row = tenon_ctaid_x(), vectors = params.sums.columns / 8;
  const int32_t* indices = params.indices + uint64_t{row} * params.terms;
  for (uint32_t index = tenon_tid_x(); index < vectors; index += tenon_ntid_x()) {
    float sums[8] = {};
    TENON_NO_UNROLL
    for (uint32_t first = 0; first < params.terms; first += kInFlight) {
      uint32_t sources[kInFlight];
      Vector<kF16> terms[kInFlight];
      TENON_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i)
        sources[i] = first + i < params.terms ? indices[first + i] : ~0U;
      TENON_UNROLL
      for (uint32_t i = 0; i < kInFlight; ++i) {
        if (sources[i] < params.source.rows) terms[i].Load(params.source, sources[i], index);
      }
      TENON_UNROLL
      for (uint32_t i = 0; i < 8 * kInFlight; ++i) sums[i % 8] += terms[i / 8][i % 8];
    }
    Vector<kF16>::Store(params.sums, row, index, sums);
  }
}

// Both activations are x sigmoid(u), for u = x (linear + cubic x^2).
struct Activation {
  float value, slope;

  TENON_INLINE Activation(float x, bool gelu) {
    constexpr float kLog2E = 1.44269504F, kGeluLinear = 1.59576912F;
    const float linear = gelu ? kGeluLinear : 1, cubic = gelu ? kGeluLinear * 0.044715F : 0;
    const float curve = cubic * x * x;
    const float sigmoid =
        tenon_rcp_approx_ftz_f32(1 + tenon_ex2_approx_ftz_f32(-kLog2E * x * (linear + curve)));
    value = x * sigmoid;
    slope = sigmoid + value * (1 - sigmoid) * (linear + 3 * curve);
  }
};

// A warp takes one row.
template <bool kF16>
TENON_INLINE void GateBackward(const GateBackwardParams& params) {
  const uint32_t row = tenon_ctaid_x() * kRowWarps + tenon_tid_x() / 32, lane = tenon_tid_x() % 32;
  if (row >= params.c_gradient.rows) return;
  const uint32_t vectors = params.c_gradient.columns / 8;
  const float weight = params.row_weights != nullptr ? params.row_weights[row] : 1;
  float weight_gradient = 0;
  TENON_NO_UNROLL
  for (uint32_t index = lane; index < vectors; index += 32) {
    Vector<kF16> gradient, gate, up;
    gradient.Load(params.c_gradient, row, index);
    gate.Load(params.pre_activation, row, index);
    up.Load(params.pre_activation, row, vectors + index);
    float gate_gradient[8], up_gradient[8];
    TENON_UNROLL
    for (uint32_t i = 0; i < 8; ++i) {
      const Activation activation(gate[i], params.gelu != 0);
      weight_gradient += gradient[i] * activation.value * up[i];
      gate_gradient[i] = gradient[i] * weight * up[i] * activation.slope;
      up_gradient[i] = gradient[i] * weight * activation.value;
    }
    Vector<kF16>::Store(params.pre_activation_gradient, row, index, gate_gradient);
    Vector<kF16>::Store(params.pre_activation_gradient, row, vectors + index, up_gradient);
  }
  for (uint32_t other = 1; other < 32; other *= 2)
    weight_gradient += tenon_shfl_sync_bfly_f32(~0U, weight_gradient, other);
  if (lane == 0 && params.row_weights_gradient != nullptr)
    params.row_weights_gradient[row] = weight_gradient;
}

}  // namespace

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 4)
    sum_rows_bf16(const TENON_GRID_CONSTANT SumRowsParams params) {
  SumRows<false>(params);
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 4)
    sum_rows_f16(const TENON_GRID_CONSTANT SumRowsParams params) {
  SumRows<true>(params);
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 4)
    gate_backward_bf16(const TENON_GRID_CONSTANT GateBackwardParams params) {
  GateBackward<false>(params);
}

TENON_KERNEL void TENON_LAUNCH_BOUNDS(kRowThreads, 4)
    gate_backward_f16(const TENON_GRID_CONSTANT GateBackwardParams params) {
  GateBackward<true>(params);
}

}  // namespace tenon::gemm
