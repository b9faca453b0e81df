#include "tests/conformance/sweep/formats.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tenon::conform {
namespace {

constexpr Format kFormats[] = {
    {"f32", 8, 23, 0x7f7fffff, true, 32}, {"tf32", 8, 10, 0x3fbff, true, 32},
    {"f16", 5, 10, 0x7bff, true, 16},     {"bf16", 8, 7, 0x7f7f, true, 16},
    {"e5m2", 5, 2, 0x7b, true, 8},        {"e4m3", 4, 3, 0x7e, false, 8},
    {"e3m2", 3, 2, 0x1f, false, 8},       {"e2m3", 2, 3, 0x1f, false, 8},
    {"e2m1", 2, 1, 0x7, false, 4},
};

uint32_t SignBit(const Format& format) {
  return 1U << (format.exponent_bits + format.fraction_bits);
}

// As if every exponent held finite numbers.
long double Magnitude(const Format& format, uint32_t code) {
  const uint32_t one = 1U << format.fraction_bits;
  const int exponent = code / one;
  const int least = 2 - (1 << (format.exponent_bits - 1)) - format.fraction_bits;
  return exponent == 0 ? std::ldexp(1.0L * code, least)
                       : std::ldexp(1.0L * (one + code % one), least + exponent - 1);
}

}  // namespace

const Format& Format::Find(std::string_view name) {
  if (name.ends_with("x2")) name.remove_suffix(2);
  const Format* format = std::ranges::find(kFormats, name, &Format::name);
  if (format == std::end(kFormats)) Context::Fail(Text("no oracle knows ", name));
  return *format;
}

long double Format::Value(uint64_t code) const {
  const uint32_t unsigned_code = code % SignBit(*this);
  const long double magnitude = unsigned_code <= largest ? Magnitude(*this, unsigned_code)
                                : has_infinity && unsigned_code == largest + 1 ? INFINITY
                                                                               : NAN;
  return (code & SignBit(*this)) != 0 ? -magnitude : magnitude;
}

uint32_t Format::Round(long double value, std::string_view rounding, bool saturate) const {
  if (std::isnan(value)) return SignBit(*this) - 1;
  const long double magnitude = std::fabs(value);
  const auto codes = std::views::iota(0U, largest + 1);
  const uint32_t below = *--std::ranges::partition_point(
      codes, [&](uint32_t code) { return Magnitude(*this, code) <= magnitude; });
  const long double middle = (Magnitude(*this, below) + Magnitude(*this, below + 1)) / 2;
  bool away = magnitude > Magnitude(*this, below) && rounding == (value < 0 ? "rm" : "rp");
  if (rounding.starts_with("rn")) {
    away = magnitude > middle || (magnitude == middle && (rounding == "rna" || below % 2 == 1));
  }
  const uint32_t code =
      std::min(below + (away || std::isinf(value)), largest + (has_infinity && !saturate));
  return std::signbit(value) ? SignBit(*this) | code : code;
}

uint32_t Format::Half(uint64_t pair, int index) const {
  return (pair >> index * slot_bits) % (uint64_t{1} << slot_bits);
}

uint32_t Format::Sample(Context& c, size_t index) const {
  const uint32_t sign = SignBit(*this);
  const uint32_t edges[] = {0, 1, Round(1), largest, (largest + 1) % sign, sign - 1};
  if (index < 2 * std::size(edges)) return edges[index / 2] | index % 2 * sign;
  if (index % 2 == 0) return c.Random(0, 2 * int64_t{sign} - 1);
  return c.Random(Round(0.03), Round(6)) | c.Random(0, 1) * sign;
}

long double Sum(long double a, long double b) {
  if (std::fabs(a) < std::fabs(b)) std::swap(a, b);
  if (!std::isfinite(a) || b == 0 || std::isnan(b)) return a + b;
  // Far below the other term, only its sign counts.
  return a + std::copysign(std::max(std::fabs(b), std::ldexp(1.0L, std::ilogb(a) - 40)), b);
}

long double Extreme(bool largest, bool keep_nan, long double a, long double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == keep_nan ? a : b;
  const bool a_is_lower = a < b || (a == b && std::signbit(a));
  return a_is_lower == largest ? b : a;
}

bool Same(long double a, long double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace tenon::conform
