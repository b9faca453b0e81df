// How TMA sees a matrix.
#pragma once

#include "intrinsics/gemm/params.h"
#include "tenon/host.h"

namespace tenon::gemm {

// `layers` matrices, one after another, in boxes one swizzle span wide.
inline tenon_tensor_map_desc Describe(const Matrix& matrix, int64_t layers, int64_t element_bytes,
                                      uint32_t box_rows) {
  const auto rows = static_cast<uint64_t>(matrix.rows / layers);
  const auto pitch = static_cast<uint64_t>(matrix.pitch_bytes);
  return {.element = element_bytes == 1 ? TENON_ELEMENT_U8 : TENON_ELEMENT_U16,
          .rank = 3,
          .base = matrix.base,
          .sizes = {static_cast<uint64_t>(matrix.columns), rows, static_cast<uint64_t>(layers)},
          .pitches = {pitch, layers == 1 ? pitch : rows * pitch},
          .box = {static_cast<uint32_t>(kKBlockBytes / element_bytes), box_rows, 1},
          .swizzle_bytes = kKBlockBytes};
}

}  // namespace tenon::gemm
