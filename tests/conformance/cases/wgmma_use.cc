#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using Matrix = std::vector<float>;

// Rows of 16 elements as 8 x 8 matrices, the two halves of eight rows after each other.
std::vector<uint16_t> PlainTile(const Matrix& rows, uint16_t (*round)(float)) {
  return Tabulate<uint16_t>(rows.size(), [&](size_t i) {
    return round(rows[(i / 128 * 8 + i / 8 % 8) * 16 + i / 64 % 2 * 8 + i % 8]);
  });
}

// The index of a 16-bit element in a row of boxes, each 64 rows of `span` bytes, from byte
// `offset`.
size_t BoxIndex(uint32_t offset, uint32_t row, uint32_t column, uint32_t span) {
  return Swizzle(offset + (2 * column / span * 64 + row) * span + 2 * column % span, span) / 2;
}

// One A, and two matrices B of 8 rows that take turns.
struct TwoProducts {
  explicit TwoProducts(Context& c)
      : a(c.RandomVector<float>(64 * 16, -8, 8)), b(c.RandomVector<float>(16 * 16, -8, 8)) {}

  // `count` products of 64 x 8.
  Matrix Expected(size_t count) const {
    const Matrix both = Multiply(a, b, 16);
    return Tabulate<float>(
        512 * count, [&](size_t i) { return both[i % 512 / 8 * 16 + i / 512 % 2 * 8 + i % 8]; });
  }

  Matrix a;
  Matrix b;
};

void FenceBeforeWgmma(Context& c, uint32_t protect) {
  const TwoProducts in(c);
  for (const uint32_t trips : {0, c.simulated() ? 100 : 10'000}) {
    c.Note(trips, " trips");
    const auto out = c.Output<float>(512 * (trips + 1));
    c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 4096}, c.Input(PlainTile(in.a, ToBf16)),
             c.Input(PlainTile(in.b, ToBf16)), out, trips, protect);
    c.Expect(out, in.Expected(trips + 1), "out", 512);
  }
}

void SlowWarpgroup(Context& c, uint32_t protect) {
  const TwoProducts in(c);
  const tenon_tensor_map b = c.Map({.element = TENON_ELEMENT_BF16,
                                    .rank = 1,
                                    .base = c.Input(PlainTile(in.b, ToBf16)).data(),
                                    .sizes = {256},
                                    .box = {128}});
  for (const uint32_t slow : {0, 1}) {
    c.Note("warpgroup ", slow, " slow");
    const auto out = c.Output<float>(4 * 512);
    c.Launch({.grid = {1}, .block = {288}, .shared_bytes = 4096}, b,
             c.Input(PlainTile(in.a, ToBf16)), out, slow, protect);
    c.Expect(out, in.Expected(4), "out", 512);
  }
}

}  // namespace

TENON_CASE(wgmma, wgmma_major_descriptors,
           "(const u16* image, f32* out, u32 swizzle, u32 steps, u32 offset). The image is 17408 "
           "bytes of shared "
           "memory: a K-major bf16 A at `offset`, and 8192 bytes on an N-major B in boxes of 64 "
           "rows. One warpgroup writes the "
           "64 x 64 product over 16 steps elements of K.") {
  for (uint32_t round = 0; round < 24; ++round) {
    const uint32_t span = 32 << round / 8, offset = round % 8 * 128;
    c.Note("swizzle ", span, " at offset ", offset);
    const uint32_t k = span / 2;
    const auto a = c.RandomVector<float>(64 * k, -8, 8);
    const auto b = c.RandomVector<float>(64 * k, -8, 8);
    std::vector image(8704, Marker<uint16_t>());
    for (uint32_t i = 0; i < 64 * k; ++i) {
      image[BoxIndex(offset, i / k, i % k, span)] = ToBf16(a[i]);
      image[4096 + BoxIndex(offset, i % k, i / k, span)] = ToBf16(b[i]);
    }
    const auto out = c.Output<float>(64 * 64);
    c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 18432}, c.Input(image), out, span,
             k / 16, offset);
    c.Expect(out, Multiply(a, b, k), "out", 64);
  }
}

TENON_CASE(
    wgmma, wgmma_registers_in_flight,
    "(const u32* a, const u16* b, f32* out, u32 steps). On each step a warpgroup loads the next "
    "row-major 64 x 16 f16 A into the same registers, and multiplies it by a 24 x 16 B with no "
    "swizzle, once adding to an f32 D and once into an f16 P. Straight after the wait, D = 2 D + "
    "P. D goes to `out`.") {
  constexpr uint32_t kSteps = 9;
  const auto a = c.RandomVector<float>(kSteps * 64 * 16, -4, 4);
  const auto b = c.RandomVector<float>(24 * 16, -4, 4);
  const Matrix products = Multiply(a, b, 16);
  Matrix expected(64 * 24);
  for (size_t i = 0; i < products.size(); ++i) {
    float& sum = expected[i % expected.size()];
    sum = 2 * sum + 3 * products[i];
  }
  const auto out = c.Output<float>(expected.size());
  c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 2048}, c.Input(Narrow(a, ToF16)),
           c.Input(PlainTile(b, ToF16)), out, kSteps);
  c.Expect(out, expected, "out", 24);
}

TENON_CASE(accumulator, store_accumulator,
           "(const f32* in, u16* out, u32 columns, u32 swizzle, u32 bf16, u32 offset). The second "
           "of two warpgroups "
           "loads a row-major 64 x columns matrix (8, 40 or 128) as an accumulator, and stores it "
           "at `offset` in "
           "17408 marked bytes of shared memory, which go to `out`.") {
  for (const uint32_t columns : {8, 40, 128}) {
    for (const uint32_t span : {0, 32, 64, 128}) {
      for (uint32_t offset = 0; offset < 1024; offset += 128) {
        const uint32_t bf16 = (offset / 128 + columns / 8) % 2;
        c.Note(columns, " columns, swizzle ", span, " at offset ", offset, ", bf16 ", bf16);
        const auto in = c.RandomVector<float>(64 * columns, -30000, 30000);
        std::vector expected(8704, Marker<uint16_t>());
        for (uint32_t i = 0; i < in.size(); ++i) {
          expected[span == 0 ? offset / 2 + i : BoxIndex(offset, i / columns, i % columns, span)] =
              (bf16 ? ToBf16 : ToF16)(in[i]);
        }
        const auto out = c.Output<uint16_t>(expected.size());
        c.Launch({.grid = {1}, .block = {256}, .shared_bytes = 18432}, c.Input(in), out, columns,
                 span, bf16, offset);
        c.Expect(out, expected, "shared memory");
      }
    }
  }
}

TENON_CASES(wgmma_twins) {
  RegisterWithTwin(
      {.family = "fence",
       .name = "fence_before_wgmma",
       .convention = "(const u16* a, const u32* b, f32* out, u32 trips, u32 protect). For t from 0 "
                     "to trips, a "
                     "warpgroup writes tile t % 2 of `b` (8 x 16, bf16) to one shared buffer, and "
                     "appends the "
                     "64 x 8 product to `out`. With protect 0 there is no proxy fence.",
       .must_fail = "missing proxy fence"},
      kSimOnly, FenceBeforeWgmma);
  RegisterWithTwin({.family = "wgmma",
                    .name = "slow_warpgroup",
                    .convention = "(tensor_map b by value, const u16* a, f32* out, u32 slow, u32 "
                                  "protect). A ninth warp loads "
                                  "two 8 x 16 tiles of B through one buffer, the second as early "
                                  "as it may. Two warpgroups each "
                                  "write both 64 x 8 products, `slow` after a sleep. With protect "
                                  "0 only the other one releases.",
                    .must_fail = "buffer in use|differs"},
                   kBoth, SlowWarpgroup);
}

}  // namespace tenon::conform
