// Random sparsity metadata and scale factors, and what they make of a matrix.
#pragma once

#include "tests/conformance/case.h"

namespace tenon::conform {

inline void SetField(uint32_t& word, uint32_t first_bit, uint32_t bits, uint32_t value) {
  word = (word & ~(((1U << bits) - 1) << first_bit)) | value << first_bit;
}

// Which half of each row of a `rows` x `k` matrix of `bits`-bit elements is stored.
class Sparsity {
 public:
  Sparsity(Context& c, uint32_t rows, uint32_t k, uint32_t bits);

  uint32_t chunks() const { return chunks_; }  // in a row
  // The chunk's four bits of metadata.
  uint32_t Indices(uint32_t row, uint32_t chunk) const { return indices_[row * chunks_ + chunk]; }
  // Both are row-major.
  std::vector<int32_t> Expand(const std::vector<int32_t>& stored) const;
  // Each thread's register, for `mma` or wgmma. Those that `selector` leaves out hold junk.
  std::vector<uint32_t> Registers(Context& c, uint32_t selector) const;

 private:
  uint32_t bits_, chunk_elements_, chunks_;
  std::vector<uint8_t> indices_;
};

// Multiplies each of `count` blocks of each row of `matrix` by a small whole number.
class Scales {
 public:
  // The factors are ue8m0 if they are to be `powers` of two, and otherwise ue4m3.
  Scales(Context& c, std::vector<int32_t>& matrix, uint32_t rows, uint32_t count, bool powers);

  uint32_t Code(uint32_t row, uint32_t block) const { return codes_[row * count_ + block]; }

 private:
  uint32_t count_;
  std::vector<uint8_t> codes_;
};

}  // namespace tenon::conform
