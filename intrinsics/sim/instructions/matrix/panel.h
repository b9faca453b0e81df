// A multiplicand on its way from registers or memory to the multiply.
#pragma once

#include <cstdint>
#include <vector>

#include "intrinsics/sim/instructions/numbers.h"
#include "intrinsics/sim/machine/warp.h"

namespace tenon::sim {

// Scratch space that is aligned for any vector.
template <class T>
class Scratch {
 public:
  T* Reserve(size_t count) {
    const size_t rows = count * sizeof(T) / sizeof(Row) + 1;
    if (rows > rows_.size()) rows_.resize(rows);
    return data();
  }
  T* data() { return reinterpret_cast<T*>(rows_.data()); }

 private:
  std::vector<Row> rows_;
};

// Where a 4- or 6-bit element lies.
enum class Packing : uint8_t {
  kDense,    // next to its neighbours
  kInBytes,  // in a byte of its own, two bits below the top
};

// For an element of up to 8 bits, the value of each byte that has it in its low bits.
const float* ValuesOfBytes(Element element);

// Gives each of the 16 elements at the start of these 16 bytes a byte, `shift` bits up in it.
void WidenToBytes(uint8_t* piece, uint32_t bits, uint32_t shift);

// A row of a sparse A is made of chunks that are half zeros, with four bits of metadata for each.
constexpr uint32_t SparseChunks(uint32_t stored_words, uint32_t element_bits) {
  return element_bits >= 16 ? stored_words : 2 * stored_words;
}

// The rows of A or the columns of B, which are both called rows here, as K runs along them.
// Fill its words, unpack them, and then change the values in the order of these functions.
class Panel {
 public:
  // `rows` is a multiple of 8.
  void Reset(uint32_t rows, uint32_t words);
  // That 32-bit word of each row.
  uint32_t* Word(uint32_t word) { return words_.data() + word * rows_; }
  // Four words of each of eight rows, one row after another. A warp's register holds them so.
  void SetEightRows(const Row& rows, uint32_t first_row, uint32_t first_word) {
    using Eight = uint32_t __attribute__((vector_size(32)));
    using All = uint32_t __attribute__((vector_size(128)));
    All words;
    __builtin_memcpy(&words, &rows, sizeof(words));
    uint32_t* const out = Word(first_word) + first_row;
    const size_t pitch = rows_;
    const auto at = [&](size_t word) { return reinterpret_cast<Eight*>(out + word * pitch); };
    *at(0) = __builtin_shufflevector(words, words, 0, 4, 8, 12, 16, 20, 24, 28);
    *at(1) = __builtin_shufflevector(words, words, 1, 5, 9, 13, 17, 21, 25, 29);
    *at(2) = __builtin_shufflevector(words, words, 2, 6, 10, 14, 18, 22, 26, 30);
    *at(3) = __builtin_shufflevector(words, words, 3, 7, 11, 15, 19, 23, 27, 31);
  }
  // For rows that have padding after each 16 elements. They are then kInBytes.
  void RemovePadding(Element element);

  void Unpack(Element element, Packing packing = Packing::kDense);
  void Negate();
  // Doubles the depth, so that a product of bits counts those that differ.
  void AppendComplement(bool complement_first);

  // Doubles the depth, putting each value where its row's `metadata` says.
  void Expand(Thread thread, const uint64_t* metadata, bool ordered);

  // Row r's values in block b of `blocks` along K get the factor at [b * rows() + r].
  float* AddScales(uint32_t blocks);

  uint32_t rows() const { return rows_; }
  uint32_t depth() const { return depth_; }
  float* AtDepth(uint32_t k) { return values_.data() + k * rows_; }
  // In a sparse panel, -0 stands for an absent value.
  bool sparse() const { return sparse_; }
  uint32_t blocks() const { return blocks_; }
  const float* ScalesAtDepth(uint32_t k) { return scales_.data() + k * blocks_ / depth_ * rows_; }

 private:
  template <uint32_t kBits, class Convert>
  void UnpackEach(Convert convert);

  uint32_t rows_ = 0, word_count_ = 0, depth_ = 0, blocks_ = 0;
  bool sparse_ = false;
  Scratch<uint32_t> words_;
  Scratch<float> values_, spare_, scales_;
};

}  // namespace tenon::sim
