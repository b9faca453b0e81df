#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

TENON_CASE(accumulator, accumulator_to_tma,
           "accumulator_to_tma(tenon_tensor_map out): 128 threads store a 64 x 64 accumulator of "
           "3 row + column as bf16 with the 128-byte swizzle. After a barrier, and no further "
           "fence, one of them stores the tile through `out`.") {
  const Buffer<uint16_t> out = c.Output<uint16_t>(64 * 64);
  c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 9216},
           c.Map({TENON_ELEMENT_BF16, 2, out.data(), {64, 64}, {128}, {64, 64}, 128}));
  const auto value = [](size_t i) {
    const size_t row = i / 64;
    return ToBf16(3 * row + i % 64);
  };
  c.Expect(out, Tabulate<uint16_t>(out.size(), value), "out", 64);
}

}  // namespace
}  // namespace tenon::conform
