#include "intrinsics/device/composite.h"
#include "tenon/numeric.h"

namespace tenon::detail {

// Each thread of a quad holds a run of neighbours along a row. Its next run is eight rows down, and
// the one after that is back up and a quad's width further on.
TENON_INLINE uint32_t FragmentRow(uint32_t thread, uint32_t i, uint32_t run) {
  return thread / 32 * 16 + thread % 32 / 4 + i / run % 2 * 8;
}

TENON_INLINE uint32_t FragmentColumn(uint32_t thread, uint32_t i, uint32_t run, uint32_t rows) {
  return i / (rows * run) * 4 * run + thread % 4 * run + i % run;
}

TENON_INLINE uint32_t ElementsPerRegister(uint32_t bits) {
  if (bits == 0 || bits > 64 || (bits & (bits - 1)) != 0)
    TENON_TRAP("an element has %u bits, which must be a power of two up to 64", bits);
  return bits == 64 ? 1 : 32 / bits;
}

// Each thread of a quad has two words, and wants one from each of two threads. Every thread sends
// one word in each of two shuffles: first to the thread with its two index bits exchanged, and then
// to the other. `sender_bit` is the bit in which a thread's two senders differ.
TENON_INLINE void ExchangeInQuad(uint32_t* words, uint32_t sender_bit) {
  const uint32_t lane = tenon_laneid();
  const uint32_t sender = (lane & ~3U) | lane % 2 * 2 | lane / 2 % 2;
  const bool flipped = (lane & sender_bit) != 0;
  const uint32_t first = flipped ? words[1] : words[0];
  const uint32_t second = flipped ? words[0] : words[1];
  words[0] = tenon_shfl_sync_idx_u32(~0U, first, sender);
  words[1] = tenon_shfl_sync_idx_u32(~0U, second, sender ^ sender_bit);
}

template <bool kE4m3>
TENON_INLINE uint32_t PackBytePair(const float* pair) {
  return kE4m3 ? tenon_cvt_rn_satfinite_e4m3x2_f32(pair[0], pair[1])
               : tenon_cvt_rn_satfinite_e5m2x2_f32(pair[0], pair[1]);
}

// An accumulator gives a thread columns 2t and 2t + 1 of every eight; A wants 4t to 4t + 3 of 16.
template <bool kE4m3>
TENON_INLINE void AccumulatorToBytes(uint32_t* a, const float* sums) {
  // The last two threads of a quad receive their higher columns first.
  const uint32_t order = (tenon_laneid() & 2) != 0 ? 0x1054 : 0x5410;
  TENON_UNROLL
  for (uint32_t half = 0; half < 2; ++half) {
    const float* pairs = sums + 8 * half;
    uint32_t words[2] = {PackBytePair<kE4m3>(pairs) | PackBytePair<kE4m3>(pairs + 2) << 16,
                         PackBytePair<kE4m3>(pairs + 4) | PackBytePair<kE4m3>(pairs + 6) << 16};
    ExchangeInQuad(words, 1);
    a[2 * half] = tenon_prmt_b32(words[0], words[1], order);
    a[2 * half + 1] = tenon_prmt_b32(words[0], words[1], order + 0x2222);
  }
}

}  // namespace tenon::detail

TENON_COMPOSITE uint32_t tenon_fragment_accumulator_row(uint32_t thread, uint32_t i) {
  return tenon::detail::FragmentRow(thread, i, 2);
}

TENON_COMPOSITE uint32_t tenon_fragment_accumulator_column(uint32_t thread, uint32_t i) {
  return tenon::detail::FragmentColumn(thread, i, 2, 2);
}

TENON_COMPOSITE uint32_t tenon_fragment_a_row(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentRow(thread, i, tenon::detail::ElementsPerRegister(bits));
}

TENON_COMPOSITE uint32_t tenon_fragment_a_column(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentColumn(thread, i, tenon::detail::ElementsPerRegister(bits), 2);
}

// B is laid out as the transpose of an A with eight rows.
TENON_COMPOSITE uint32_t tenon_fragment_b_row(uint32_t thread, uint32_t i, uint32_t bits) {
  return tenon::detail::FragmentColumn(thread, i, tenon::detail::ElementsPerRegister(bits), 1);
}

TENON_COMPOSITE uint32_t tenon_fragment_b_column(uint32_t thread, uint32_t /*i*/,
                                                 uint32_t /*bits*/) {
  return thread % 32 / 4;
}

// An accumulator gives a thread columns 2t and 2t + 1; A wants t and t + 4.
TENON_COMPOSITE void tenon_accumulator_to_a_tf32(uint32_t* a, const float* sums) {
  const bool higher_first = tenon_laneid() % 2 != 0;
  TENON_UNROLL
  for (uint32_t row = 0; row < 2; ++row) {
    uint32_t words[2] = {tenon_cvt_rna_tf32_f32(sums[2 * row]),
                         tenon_cvt_rna_tf32_f32(sums[2 * row + 1])};
    tenon::detail::ExchangeInQuad(words, 2);
    a[row] = higher_first ? words[1] : words[0];
    a[row + 2] = higher_first ? words[0] : words[1];
  }
}

#include "variants/fragment.h"
