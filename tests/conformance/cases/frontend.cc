// Cases that any language can express: only pointers and integers, and 128 threads.
#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {

TENON_CASE(cluster, ranks_and_barriers,
           "(u32* slots, u32 cluster_size). 8 blocks of 128 threads, in clusters of cluster_size. "
           "Thread t of block b, of rank r, writes 1000 r + t to slots[128 b + t]; calls "
           "cluster_sync; reads thread t's slot of the block of rank (r + 1) % cluster_size; calls "
           "cluster_arrive and cluster_wait; and writes what it read to its own slot.") {
  for (const uint32_t size : {1, 2, 4, 8}) {
    c.Note("clusters of ", size);
    const auto slots = c.Output<uint32_t>(8 * 128);
    c.Launch({.grid = {8}, .block = {128}, .cluster = {size}, .shared_bytes = 4096}, slots, size);
    c.Expect(slots,
             Tabulate<uint32_t>(8 * 128,
                                [&](size_t i) { return (i / 128 + 1) % size * 1000 + i % 128; }),
             "slots", 128);
  }
}

TENON_CASE(
    tma, tma_multicast_load,
    "(const tensor_map* map, u32* out). 8 blocks of 128 threads, in clusters of 2, with 4096 "
    "bytes of dynamic shared memory. The map is in global memory; its box is 32 u32 columns by "
    "4 rows (512 bytes), with no swizzle. Rank 0 multicasts the box at column 0, row 4 (b / 2) "
    "to both blocks. Thread t of block b writes word t of the box to out[128 b + t].") {
  const auto matrix = c.RandomVector<uint32_t>(16 * 48, 0, UINT32_MAX);
  const auto map = c.DeviceMap({.element = TENON_ELEMENT_U32,
                                .rank = 2,
                                .base = c.Input(matrix).data(),
                                .sizes = {48, 16},
                                .pitches = {48 * 4},
                                .box = {32, 4}});
  const auto out = c.Output<uint32_t>(8 * 128);
  c.Launch({.grid = {8}, .block = {128}, .cluster = {2}, .shared_bytes = 4096}, map, out);
  c.Expect(
      out,
      Tabulate<uint32_t>(
          8 * 128, [&](size_t i) { return matrix[(i / 256 * 4 + i % 128 / 32) * 48 + i % 32]; }),
      "out", 128);
}

TENON_CASE(
    wgmma, wgmma_gemm_tile,
    "(const tensor_map* a, const tensor_map* b, f32* c, u32 n, u32 k). C = A B^T, with A (m x k) "
    "and B (n x k) in bf16, all row-major, and each size a multiple of 64. The maps are in "
    "global memory, with 64 x 64 boxes and the 128-byte swizzle. Block (x, y), of 128 threads "
    "and 65536 bytes of dynamic shared memory, writes rows 64 y on and columns 64 x on.") {
  for (const auto [m, n, k] : {tenon_dim3{64, 128, 64}, tenon_dim3{256, 256, 256}}) {
    c.Note("m = ", m, ", n = ", n, ", k = ", k);
    const auto map = [&](const std::vector<float>& matrix) {
      return c.DeviceMap({.element = TENON_ELEMENT_BF16,
                          .rank = 2,
                          .base = c.Input(Narrow(matrix, ToBf16)).data(),
                          .sizes = {k, matrix.size() / k},
                          .pitches = {2 * k},
                          .box = {64, 64},
                          .swizzle_bytes = 128});
    };
    const auto a = c.RandomVector<float>(m * k, -8, 8);
    const auto b = c.RandomVector<float>(n * k, -8, 8);
    const auto out = c.Output<float>(m * n);
    c.Launch({.grid = {n / 64, m / 64}, .block = {128}, .shared_bytes = 65536}, map(a), map(b), out,
             n, k);
    c.Expect(out, Multiply(a, b, k), "c", n);
  }
}

}  // namespace tenon::conform
