// The arithmetic of every matrix instruction but those on doubles.
//
// Products are summed along K in single precision, which is exact for the integer types, and the
// sum is then added to the accumulator. PTX leaves the order and the rounding open.
#pragma once

#include <cstdint>

#include "intrinsics/sim/instructions/matrix/panel.h"
#include "intrinsics/sim/machine/states.h"

namespace tenon::sim {

// A strip is 32 elements of D, and a tile is four strips. Tiles run along N first.
enum class Tiling : uint8_t {
  kFragments,  // 16 x 8, and the strips are a warp's four accumulator registers
  kColumns,    // 64 x 2, and strip 2 h + c is rows 32 h and on of column c
};

// A launch's scratch space.
class Multiplier final : public State {
 public:
  // Sets or adds to each of `strips`. A has whole tiles' rows.
  void Multiply(Tiling tiling, float* const* strips, bool accumulate);
  // Gives the product's strips, one after another.
  const float* Multiply(Tiling tiling);

  Panel a, b;

 private:
  bool NeedsCare();
  void MultiplyWithCare(Tiling tiling, float* const* strips, bool accumulate);

  Scratch<float> packed_a_, packed_b_, products_;
  std::vector<float*> strips_;
};

// How a product joins an accumulator of f32, f16 or s32.
struct Accumulation {
  // Both are in the low bits of a word each. With no `c`, the sum is the product. `d` may be `c`.
  void Add(const float* products, const uint32_t* c, uint32_t* d, uint32_t count) const;

  Element c_type = Element::kF32, d_type = Element::kF32;
  bool saturate = false;
  float c_scale = 1;
};

// Operands as the inner loop reads them. Lane l of a tile's strip 2 h + c gains the sum over k of
// a[k][32 h + l] * b[k][4 c + l % 4].
struct PackedProduct {
  // Both give the same bits.
  void RunNarrow() const;
  void RunWide() const;
  static bool CanRunWide();

  const float* a;  // [tile][k][64], aligned to 64 bytes
  const float* b;  // [tile][k][8]
  uint32_t a_tiles, b_tiles, depth;
  float* const* strips;
  bool accumulate;
};

}  // namespace tenon::sim
