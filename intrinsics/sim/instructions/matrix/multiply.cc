#include "intrinsics/sim/instructions/matrix/multiply.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tenon::sim {
namespace {

constexpr uint32_t kCanonicalNan = 0x7fffffff;

template <uint32_t kLanes>
using Floats = float __attribute__((ext_vector_type(kLanes)));

// Eight vectors of sums stay in registers, which keeps two fused multiply-add units busy.
template <uint32_t kLanes>
[[gnu::always_inline]] inline void RunTiles(const PackedProduct product) {
  using Vector = Floats<kLanes>;
  const Vector nan = std::bit_cast<float>(kCanonicalNan);
  float* const* strips = product.strips;
  for (uint32_t a_tile = 0; a_tile < product.a_tiles; ++a_tile) {
    for (uint32_t b_tile = 0; b_tile < product.b_tiles; ++b_tile, strips += 4) {
      for (uint32_t first = 0; first < 64; first += 4 * kLanes) {
        const float* a = product.a + a_tile * product.depth * 64 + first;
        const float* b = product.b + b_tile * product.depth * 8;
        Vector sums[2][4] = {};
#pragma unroll 4
        for (uint32_t k = 0; k < product.depth; ++k, a += 64, b += 8) {
#pragma unroll
          for (uint32_t c = 0; c < 2; ++c) {
            const Floats<4> four = reinterpret_cast<const Floats<4>*>(b)[c];
            Vector repeated;
            if constexpr (kLanes == 8) {
              repeated = four.s01230123;
            } else {
              repeated = four.s0123012301230123;
            }
#pragma unroll
            for (uint32_t i = 0; i < 4; ++i) {
              sums[c][i] = __builtin_elementwise_fma(reinterpret_cast<const Vector*>(a)[i],
                                                     repeated, sums[c][i]);
            }
          }
        }
#pragma unroll
        for (uint32_t i = 0; i < 8; ++i) {
          const uint32_t c = i / 4, lane = first + i % 4 * kLanes;
          auto* place = reinterpret_cast<Vector*>(strips[lane / 32 * 2 + c] + lane % 32);
          Vector sum = sums[c][i % 4];
          if (product.accumulate) sum += *place;
          *place = sum != sum ? nan : sum;  // NOLINT(misc-redundant-expression)
        }
      }
    }
  }
}

// Calls `pack(out, in)` for each k of each `rows` rows, which become `floats` floats.
template <class Pack>
const float* PackTiles(Panel& panel, uint32_t rows, uint32_t floats, Scratch<float>& scratch,
                       Pack pack) {
  const uint32_t depth = panel.depth(), width = panel.rows();
  float* const packed = scratch.Reserve(width / rows * depth * floats);
  const float* values = panel.AtDepth(0);
  float* out = packed;
  for (uint32_t row = 0; row < width; row += rows) {
    for (uint32_t k = 0; k < depth; ++k, out += floats) pack(out, values + k * width + row);
  }
  return packed;
}

template <uint32_t kCount>
void RepeatEachFourTimes(float* out, const float* in) {
  for (uint32_t i = 0; i < kCount; i += 2) {
    reinterpret_cast<Floats<8>*>(out)[i / 2] =
        reinterpret_cast<const Floats<2>*>(in + i)->s00001111;
  }
}

void ApplyScales(Panel& panel) {
  if (panel.blocks() == 0) return;
  const uint32_t rows = panel.rows();
  for (uint32_t k = 0; k < panel.depth(); ++k) {
    float* values = panel.AtDepth(k);
    const float* scales = panel.ScalesAtDepth(k);
    for (uint32_t row = 0; row < rows; ++row) values[row] *= scales[row];
  }
}

bool AnyBeyond(const float* values, uint32_t count, float limit) {
  uint32_t found = 0;
  for (uint32_t i = 0; i < count; ++i) found |= !(std::fabs(values[i]) < limit);
  return found != 0;
}

double Scaled(Panel& panel, uint32_t k, uint32_t row) {
  const double value = panel.AtDepth(k)[row];
  return panel.blocks() == 0 ? value : value * panel.ScalesAtDepth(k)[row];
}

uint32_t Canonical(float value) {
  return std::isnan(value) ? kCanonicalNan : std::bit_cast<uint32_t>(value);
}

}  // namespace

void PackedProduct::RunNarrow() const { RunTiles<8>(*this); }

#ifdef __x86_64__
bool PackedProduct::CanRunWide() { return __builtin_cpu_supports("avx512f"); }
[[gnu::target("avx512f"), clang::min_vector_width(512)]]
#else
bool PackedProduct::CanRunWide() { return false; }
#endif
void PackedProduct::RunWide() const {
  RunTiles<16>(*this);
}

// The fast way would multiply an absent value by an infinity, or overflow on one side's scale.
bool Multiplier::NeedsCare() {
  if (a.sparse() && AnyBeyond(b.AtDepth(0), b.depth() * b.rows(), INFINITY)) return true;
  return a.blocks() != 0 && (AnyBeyond(a.ScalesAtDepth(0), a.blocks() * a.rows(), 0x1p111F) ||
                             AnyBeyond(b.ScalesAtDepth(0), b.blocks() * b.rows(), 0x1p111F));
}

void Multiplier::MultiplyWithCare(Tiling tiling, float* const* strips, bool accumulate) {
  for (uint32_t row = 0; row < a.rows(); ++row) {
    for (uint32_t column = 0; column < b.rows(); ++column) {
      float sum = 0;
      for (uint32_t k = 0; k < a.depth(); ++k) {
        if (a.sparse() && std::bit_cast<uint32_t>(a.AtDepth(k)[row]) == 1U << 31) continue;
        sum = static_cast<float>(sum + Scaled(a, k, row) * Scaled(b, k, column));
      }
      float& place =
          tiling == Tiling::kFragments
              ? strips[(row / 16 * b.rows() / 8 + column / 8) * 4 + row / 8 % 2 * 2 + column % 2]
                      [row % 8 * 4 + column % 8 / 2]
              : strips[(row / 64 * b.rows() / 2 + column / 2) * 4 + row / 32 % 2 * 2 + column % 2]
                      [row % 32];
      place = std::bit_cast<float>(Canonical(accumulate ? place + sum : sum));
    }
  }
}

void Multiplier::Multiply(Tiling tiling, float* const* strips, bool accumulate) {
  if (NeedsCare()) return MultiplyWithCare(tiling, strips, accumulate);
  ApplyScales(a);
  ApplyScales(b);
  PackedProduct product = {.depth = a.depth(), .strips = strips, .accumulate = accumulate};
  if (tiling == Tiling::kFragments) {
    product.a_tiles = a.rows() / 16;
    product.b_tiles = b.rows() / 8;
    product.a = PackTiles(a, 16, 64, packed_a_, RepeatEachFourTimes<16>);
    product.b = PackTiles(b, 8, 8, packed_b_, [](float* out, const float* in) {
      *reinterpret_cast<Floats<8>*>(out) = reinterpret_cast<const Floats<8>*>(in)->s02461357;
    });
  } else {
    product.a_tiles = a.rows() / 64;
    product.b_tiles = b.rows() / 2;
    product.a = PackTiles(a, 64, 64, packed_a_,
                          [](float* out, const float* in) { std::copy_n(in, 64, out); });
    product.b = PackTiles(b, 2, 8, packed_b_, RepeatEachFourTimes<2>);
  }
  PackedProduct::CanRunWide() ? product.RunWide() : product.RunNarrow();
}

const float* Multiplier::Multiply(Tiling tiling) {
  const uint32_t count = a.rows() * b.rows();
  float* products = products_.Reserve(count);
  strips_.resize(count / kWarpSize);
  for (size_t i = 0; i < strips_.size(); ++i) strips_[i] = products + i * kWarpSize;
  Multiply(tiling, strips_.data(), /*accumulate=*/false);
  return products;
}

void Accumulation::Add(const float* products, const uint32_t* c, uint32_t* d,
                       uint32_t count) const {
  const float scale = c_scale;
  if (d_type == Element::kS32) {
    for (uint32_t i = 0; i < count; ++i) {
      const int64_t sum =
          static_cast<int64_t>(products[i]) + (c == nullptr ? 0 : static_cast<int32_t>(c[i]));
      d[i] = saturate ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  } else if (d_type == Element::kF32 && c == nullptr) {
    std::memcpy(d, products, count * sizeof(float));
  } else if (d_type == Element::kF32 && c_type == Element::kF32) {
#pragma clang loop vectorize(assume_safety)
    for (uint32_t i = 0; i < count; ++i) {
      d[i] = Canonical(std::bit_cast<float>(c[i]) * scale + products[i]);
    }
  } else {
    for (uint32_t i = 0; i < count; ++i) {
      const double old = c == nullptr ? 0 : Decode(c_type, c[i]) * scale;
      d[i] = Encode(d_type, old + products[i]);
    }
  }
}

}  // namespace tenon::sim
