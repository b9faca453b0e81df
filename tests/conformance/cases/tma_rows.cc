#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

void GatherAndScatter(Context& c, uint32_t swizzle, uint32_t multicast, uint32_t box_rows) {
  constexpr int32_t kRows = 20, kColumns = 40, kFirst = 12;
  c.Note("swizzle ", swizzle, ", multicast ", multicast);
  const auto source = c.RandomVector<uint32_t>(kRows * kColumns, 1, UINT32_MAX);
  const auto destination = c.Output<uint32_t>(source.size());
  const auto map = [&](const Buffer<uint32_t>& matrix) {
    return c.DeviceMap({.element = TENON_ELEMENT_U32,
                        .rank = 2,
                        .base = matrix.data(),
                        .sizes = {kColumns, kRows},
                        .pitches = {4 * kColumns},
                        .box = {32, box_rows},
                        .swizzle_bytes = swizzle});
  };
  const std::vector<int32_t> rows = {7,          19, -1, 7,  20, 0, 3,  12,
                                     /* to */ 4, 9,  0,  25, 19, 2, 11, 6};
  const auto tiles = c.Output<uint32_t>(2 * 256);
  c.Launch({.grid = {2}, .block = {32}, .cluster = {2}, .shared_bytes = 4096}, map(c.Input(source)),
           map(destination), c.Input(rows), kFirst, multicast, tiles);

  std::vector<uint32_t> shared(2 * 256), stored(source.size(), Marker<uint32_t>());
  for (uint32_t i = 0; i < 256; ++i) {
    const int32_t from = rows[i / 32], to = rows[8 + i / 32], column = kFirst + i % 32;
    const uint32_t value =
        from >= 0 && from < kRows && column < kColumns ? source[from * kColumns + column] : 0;
    const uint32_t word = Swizzle(4 * i, swizzle) / 4;
    shared[word] = shared[256 + word] = value;
    if (to < kRows && column < kColumns) stored[to * kColumns + column] = value;
  }
  c.Expect(tiles, shared, "the tiles", 32);
  c.Expect(destination, stored, "the destination", kColumns);
}

}  // namespace

TENON_CASE(tma_rows, gather4_scatter4,
           "(const tensor_map* source, const tensor_map* destination, const i32* rows, i32 column, "
           "u32 multicast, u32* tiles). Both blocks of a cluster "
           "gather rows[0..7] and write out their tile. Rank 1 scatters it to rows[8..15].",
           .target = "sm_100a") {
  for (const uint32_t swizzle : {0, 128}) {
    for (const uint32_t multicast : {0, 1}) GatherAndScatter(c, swizzle, multicast, 1);
  }
}

TENON_CASE(tma_rows, gather4_with_a_box_of_four, "The map's box is four rows high.",
           .kernel = "gather4_scatter4", .backends = kSimOnly, .target = "sm_100a",
           .must_fail = "one row high") {
  GatherAndScatter(c, 0, 0, 4);
}

}  // namespace tenon::conform
