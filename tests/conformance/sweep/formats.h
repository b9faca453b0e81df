// Reference rounding, by a search among a format's values rather than by arithmetic on its bits.
#pragma once

#include <cstdint>
#include <string_view>

#include "tests/conformance/case.h"

namespace tenon::conform {

struct Format {
  // Takes PTX's name, with or without x2.
  static const Format& Find(std::string_view name);

  long double Value(uint64_t code) const;
  // `rounding` is rn, rna, rz, rm or rp.
  uint32_t Round(long double value, std::string_view rounding = "rn", bool saturate = false) const;
  // Element 0 or 1 of a packed pair.
  uint32_t Half(uint64_t pair, int index) const;
  // Edge cases first, then random codes and codes for numbers near 1.
  uint32_t Sample(Context& c, size_t index) const;

  std::string_view name;
  int exponent_bits;
  int fraction_bits;
  uint32_t largest;  // the code of the largest finite value
  bool has_infinity;
  int slot_bits;  // in a pair
};

// A sum that every format of up to 11 significant bits rounds as it does the exact one.
long double Sum(long double a, long double b);
// IEEE's minimum and maximum: -0 is below +0, and a NaN loses unless `keep_nan`.
long double Extreme(bool largest, bool keep_nan, long double a, long double b);
// The same number with the same sign, or both NaNs.
bool Same(long double a, long double b);

}  // namespace tenon::conform
