#include "tests/conformance/card.h"
#include "tests/conformance/frontend_gemm/maps.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {

TENON_CASE(
    wgmma, frontend_gemm,
    "(const tensor_map* a, const tensor_map* b, const tensor_map* c, u32 k). C = A B^T, all "
    "row-major bf16. The maps are in global memory, with the 128-byte swizzle and boxes of "
    "64 columns by 128, 256 and 64 rows. Block (x, y), of 384 threads and 194 KiB of dynamic "
    "shared memory, writes rows 128 x on and columns 256 y on.") {
  RequireTarget(c, "sm_90a");
  for (const auto [m, n, k] : {tenon_dim3{128, 256, 64}, tenon_dim3{200, 264, 584}}) {
    c.Note("m = ", m, ", n = ", n, ", k = ", k);
    const auto a = c.RandomVector<float>(m * k, -4, 4);
    const auto b = c.RandomVector<float>(n * k, -4, 4);
    const auto out = c.Output<uint16_t>(m * n);
    const auto maps =
        c.Input(frontends::GemmMaps(c.device(), c.Input(Narrow(a, ToBf16)).data(),
                                    c.Input(Narrow(b, ToBf16)).data(), out.data(), m, n, k));
    c.Launch(frontends::GemmLaunch(m, n), maps.data(), maps.data() + 1, maps.data() + 2, k);
    c.Expect(out, Narrow(Multiply(a, b, k), ToBf16), "c", n);
  }
}

}  // namespace tenon::conform
