// Routing, sums of rows, and the gate's backward.
#include <cmath>
#include <numeric>

#include "tests/unit/gemm/library.h"

namespace tenon::gemm {
namespace {

TEST_P(Library, RoutesAsAStableSortDoes) {
  const int most_tokens = GetParam() ? 100001 : 1500;
  for (const auto& [tokens, top_k, experts] :
       {std::array{0, 2, 3}, {1, 1, 1}, {333, 3, 5}, {most_tokens, 6, 300}}) {
    const std::vector<int64_t> choices = Draw<int64_t>(tokens * top_k, -1, experts);
    const auto bucket = [&](int32_t slot) { return choices[slot] < 0 ? experts : choices[slot]; };
    std::vector<int32_t> slots(choices.size()), rows(slots), row_tokens(slots), sizes(experts);
    const auto got_slots = Upload(slots), got_rows = Upload(slots), got_tokens = Upload(slots);
    const auto got_sizes = Upload(std::vector<int32_t>(experts, -1));
    std::iota(slots.begin(), slots.end(), 0);
    std::ranges::sort(slots, {}, [&](int32_t slot) { return std::pair(bucket(slot), slot); });
    for (size_t row = 0; row < slots.size(); ++row) {
      rows[slots[row]] = row;
      row_tokens[row] = slots[row] / top_k;
      if (bucket(slots[row]) < experts) ++sizes[bucket(slots[row])];
    }
    const auto given = Upload(choices);
    const auto memory = host::Allocate<char>(device_.get(), 2048 * (experts + 1));
    const tenon_gemm_workspace workspace = {memory.get(), size_t{2048} * (experts + 1)};
    const tenon_gemm_route_desc desc = {given.get(),     tokens,          top_k,
                                        experts,         got_sizes.get(), got_tokens.get(),
                                        got_slots.get(), got_rows.get()};
    ASSERT_EQ(host::Outcome(tenon_gemm_route(gemm_, &desc, &workspace, nullptr)), "ok");
    EXPECT_EQ(got_sizes.Read(), sizes);
    EXPECT_EQ(got_slots.Read(), slots);
    EXPECT_EQ(got_rows.Read(), rows);
    EXPECT_EQ(got_tokens.Read(), row_tokens);
  }
  const tenon_gemm_route_desc too_many = {.experts = 8192};
  EXPECT_INVALID(tenon_gemm_route(gemm_, &too_many, nullptr, nullptr), "experts is 8192");
}

TEST_P(Library, SumsRows) {
  constexpr int kRows = 7, kSourceRows = 9;
  for (const auto& [columns, terms] : {std::array{8, 0}, {24, 1}, {2056, 6}}) {
    const Values source = Draw(kSourceRows * (columns + 8));
    const std::vector<int32_t> indices = Draw<int32_t>(kRows * terms, -1, kSourceRows);
    Values expected(kRows * columns);
    for (int i = 0; i < kRows * terms; ++i) {
      for (int j = 0; j < columns && indices[i] >= 0 && indices[i] < kSourceRows; ++j)
        expected[i / terms * columns + j] += source[indices[i] * (columns + 8) + j];
    }
    const auto from = UploadBf16(source), sums = UploadBf16(Values(expected.size(), 7));
    const auto given = Upload(indices);
    tenon_gemm_sum_rows_desc desc = {TENON_GEMM_BF16,
                                     kRows,
                                     columns,
                                     terms,
                                     kSourceRows,
                                     {from.get(), columns + 8, 1},
                                     {sums.get(), columns, 1},
                                     given.get()};
    ASSERT_EQ(host::Outcome(tenon_gemm_sum_rows(gemm_, &desc, nullptr)), "ok");
    EXPECT_EQ(Read(sums), expected);
    --desc.source.row_stride;
    EXPECT_INVALID(tenon_gemm_sum_rows(gemm_, &desc, nullptr), "source's rows must be aligned");
    desc.source_rows = 0;
    EXPECT_INVALID(tenon_gemm_sum_rows(gemm_, &desc, nullptr), "source needs source_rows");
  }
}

double Activate(tenon_gemm_gate gate, double x) {
  if (gate == TENON_GEMM_SILU) return x / (1 + std::exp(-x));
  return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

TEST_P(Library, GateBackwardAgreesWithDifferences) {
  constexpr int kRows = 11, kColumns = 264;
  for (const tenon_gemm_gate gate : {TENON_GEMM_SILU, TENON_GEMM_GELU_TANH}) {
    const Values gradient = Draw(kRows * kColumns), weights = Draw(kRows);
    Values z = Draw(2 * kRows * kColumns, -32, 32);
    for (float& value : z) value /= 8;
    z[0] = -256, z[1] = 256;
    const auto dc = UploadBf16(gradient), given_z = UploadBf16(z), dz = UploadBf16(z);
    const auto w = Upload(weights), dw = Upload(weights);
    const tenon_gemm_gate_backward_desc desc = {TENON_GEMM_BF16,
                                                gate,
                                                kRows,
                                                kColumns,
                                                {dc.get(), kColumns, 1},
                                                {given_z.get(), 2 * kColumns, 1},
                                                {dz.get(), 2 * kColumns, 1},
                                                w.get(),
                                                dw.get()};
    ASSERT_EQ(host::Outcome(tenon_gemm_gate_backward(gemm_, &desc, nullptr)), "ok");
    const Values got = Read(dz), got_weights = dw.Read();
    for (int row = 0; row < kRows; ++row) {
      double sum = 0;
      for (int j = 0; j < kColumns; ++j) {
        const int at = 2 * row * kColumns + j;
        const double x = z[at], up = z[at + kColumns], from = gradient[row * kColumns + j];
        const double slope = (Activate(gate, x + 1e-5) - Activate(gate, x - 1e-5)) / 2e-5;
        const double of_gate = from * weights[row] * up * slope;
        const double of_up = from * weights[row] * Activate(gate, x);
        ASSERT_NEAR(got[at], of_gate, std::abs(of_gate) / 250 + 1e-4);
        ASSERT_NEAR(got[at + kColumns], of_up, std::abs(of_up) / 250 + 1e-4);
        sum += from * Activate(gate, x) * up;
      }
      EXPECT_NEAR(got_weights[row], sum, 1e-2);
    }
  }
}

}  // namespace
}  // namespace tenon::gemm
