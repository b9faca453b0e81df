#include "intrinsics/gemm/launch/rows.h"

#include <algorithm>

#include "intrinsics/gemm/row_params.h"
#include "intrinsics/gemm/rules.h"

namespace tenon::gemm {
namespace {

constexpr int64_t kLargestSize = int64_t{1} << 30;
constexpr int64_t kMostExperts = 8191, kMostChunks = 512, kLeastChunkSlots = 256;

bool IsF16(tenon_gemm_type type) {
  Require(type == TENON_GEMM_BF16 || type == TENON_GEMM_F16,
          "type must be TENON_GEMM_BF16 or TENON_GEMM_F16");
  return type == TENON_GEMM_F16;
}

void RequireSizes(int64_t rows, int64_t columns) {
  RequireRange(rows, 0, kLargestSize, "rows");
  RequireRange(columns, 0, kLargestSize, "columns");
  Require(columns % 8 == 0, "columns must be a multiple of 8");
}

Matrix OfVectors(const tenon_gemm_matrix& given, int64_t rows, int64_t columns,
                 std::string_view name) {
  if (rows == 0 || columns == 0) return {nullptr, rows, columns, 0};
  Require(given.base != nullptr, name, " is null");
  Require(given.column_stride == 1, name, ".column_stride must be 1");
  if (rows > 1) RequireRange(given.row_stride, columns, INT32_MAX, name, ".row_stride");
  const Matrix matrix = {const_cast<void*>(given.base), rows, columns,
                         rows > 1 ? 2 * given.row_stride : 0};
  Require(IsAligned(matrix), name, "'s rows must be aligned to 16 bytes");
  return matrix;
}

tenon_launch_config Config(const Call& call, int64_t blocks, int64_t threads,
                           int64_t shared_bytes = 0) {
  return {.grid = {static_cast<uint32_t>(blocks)},
          .block = {static_cast<uint32_t>(threads)},
          .shared_bytes = static_cast<uint32_t>(shared_bytes),
          .stream = call.stream};
}

}  // namespace

void Launch(Call& call, const tenon_gemm_route_desc& desc) {
  RequireRange(desc.experts, 1, kMostExperts, "experts");
  RequireRange(desc.top_k, 0, kLargestSize, "top_k");
  RequireRange(desc.tokens, 0, kLargestSize / std::max<int64_t>(desc.top_k, 1), "tokens");
  RequireArray(desc.group_sizes, "group_sizes");
  const int64_t slots = desc.tokens * desc.top_k, buckets = desc.experts + 1;
  if (slots != 0) {
    RequireArray(desc.choices, "choices");
    RequireArray(desc.row_tokens, "row_tokens");
    RequireArray(desc.row_slots, "row_slots");
    RequireArray(desc.slot_rows, "slot_rows");
  }
  const int64_t chunk_slots =
      RoundUp(std::max<int64_t>(CeilDiv(slots, kMostChunks), 1), kLeastChunkSlots);
  const int64_t chunks = CeilDiv(slots, chunk_slots), shared_bytes = buckets * sizeof(uint32_t);
  const RouteParams params = {
      .choices = desc.choices,
      .slots = static_cast<uint32_t>(slots),
      .top_k = static_cast<uint32_t>(desc.top_k),
      .experts = static_cast<uint32_t>(desc.experts),
      .chunks = static_cast<uint32_t>(chunks),
      .chunk_slots = static_cast<uint32_t>(chunk_slots),
      .counts = static_cast<uint32_t*>(call.workspace.Scratch(chunks * shared_bytes)),
      .group_sizes = desc.group_sizes,
      .row_tokens = desc.row_tokens,
      .row_slots = desc.row_slots,
      .slot_rows = desc.slot_rows};
  const tenon_launch_config by_chunk = Config(call, chunks, 32, shared_bytes);
  call.Launch(call.kernels.Portable("route", "route_count"), by_chunk, params);
  call.Launch(call.kernels.Portable("route", "route_scan"), Config(call, buckets, 32), params);
  call.Launch(call.kernels.Portable("route", "route_place"), by_chunk, params);
}

void Launch(Call& call, const tenon_gemm_sum_rows_desc& desc) {
  const bool f16 = IsF16(desc.type);
  RequireSizes(desc.rows, desc.columns);
  RequireRange(desc.terms, 0, kLargestSize, "terms");
  RequireRange(desc.source_rows, 0, INT32_MAX, "source_rows");
  // A forgotten count would give zeros in silence. An empty matrix has no base.
  Require(desc.source_rows != 0 || !desc.source.base, "source needs source_rows");
  const SumRowsParams params = {OfVectors(desc.source, desc.source_rows, desc.columns, "source"),
                                OfVectors(desc.sums, desc.rows, desc.columns, "sums"), desc.indices,
                                static_cast<uint32_t>(desc.terms)};
  if (desc.rows == 0 || desc.columns == 0) return;
  if (desc.terms != 0) RequireArray(desc.indices, "indices");
  Require(desc.sums.base != desc.source.base, "sums is the same memory as source");
  const int64_t threads = std::min<int64_t>(RoundUp(desc.columns / 8, 32), kRowThreads);
  call.Launch(call.kernels.Portable("rows", f16 ? "sum_rows_f16" : "sum_rows_bf16"),
              Config(call, desc.rows, threads), params);
}

void Launch(Call& call, const tenon_gemm_gate_backward_desc& desc) {
  const bool f16 = IsF16(desc.type);
  Require(desc.gate == TENON_GEMM_SILU || desc.gate == TENON_GEMM_GELU_TANH,
          "gate must be TENON_GEMM_SILU or TENON_GEMM_GELU_TANH");
  RequireSizes(desc.rows, desc.columns);
  RequireAligned(desc.row_weights, "row_weights");
  RequireAligned(desc.row_weights_gradient, "row_weights_gradient");
  const GateBackwardParams params = {
      OfVectors(desc.c_gradient, desc.rows, desc.columns, "c_gradient"),
      OfVectors(desc.pre_activation, desc.rows, 2 * desc.columns, "pre_activation"),
      OfVectors(desc.pre_activation_gradient, desc.rows, 2 * desc.columns,
                "pre_activation_gradient"),
      desc.row_weights,
      desc.row_weights_gradient,
      desc.gate == TENON_GEMM_GELU_TANH};
  call.Launch(call.kernels.Portable("rows", f16 ? "gate_backward_f16" : "gate_backward_bf16"),
              Config(call, CeilDiv(desc.rows, kRowWarps), kRowThreads), params);
}

}  // namespace tenon::gemm
