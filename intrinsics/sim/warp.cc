#include "intrinsics/sim/warp.h"

#include <bit>

#include "intrinsics/sim/core/collective.h"

namespace tenon::sim {
namespace {

// What a lane reads from one that takes no part. PTX leaves it undefined but harmless if unused.
constexpr uint32_t kUndefinedValue = 0xfffdfffd;

void MoveMatrices(uint32_t* fragment, tenon_shared_t row, uint32_t count, bool transpose, Use use) {
  RequireWholeWarp();
  struct Lane {
    uint32_t* fragment;
    tenon_shared_t row;
  } mine = {fragment, row};
  WarpCollective(kAllLanes, mine, [&](Lane* const* lanes) {
    for (uint32_t lane = 0; lane < 8 * count; ++lane) {
      const ActAs as(LaneThread(lane));
      std::byte* memory = Access(lanes[lane]->row, 16, 16, use);
      for (uint32_t column = 0; column < 8; ++column) {
        const uint32_t element = transpose ? 8 * column + lane % 8 : 8 * (lane % 8) + column;
        std::byte* half =
            reinterpret_cast<std::byte*>(&lanes[element / 2]->fragment[lane / 8]) + element % 2 * 2;
        if (use == Use::kRead) {
          std::memcpy(half, memory + 2 * column, 2);
        } else {
          std::memcpy(memory + 2 * column, half, 2);
        }
      }
    }
  });
}

}  // namespace

bool ElectSync(uint32_t mask) {
  bool elected = false;
  WarpCollective(mask, elected, [](bool* const* lanes) {
    while (*lanes == nullptr) ++lanes;
    **lanes = true;
  });
  return elected;
}

void WarpSync(uint32_t mask) { Converge(mask); }

Shuffled ShuffleBits(ShuffleMode mode, uint32_t mask, uint32_t value, uint32_t lane,
                     uint32_t control) {
  const int self = ThisThread().lane();
  const int operand = lane % kWarpSize;
  const int segment = control >> 8 & 31;
  const int limit = (self & segment) | (control & 31 & ~segment);
  const int source = mode == ShuffleMode::kUp          ? self - operand
                     : mode == ShuffleMode::kDown      ? self + operand
                     : mode == ShuffleMode::kButterfly ? self ^ operand
                                                       : (self & segment) | (operand & ~segment);
  const bool in_range = mode == ShuffleMode::kUp ? source >= limit : source <= limit;
  struct Lane {
    uint32_t value;
    int source;
    uint32_t result;
  } mine = {value, in_range ? source : self};
  WarpCollective(mask, mine, [](Lane* const* lanes) {
    for (uint32_t i = 0; i < kWarpSize; ++i) {
      if (lanes[i] == nullptr) continue;
      const Lane* from = lanes[lanes[i]->source];
      lanes[i]->result = from != nullptr ? from->value : kUndefinedValue;
    }
  });
  return {mine.result, in_range};
}

uint32_t Shuffle(ShuffleMode mode, uint32_t mask, uint32_t value, uint32_t lane) {
  return ShuffleBits(mode, mask, value, lane, mode == ShuffleMode::kUp ? 0 : 31).value;
}

float Shuffle(ShuffleMode mode, uint32_t mask, float value, uint32_t lane) {
  return std::bit_cast<float>(Shuffle(mode, mask, std::bit_cast<uint32_t>(value), lane));
}

void Ldmatrix(uint32_t* fragment, tenon_shared_t row, uint32_t count, bool transpose) {
  MoveMatrices(fragment, row, count, transpose, Use::kRead);
}

void Stmatrix(tenon_shared_t row, const uint32_t* fragment, uint32_t count, bool transpose) {
  MoveMatrices(const_cast<uint32_t*>(fragment), row, count, transpose, Use::kWrite);
}

}  // namespace tenon::sim
