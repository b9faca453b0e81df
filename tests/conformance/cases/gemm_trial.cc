#include "tests/conformance/cases/gemm_trial.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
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
  std::vector<gemm::Image> images;
  if (!c.simulated()) {
    for (const auto& [file, own] : embedded::GemmForGpu()) {
      const std::string_view stem = file.substr(0, file.find('.'));
      const std::string_view other = c.Ptx(Text("gemm/", stem, ".ptx"), "");
      const std::string_view name = file.substr(0, file.rfind(".zst"));
      images.push_back(other.empty() ? gemm::Image{file, own} : gemm::Image{name, other});
    }
    return images;
  }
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

Element OutputElement(const Problem& p) {
  return p.element == Element::kF16 ? Element::kF16 : Element::kBf16;
}

float Rounded(Element element, float value) {
  return element == Element::kF16 ? FromF16(ToF16(value)) : FromBf16(ToBf16(value));
}

double Activate(gemm::Gate gate, double x) {
  if (gate == gemm::Gate::kSilu) return x / (1 + std::exp(-x));
  // 1 + tanh(y) is e^y / cosh(y), which does not cancel.
  const double y = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x / 2 * (y > 0 || y < -300 ? 1 + std::tanh(y) : std::exp(y) / std::cosh(y));
}

// Where only the last place differs, or both are next to nothing, takes the expected value.
void ForgiveLastPlace(Element element, std::vector<uint16_t>& actual,
                      const std::vector<uint16_t>& expected) {
  const auto tiny = [&](uint16_t bits) {
    return element == Element::kBf16 && std::abs(FromBf16(bits)) < 1e-30;
  };
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) == 1 || (tiny(actual[i]) && tiny(expected[i])))
      actual[i] = expected[i];
  }
}

// The host's copy of a problem's inputs, and the results that follow from them.
struct Reference {
  // An element of a stored operand, or zero for a row that it lacks.
  static float At(const std::vector<float>& values, int64_t columns, int64_t row, int64_t column) {
    return row >= 0 && row * columns < std::ssize(values) ? values[row * columns + column] : 0;
  }

  float Sum(int64_t row, int64_t column, int64_t group, int64_t k_begin, int64_t k_end) const {
    const auto gathered = [](const std::vector<int32_t>& rows, int64_t i) {
      return rows.empty() ? i : rows[i];
    };
    const int64_t b_group = p.groups_along_k ? 0 : group;
    float sum = 0;
    for (int64_t k = k_begin; k < k_end; ++k) {
      sum += (p.a.k_major ? At(a, p.k, gathered(trial.gather, row), k)
                          : At(a, p.m, gathered(trial.gather, k), row)) *
             (p.b.k_major ? At(b, p.k, b_group * p.n + column, k)
                          : At(b, p.n, b_group * p.k + gathered(trial.gather_b, k), column));
    }
    return p.alpha * sum + (bias.empty() ? 0 : bias[group * p.n + column]);
  }

  void AddRow(int64_t row, int64_t to, int64_t group, int64_t k_begin, int64_t k_end) {
    if (to < 0 || to >= p.StoredC().rows) return;
    const Element output = OutputElement(p);
    const auto z =
        Tabulate<float>(p.n, [&](size_t j) { return Sum(row, j, group, k_begin, k_end); });
    const double weight = weights.empty() ? 1 : weights[row];
    const int64_t columns = p.StoredC().columns;
    for (int64_t j = 0; j < columns; ++j) {
      const int64_t at = trial.c.offset + to * p.c_pitch + j;
      const double value =
          p.Gated() ? Activate(p.gate, Rounded(output, z[j])) * Rounded(output, z[columns + j])
                    : z[j] + (p.beta == 0 ? 0 : p.beta * old[at]);
      c[at] = Encode(output, weight * value);
    }
    for (int64_t j = 0; trial.pre_activation && j < p.n; ++j) {
      pre_activation[trial.pre_activation->offset + to * p.pre_activation_pitch + j] =
          Encode(output, z[j]);
    }
  }

  void Compute() {
    const int64_t total = p.groups_along_k ? p.k : p.m;
    for (int64_t group = 0, begin = 0; group < p.groups; ++group) {
      const int64_t end =
          std::clamp(begin + (p.group_sizes ? trial.group_sizes[group] : total), begin, total);
      if (p.groups_along_k) {
        for (int64_t row = 0; row < p.m; ++row) AddRow(row, group * p.m + row, group, begin, end);
      } else {
        for (int64_t row = begin; row < end; ++row)
          AddRow(row, p.scatter ? trial.scatter[row] : row, group, 0, p.k);
      }
      begin = end;
    }
  }

  const GemmTrial& trial;
  const Problem& p;
  std::vector<float> a, b, old, bias, weights;
  std::vector<uint16_t> c, pre_activation;  // what memory holds before, and then after
};

}  // namespace

// Eight blocks on a GPU too, so that each takes several tiles.
GemmRunner::GemmRunner(Context& c) : c_(c), images_(Images(c)), gemm_(c.device(), images_, 8) {}

// Each tiled kernel is for one kind of GPU.
void GemmRunner::RequireDevice(const GemmTrial& trial, const std::vector<Plan>& plans) {
  const Problem& p = trial.problem;
  if (std::ranges::any_of(plans, &Plan::tcgen05) || trial.scaled) {
    RequireTarget(c_, "sm_100a");
  } else if (std::ranges::any_of(plans, [](const Plan& plan) { return plan.width != 0; }) ||
             trial.bias || trial.row_weights || p.Gated() || p.groups_along_k) {
    RequireTarget(c_, "sm_90a");
  } else if (p.element == Element::kE4m3 || !trial.gather.empty() || !trial.scatter.empty() ||
             !trial.group_sizes.empty()) {
    RequireTarget(c_, "sm_90a, sm_100a");
  }
}

void GemmRunner::Run(const GemmTrial& trial, const std::vector<Plan>& plans) {
  RequireDevice(trial, plans);
  Problem p = trial.problem;
  p.gather = Upload(trial.gather);
  p.gather_b = Upload(trial.gather_b);
  p.scatter = Upload(trial.scatter);
  p.group_sizes = Upload(trial.group_sizes);
  p.groups = std::max<int64_t>(1, trial.group_sizes.size());
  Reference reference = {trial, p};
  reference.a = Place(p.element, p.StoredA(), trial.a, p.a);
  reference.b = Place(p.element, p.StoredB(), trial.b, p.b);
  if (trial.scaled) p.a.scales = Scale(reference.a, p.k), p.b.scales = Scale(reference.b, p.k);

  const Element output = OutputElement(p);
  if (trial.bias) {
    reference.bias = Tabulate<float>(
        p.groups * p.n, [&](size_t) { return c_.Random(-9, 9) * (p.alpha == 0 ? 1 : p.alpha); });
    // It starts in the middle of a word.
    p.bias = c_.Input(Tabulate<uint16_t>(1 + reference.bias.size(),
                                         [&](size_t i) {
                                           return i == 0 ? 0xFFFF
                                                         : Encode(output, reference.bias[i - 1]);
                                         }))
                 .data() +
             1;
  }
  if (trial.row_weights) {
    // They bring a gate's products within fp16's range.
    const float unit = p.Gated() ? 1 / (p.alpha * p.alpha) : 0.25F;
    reference.weights = Tabulate<float>(p.m, [&](size_t) { return c_.Random(-3, 3) * unit; });
    p.row_weights = c_.Input(reference.weights).data();
  }

  const int64_t rows = p.StoredC().rows;
  p.c_pitch = p.StoredC().columns + trial.c.gap;
  reference.old = c_.RandomVector<float>(trial.c.offset + rows * p.c_pitch, -9, 9);
  // With beta zero C is not read, so it may hold NaNs.
  const auto before = Tabulate<uint16_t>(reference.old.size(), [&](size_t i) {
    return p.beta == 0 ? 0xFFFF : Encode(output, reference.old[i]);
  });
  reference.c = before;
  const Buffer<uint16_t> c = c_.Input(before);
  p.c = c.data() + trial.c.offset;
  if (trial.pre_activation) {
    p.pre_activation_pitch = p.n + trial.pre_activation->gap;
    reference.pre_activation.assign(trial.pre_activation->offset + rows * p.pre_activation_pitch,
                                    Marker<uint16_t>());
  }
  const Buffer<uint16_t> pre_activation = c_.Output<uint16_t>(reference.pre_activation.size());
  if (trial.pre_activation) p.pre_activation = pre_activation.data() + trial.pre_activation->offset;
  reference.Compute();

  for (size_t i = 0; i < std::max<size_t>(1, plans.size()); ++i) {
    c_.Note(p.m, "x", p.n, "x", p.k, " element ", static_cast<int>(p.element), " K-major ",
            p.a.k_major, p.b.k_major, ", ", plans.empty() ? "best plan" : plans[i].ToString());
    c.Write(before);
    pre_activation.Fill();
    plans.empty() ? gemm_.Run(p) : gemm_.Run(p, plans[i]);
    std::vector<uint16_t> actual = WithoutNegativeZeros(c.Read());
    const std::vector<uint16_t> expected = WithoutNegativeZeros(reference.c);
    if (p.Gated() && p.alpha < 128) ForgiveLastPlace(output, actual, expected);
    c_.Expect(actual, expected, "C", p.c_pitch);
    c_.Expect(WithoutNegativeZeros(pre_activation.Read()),
              WithoutNegativeZeros(reference.pre_activation), "the pre-activation",
              p.pre_activation_pitch);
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
