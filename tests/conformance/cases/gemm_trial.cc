#include "tests/conformance/cases/gemm_trial.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "tests/conformance/card.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using gemm::Element;
using gemm::Plan;
using gemm::Problem;

uint16_t Encode(Element element, float value) {
  if (element == Element::kBf16) return ToBf16(value);
  if (element == Element::kF16) return ToF16(value);
  // A small whole number has the same mantissa in e4m3 as in f32, and another exponent bias.
  const uint32_t bits = std::bit_cast<uint32_t>(std::abs(value));
  return value == 0 ? 0 : (value < 0 ? 0x80 : 0) | ((bits >> 20) - ((127 - 7) << 3));
}

std::vector<gemm::Image> Images(Context& c) {
  if (!c.simulated()) return {embedded::GemmForGpu().begin(), embedded::GemmForGpu().end()};
  std::vector<gemm::Image> images;
  for (const auto& [file, compressed] : embedded::GemmForSimulator()) {
    const std::string_view name = file.substr(0, file.rfind(".zst"));
    images.push_back({name, c.Ptx(Text("gemm/", name), compressed)});
  }
  return images;
}

std::vector<uint16_t> WithoutNegativeZeros(std::vector<uint16_t> values) {
  std::ranges::replace(values, 0x8000, 0);
  return values;
}

float Dot(const Problem& p, const std::vector<float>& a, int64_t row, const std::vector<float>& b,
          int64_t group, int64_t column) {
  const int64_t a_step = p.a.k_major ? 1 : p.m, b_step = p.b.k_major ? 1 : p.n;
  const int64_t a_first = row * (p.a.k_major ? p.k : 1);
  const int64_t b_first = group * p.n * p.k + column * (p.b.k_major ? p.k : 1);
  float sum = 0;
  for (int64_t k = 0; k < p.k; ++k) sum += a[a_first + k * a_step] * b[b_first + k * b_step];
  return sum;
}

}  // namespace

// Eight blocks on a GPU too, so that each takes several tiles.
GemmRunner::GemmRunner(Context& c) : c_(c), images_(Images(c)), gemm_(c.device(), images_, 8) {}

void GemmRunner::Run(const GemmTrial& trial, const std::vector<Plan>& plans) {
  // Each tiled kernel is for one kind of GPU.
  if (std::ranges::any_of(plans, &Plan::tcgen05) || trial.scaled) {
    RequireTarget(c_, "sm_100a");
  } else if (std::ranges::any_of(plans, [](const Plan& plan) { return plan.width != 0; })) {
    RequireTarget(c_, "sm_90a");
  } else if (trial.problem.element == Element::kE4m3 || !trial.gather.empty() ||
             !trial.scatter.empty() || !trial.group_sizes.empty()) {
    RequireTarget(c_, "sm_90a, sm_100a");
  }
  Problem p = trial.problem;
  p.gather = Upload(trial.gather);
  p.scatter = Upload(trial.scatter);
  p.group_sizes = Upload(trial.group_sizes);
  p.groups = std::max<int64_t>(1, trial.group_sizes.size());
  std::vector<float> a = Place(p.element, p.StoredA(), trial.a, p.a);
  std::vector<float> b = Place(p.element, p.StoredB(), trial.b, p.b);
  if (trial.scaled) p.a.scales = Scale(a, p.k), p.b.scales = Scale(b, p.k);

  const Element output = p.element == Element::kF16 ? Element::kF16 : Element::kBf16;
  p.c_pitch = p.n + trial.c.gap;
  const std::vector<float> old =
      c_.RandomVector<float>(trial.c.offset + p.StoredC().rows * p.c_pitch, -9, 9);
  // With beta zero C is not read, so it may hold NaNs.
  const auto before = Tabulate<uint16_t>(
      old.size(), [&](size_t i) { return p.beta == 0 ? 0xFFFF : Encode(output, old[i]); });
  std::vector<uint16_t> expected = before;
  int64_t row = 0;
  for (int64_t group = 0; group < p.groups; ++group) {
    const int64_t end = std::min(p.m, row + (p.group_sizes ? trial.group_sizes[group] : p.m));
    for (; row < end; ++row) {
      const int64_t from = p.gather ? trial.gather[row] : row;
      const int64_t to = p.scatter ? trial.scatter[row] : row;
      if (to < 0 || to >= p.StoredC().rows) continue;
      for (int64_t column = 0; column < p.n; ++column) {
        const bool zeros = p.gather && (from < 0 || from >= p.a_rows);
        const float sum = zeros ? 0 : Dot(p, a, from, b, group, column);
        const int64_t at = trial.c.offset + to * p.c_pitch + column;
        expected[at] = Encode(output, p.alpha * sum + (p.beta == 0 ? 0 : p.beta * old[at]));
      }
    }
  }

  const Buffer<uint16_t> c = c_.Input(before);
  p.c = c.data() + trial.c.offset;
  for (size_t i = 0; i < std::max<size_t>(1, plans.size()); ++i) {
    c_.Note(p.m, "x", p.n, "x", p.k, " element ", static_cast<int>(p.element), " K-major ",
            p.a.k_major, p.b.k_major, ", ", plans.empty() ? "best plan" : plans[i].ToString());
    c.Write(before);
    plans.empty() ? gemm_.Run(p) : gemm_.Run(p, plans[i]);
    c_.Expect(WithoutNegativeZeros(c.Read()), WithoutNegativeZeros(expected), "C", p.c_pitch);
  }
}

const int32_t* GemmRunner::Upload(const std::vector<int32_t>& values) {
  return values.empty() ? nullptr : c_.Input(values).data();
}

std::vector<float> GemmRunner::Place(Element element, const gemm::Matrix& shape, Padding padding,
                                     gemm::Operand& operand) {
  const int64_t size = element == Element::kE4m3 ? 1 : 2;
  std::vector<float> values = c_.RandomVector<float>(shape.rows * shape.columns, -2, 2);
  operand.pitch = shape.columns + padding.gap;
  std::vector<uint8_t> bytes((padding.offset + shape.rows * operand.pitch + 8) * size, 0xFF);
  for (size_t i = 0; i < values.size(); ++i) {
    const uint16_t bits = Encode(element, values[i]);
    const int64_t at = padding.offset + i / shape.columns * operand.pitch + i % shape.columns;
    std::memcpy(&bytes[at * size], &bits, size);
  }
  operand.base = c_.Input(bytes).data() + padding.offset * size;
  return values;
}

const uint8_t* GemmRunner::Scale(std::vector<float>& values, int64_t k) {
  const int64_t rows = k == 0 ? 0 : std::ssize(values) / k;
  std::vector<uint8_t> scales(gemm::ScaleOffset(gemm::RoundUp(rows, 128), 0, k));
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t first = 0; first < k; first += 32) {
      const auto exponent = static_cast<int>(c_.Random(-2, 1));
      scales[gemm::ScaleOffset(row, first, k)] = 127 + exponent;
      for (int64_t i = first; i < std::min(first + 32, k); ++i) {
        values[row * k + i] = std::ldexp(values[row * k + i], exponent);
      }
    }
  }
  return c_.Input(scales).data();
}

std::vector<int32_t> RandomRows(Context& c, int32_t count, int32_t rows) {
  std::vector<int32_t> indices(rows);
  std::iota(indices.begin(), indices.end(), 0);
  for (int32_t i = 0; i < count; ++i) std::swap(indices[i], indices[c.Random(i, rows - 1)]);
  indices.resize(count);
  for (const int32_t bad : {-1, INT32_MIN, rows, INT32_MAX}) indices[c.Random(0, count - 1)] = bad;
  return indices;
}

}  // namespace tenon::conform
