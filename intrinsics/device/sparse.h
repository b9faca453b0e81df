#include "intrinsics/device/composite.h"
#include "tenon/sparse.h"

namespace tenon::detail {

// Whether a unit of sparsity is 16 bits, and not 8.
TENON_INLINE bool HasWideUnits(uint32_t bits) {
  if (bits < 4 || bits > 32 || (bits & (bits - 1)) != 0)
    TENON_TRAP("an element has %u bits, and must have 4, 8, 16 or 32", bits);
  return bits >= 16;
}

// How many threads of a quad share the metadata of its two rows.
TENON_INLINE uint32_t MetadataThreads(uint32_t bits, uint32_t k) {
  const bool wide = HasWideUnits(bits);
  if (k > 128 || (k * bits != 256 && k * bits != 512))
    TENON_TRAP("k is %u, and no sparse multiply of %u-bit elements has that", k, bits);
  return k * bits / (wide ? 256 : 128);
}

}  // namespace tenon::detail

TENON_COMPOSITE uint32_t tenon_sparse_metadata(uint32_t kept) {
  // Four bits for each set of kept units, and zeros for a set that is too large.
  constexpr uint64_t kIndices = 0x000e0dcc09884444;
  uint32_t metadata = 0;
  TENON_UNROLL
  for (uint32_t shift = 0; shift < 32; shift += 4) {
    const uint32_t indices = kIndices >> 4 * (kept >> shift & 15) & 15;
    if (indices == 0)
      TENON_TRAP("kept is %#x, and keeps too many units in its digit %u", kept, shift / 4);
    metadata |= indices << shift;
  }
  return metadata;
}

TENON_COMPOSITE uint32_t tenon_sparse_compress(uint64_t dense, uint32_t metadata, uint32_t bits) {
  if (tenon::detail::HasWideUnits(bits)) {
    const uint32_t low = dense >> 16 * (metadata & 3), high = dense >> 16 * (metadata >> 2 & 3);
    return (low & 0xffff) | high << 16;
  }
  uint32_t stored = 0;
  TENON_UNROLL
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t byte = i / 2 * 4 + (metadata >> 2 * i & 3);
    stored |= static_cast<uint32_t>(dense >> 8 * byte & 0xff) << 8 * i;
  }
  return stored;
}

TENON_COMPOSITE uint32_t tenon_sparse_metadata_row(uint32_t thread, uint32_t i, uint32_t bits,
                                                   uint32_t k) {
  tenon::detail::MetadataThreads(bits, k);
  const uint32_t lower = tenon::detail::HasWideUnits(bits) ? i / 4 : thread % 2;
  return thread / 32 * 16 + thread % 32 / 4 + 8 * lower;
}

TENON_COMPOSITE uint32_t tenon_sparse_metadata_chunk(uint32_t thread, uint32_t i, uint32_t bits,
                                                     uint32_t k) {
  const uint32_t share = thread & (tenon::detail::MetadataThreads(bits, k) - 1);
  return tenon::detail::HasWideUnits(bits) ? 4 * share + i % 4 : share / 2 * 8 + i;
}

TENON_COMPOSITE uint32_t tenon_tcgen05_sparse_metadata_row(uint32_t lane, uint32_t i,
                                                           uint32_t bits) {
  return tenon::detail::HasWideUnits(bits) ? lane / 16 * 16 + lane % 8 + i / 4 * 8 : lane;
}

TENON_COMPOSITE uint32_t tenon_tcgen05_sparse_metadata_chunk(uint32_t lane, uint32_t i,
                                                             uint32_t bits) {
  return tenon::detail::HasWideUnits(bits) ? lane / 8 % 2 * 4 + i % 4 : i;
}

TENON_COMPOSITE uint32_t tenon_tcgen05_instruction_descriptor_sparse(uint32_t instruction,
                                                                     uint32_t selector) {
  constexpr uint32_t kSparse = 1 << 2;
  if (selector > 1) TENON_TRAP("selector is %u, and must be 0 or 1", selector);
  return instruction | kSparse | selector;
}
