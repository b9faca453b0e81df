#include "tests/conformance/matrix/sparsity.h"

namespace tenon::conform {

Sparsity::Sparsity(Context& c, uint32_t rows, uint32_t k, uint32_t bits)
    : bits_(bits),
      chunk_elements_(bits == 32  ? 2
                      : bits == 4 ? 8
                                  : 4),
      chunks_(k / chunk_elements_),
      indices_(Tabulate<uint8_t>(rows * chunks_, [&](size_t) {
        // Only the first two mean anything for tf32.
        constexpr uint8_t kOrdered[] = {0b0100, 0b1110, 0b1000, 0b1001, 0b1100, 0b1101};
        return kOrdered[c.Random(0, bits == 32 ? 1 : 5)];
      })) {}

std::vector<int32_t> Sparsity::Expand(const std::vector<int32_t>& stored) const {
  std::vector<int32_t> dense(2 * stored.size());
  const uint32_t kept = chunk_elements_ / 2;
  for (size_t i = 0; i < stored.size(); ++i) {
    const uint32_t low = indices_[i / kept] & 3, high = indices_[i / kept] >> 2;
    const uint32_t place = kept == 1   ? low / 2
                           : kept == 2 ? (i % 2 == 0 ? low : high)
                                       : 2 * (i % 4 < 2 ? low : high) + i % 2;
    dense[i / kept * chunk_elements_ + place] = stored[i];
  }
  return dense;
}

std::vector<uint32_t> Sparsity::Registers(Context& c, uint32_t selector) const {
  const uint32_t rows = indices_.size() / chunks_;
  std::vector<uint32_t> words = c.RandomVector<uint32_t>(2 * rows, 0, UINT32_MAX);
  for (uint32_t row = 0; row < rows; ++row) {
    // A quad has rows r and r + 8. Wide types put both in each thread, and narrow ones alternate.
    const uint32_t first = row / 16 * 32 + row % 8 * 4 + selector * chunks_ / 4;
    const uint32_t lower = row / 8 % 2;
    for (uint32_t chunk = 0; chunk < chunks_; ++chunk) {
      const uint32_t thread = first + (bits_ >= 16 ? chunk / 4 : chunk / 8 * 2 + lower);
      const uint32_t nibble = bits_ >= 16 ? 4 * lower + chunk % 4 : chunk % 8;
      SetField(words[thread], 4 * nibble, 4, Indices(row, chunk));
    }
  }
  return words;
}

Scales::Scales(Context& c, std::vector<int32_t>& matrix, uint32_t rows, uint32_t count, bool powers)
    : count_(count) {
  struct Factor {
    int32_t value;
    uint8_t code;
  };
  constexpr Factor kUe8m0[] = {{1, 127}, {2, 128}, {4, 129}};
  constexpr Factor kUe4m3[] = {{1, 0x38}, {2, 0x40}, {3, 0x44}};
  const size_t length = matrix.size() / rows / count;
  for (size_t first = 0; first < matrix.size(); first += length) {
    const Factor factor = (powers ? kUe8m0 : kUe4m3)[c.Random(0, 2)];
    codes_.push_back(factor.code);
    for (size_t i = first; i < first + length; ++i) matrix[i] *= factor.value;
  }
}

}  // namespace tenon::conform
