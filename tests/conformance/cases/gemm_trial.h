// Runs the GEMMs of intrinsics/gemm on small integers, so that every element compares exactly.
#pragma once

#include <optional>

#include "intrinsics/gemm/gemm.h"
#include "tests/conformance/case.h"

namespace tenon::conform {

constexpr char kGemmConvention[] =
    "Tenon's own GEMM kernels; a frontend does not define this case.";

// Elements before a matrix and between its rows.
struct Padding {
  int64_t offset = 0, gap = 0;
};

// A problem's sizes, and how to lay it out in memory. A gate's result is exact where the activation
// saturates, as it does with an alpha of 128. With less it may be one unit in the last place off.
struct GemmTrial {
  gemm::Problem problem;
  Padding a, b, c;
  std::vector<int32_t> gather, scatter, group_sizes;
  bool scaled = false;
  std::vector<int32_t> gather_b;
  bool bias = false, row_weights = false;
  std::optional<Padding> pre_activation;
};

class GemmRunner {
 public:
  explicit GemmRunner(Context& c);

  // With no plan, the cost model chooses.
  void Run(const GemmTrial& trial, const std::vector<gemm::Plan>& plans = {});

 private:
  void RequireDevice(const GemmTrial& trial, const std::vector<gemm::Plan>& plans);
  const int32_t* Upload(const std::vector<int32_t>& values);
  // Puts random values on the device with NaNs all around them, and returns them.
  std::vector<float> Place(gemm::Element element, const gemm::Matrix& shape, Padding padding,
                           gemm::Operand& operand);
  // Puts random scales for rows of `k` values on the device, and multiplies the values by them.
  const uint8_t* Scale(std::vector<float>& values, int64_t k);

  Context& c_;
  std::vector<gemm::Image> images_;
  gemm::Gemm gemm_;
};

// Distinct rows in a random order, some of them out of range.
std::vector<int32_t> RandomRows(Context& c, int32_t count, int32_t rows);

}  // namespace tenon::conform
