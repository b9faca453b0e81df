// The host's side of frontend_gemm, for its conformance case and its benchmark.
#pragma once

#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::frontends {

// The maps of A (m x k), B (n x k) and C (m x n), to be copied to the device.
inline std::vector<tenon_tensor_map> GemmMaps(tenon_device* device, const void* a, const void* b,
                                              const void* c, uint32_t m, uint32_t n, uint32_t k) {
  const auto map = [device](const void* base, uint32_t rows, uint32_t columns, uint32_t box_rows) {
    return host::EncodeTensorMap(device, {.element = TENON_ELEMENT_BF16,
                                          .rank = 2,
                                          .base = base,
                                          .sizes = {columns, rows},
                                          .pitches = {2 * uint64_t{columns}},
                                          .box = {64, box_rows},
                                          .swizzle_bytes = 128});
  };
  return {map(a, m, k, 128), map(b, n, k, 256), map(c, m, n, 64)};
}

inline tenon_launch_config GemmLaunch(uint32_t m, uint32_t n) {
  return {.grid = {(m + 127) / 128, (n + 255) / 256}, .block = {384}, .shared_bytes = 194 * 1024};
}

}  // namespace tenon::frontends
