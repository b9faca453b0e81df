#include "intrinsics/sim/instructions/matrix/panel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

uint32_t ShiftInByte(Element element) { return element == Element::kE2m1 ? 2 : 0; }

}  // namespace

const float* ValuesOfBytes(Element element) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, static_cast<size_t>(Element::kB1) + 1> all = {};
    for (size_t i = 0; i < all.size(); ++i) {
      const auto narrow = static_cast<Element>(i);
      if (Bits(narrow) > 8) continue;
      for (uint32_t bits = 0; bits < 256; ++bits) all[i][bits] = Decode(narrow, bits);
    }
    return all;
  }();
  return tables[static_cast<size_t>(element)].data();
}

void WidenToBytes(uint8_t* piece, uint32_t bits, uint32_t shift) {
  unsigned __int128 packed;
  std::memcpy(&packed, piece, sizeof packed);
  for (uint32_t i = 0; i < 16; ++i) piece[i] = (packed >> i * bits & ((1U << bits) - 1)) << shift;
}

void Panel::Reset(uint32_t rows, uint32_t words) {
  rows_ = rows;
  word_count_ = words;
  blocks_ = 0;
  sparse_ = false;
  words_.Reserve(rows * words);
}

void Panel::RemovePadding(Element element) {
  const uint32_t bits = Bits(element);
  if (bits >= 8) return;
  for (uint32_t word = 0; word < word_count_; word += 4) {
    for (uint32_t row = 0; row < rows_; ++row) {
      uint32_t piece[4];
      for (uint32_t i = 0; i < 4; ++i) piece[i] = Word(word + i)[row];
      WidenToBytes(reinterpret_cast<uint8_t*>(piece), bits, ShiftInByte(element));
      for (uint32_t i = 0; i < 4; ++i) Word(word + i)[row] = piece[i];
    }
  }
}

template <uint32_t kBits, class Convert>
void Panel::UnpackEach(Convert convert) {
  const uint32_t rows = rows_, count = word_count_;
  depth_ = count * 32 / kBits;
  float* __restrict values = values_.Reserve(2 * depth_ * rows);
  const uint32_t* __restrict words = words_.data();
  for (uint32_t word = 0; word < count; ++word, words += rows) {
    for (uint32_t shift = 0; shift < 32; shift += kBits, values += rows) {
      for (size_t first = 0; first < rows; first += 8) {
#pragma clang loop vectorize_width(8) vectorize(assume_safety) unroll(disable)
        for (size_t i = 0; i < 8; ++i) values[first + i] = convert(words[first + i] >> shift);
      }
    }
  }
}

void Panel::Unpack(Element element, Packing packing) {
  switch (element) {
    case Element::kTf32:
      return UnpackEach<32>([](uint32_t bits) { return std::bit_cast<float>(bits & ~0x1fffU); });
    case Element::kBf16:
      return UnpackEach<16>([](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case Element::kF16:
      return UnpackEach<16>([](uint16_t bits) -> float { return std::bit_cast<_Float16>(bits); });
    case Element::kS8:
      return UnpackEach<8>([](uint32_t bits) -> float { return static_cast<int8_t>(bits); });
    case Element::kU8:
      return UnpackEach<8>([](uint8_t bits) -> float { return bits; });
    case Element::kB1:
      return UnpackEach<1>([](uint8_t bits) -> float { return bits & 1; });
    default:
      break;
  }
  const bool in_bytes = packing == Packing::kInBytes || Bits(element) == 8;
  const uint32_t shift = in_bytes ? ShiftInByte(element) : 0;
  const float* table = ValuesOfBytes(element);
  const auto look_up = [=](uint32_t bits) { return table[bits >> shift & 0xff]; };
  return in_bytes ? UnpackEach<8>(look_up) : UnpackEach<4>(look_up);
}

void Panel::Negate() {
  float* values = values_.data();
  std::transform(values, values + depth_ * rows_, values, [](float value) { return -value; });
}

void Panel::AppendComplement(bool complement_first) {
  const uint32_t count = depth_ * rows_;
  float* values = values_.data();
  for (uint32_t i = 0; i < count; ++i) {
    values[count + i] = 1 - values[i];
    if (complement_first) std::swap(values[i], values[count + i]);
  }
  depth_ *= 2;
}

void Panel::Expand(Thread thread, const uint64_t* metadata, bool ordered) {
  const uint32_t chunks = SparseChunks(word_count_, 32 * word_count_ / depth_),
                 stored = depth_ / chunks;
  float* dense = spare_.Reserve(2 * depth_ * rows_);
  std::fill_n(dense, 2 * depth_ * rows_, -0.0F);
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
    for (uint32_t row = 0; row < rows_; ++row) {
      const uint32_t bits = metadata[row] >> 4 * chunk & 15, first = bits & 3, second = bits >> 2;
      const bool valid = stored == 1 ? bits == 0b0100 || bits == 0b1110
                         : ordered   ? first < second
                                     : first != second;
      for (uint32_t i = 0; i < stored; ++i) {
        const uint32_t unit = 2 * i < stored ? first : second;
        const uint32_t k = 2 * stored * chunk + unit * stored / 2 + (stored == 4 ? i % 2 : 0);
        const float value = AtDepth(stored * chunk + i)[row];
        dense[k * rows_ + row] += value + 0.0F;
        // A copy fills both the values and the metadata beyond a matrix's edge with zeros.
        if (!valid && value != 0 && FirstWarning(thread.warp, Fault::kUndefined)) {
          Report(thread, Fault::kUndefined,
                 Format("the sparsity metadata of row %u, chunk %u is %#x, which has no meaning",
                        row, chunk, bits))
              .Remedy(stored == 1 ? "give 0x4 or 0xe" : "give two different indices, lower first")
              .Warn();
        }
      }
    }
  }
  std::swap(values_, spare_);
  depth_ *= 2;
  sparse_ = true;
}

float* Panel::AddScales(uint32_t blocks) {
  blocks_ = blocks;
  return scales_.Reserve(blocks * rows_);
}

}  // namespace tenon::sim
