#include "intrinsics/sim/mma.h"

#include <cmath>

#include "intrinsics/sim/core/collective.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kN = 8;

// A and B are copies, since the caller may pass D's array as one of them.
template <typename Register>
struct Fragments {
  void* d;
  std::vector<Register> a, b;
};

// Calls `step(lane's d, index in it, A's registers, B's registers)` for each element of D. Register
// r of those holds the same stretch of K in both, and they come in order of K.
template <typename Register, typename Step>
void ForEachDotProduct(uint32_t m, Fragments<Register> mine, const Step& step) {
  RequireWholeWarp();
  WarpCollective(kAllLanes, mine, [&](Fragments<Register>* const* lanes) {
    std::vector<Register> a(4 * mine.b.size());
    std::vector<Register> b(a.size());
    for (uint32_t row = 0; row < m; ++row) {
      for (uint32_t column = 0; column < kN; ++column) {
        for (uint32_t r = 0; r < a.size(); ++r) {
          a[r] = lanes[row % 8 * 4 + r % 4]->a[r / 4 * 2 + row / 8];
          b[r] = lanes[column * 4 + r % 4]->b[r / 4];
        }
        step(lanes[row % 8 * 4 + column / 2]->d, row / 8 * 2 + column % 2, a, b);
      }
    }
  });
}

}  // namespace

void Mma(const MmaShape& shape, void* d, const uint32_t* a, const uint32_t* b) {
  const uint32_t bits = Bits(shape.a);
  const auto step = [&](void* sums, uint32_t index, const auto& row, const auto& column) {
    double product = 0;
    for (uint32_t r = 0; r < row.size(); ++r) {
      for (uint32_t shift = 0; shift < 32; shift += bits) {
        const double x = Decode(shape.a, row[r] >> shift);
        const double y = Decode(shape.b, column[r] >> shift);
        product += shape.mode == MmaMode::kXor ? std::fabs(x - y) : x * y;
      }
    }
    AddProduct(shape.d, sums, index, product, /*accumulate=*/true,
               shape.mode == MmaMode::kSaturate);
  };
  ForEachDotProduct<uint32_t>(
      shape.m, {d, {a, a + shape.m * shape.k * bits / 1024}, {b, b + shape.k * bits / 128}}, step);
}

void MmaF64(uint32_t m, uint32_t k, double* d, const double* a, const double* b) {
  const auto step = [](void* sums, uint32_t index, const auto& row, const auto& column) {
    double& sum = static_cast<double*>(sums)[index];
    for (uint32_t r = 0; r < row.size(); ++r) sum = std::fma(row[r], column[r], sum);
  };
  ForEachDotProduct<double>(m, {d, {a, a + m * k / 32}, {b, b + k / 4}}, step);
}

uint32_t Movmatrix(uint32_t pair) {
  RequireWholeWarp();
  struct Lane {
    uint32_t pair, result;
  } mine = {pair, 0};
  WarpCollective(kAllLanes, mine, [](Lane* const* lanes) {
    for (uint32_t to = 0; to < 64; ++to) {
      const uint32_t from = to % 8 * 8 + to / 8;
      lanes[to / 2]->result |= (lanes[from / 2]->pair >> from % 2 * 16 & 0xffff) << to % 2 * 16;
    }
  });
  return mine.result;
}

}  // namespace tenon::sim
