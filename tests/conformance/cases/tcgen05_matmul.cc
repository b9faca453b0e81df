#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {

TENON_CASE(tcgen05, tcgen05_matmul,
           "(tensor_map a, tensor_map b, f32* c, i32 m, i32 n, i32 k). C = A B^T, all row-major. "
           "The maps are of bf16, with the 128-byte swizzle and boxes of 64 columns by 128 rows. "
           "Block (x, y), of 128 threads and 98 KiB of dynamic shared memory, writes rows 128 x on "
           "and columns 128 y on.",
           .target = "sm_100a") {
  for (const auto [m, n, k] : {tenon_dim3{128, 128, 64}, tenon_dim3{300, 200, 328}}) {
    c.Note("m = ", m, ", n = ", n, ", k = ", k);
    const auto a = c.RandomVector<float>(m * k, -4, 4);
    const auto b = c.RandomVector<float>(n * k, -4, 4);
    const auto map_of = [&](const std::vector<float>& values) {
      return c.Map({.element = TENON_ELEMENT_BF16,
                    .rank = 2,
                    .base = c.Input(Narrow(values, ToBf16)).data(),
                    .sizes = {k, values.size() / k},
                    .pitches = {2 * k},
                    .box = {64, 128},
                    .swizzle_bytes = 128});
    };
    const auto out = c.Output<float>(m * n);
    c.Launch(
        {.grid = {(m + 127) / 128, (n + 127) / 128}, .block = {128}, .shared_bytes = 98 * 1024},
        map_of(a), map_of(b), out, m, n, k);
    c.Expect(out, Multiply(a, b, k), "c", n);
  }
}

}  // namespace tenon::conform
