// What a tensor map's rarer options do to a load. PTX says little of them, so a GPU is the judge.
#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

constexpr const char* kConvention =
    "show_box(tenon_tensor_map map, i32 x, i32 y, u32 bytes, u32* out): 32 threads fill 2048 "
    "shared "
    "bytes, aligned to 1024, with the marker, load the 2-D box of `bytes` at (x, y) over them, and "
    "copy all 2048 to `out`.";
constexpr uint32_t kSide = 32;
constexpr uint32_t kShownWords = 512;

std::vector<uint32_t> Numbered() {
  return Tabulate<uint32_t>(kSide * kSide, [](size_t i) { return i; });
}

tenon_tensor_map_desc Square(Context& c, tenon_element element, const std::vector<uint32_t>& words,
                             uint32_t columns, uint32_t rows) {
  return {element, 2, c.Input(words).data(), {kSide, kSide}, {4 * kSide}, {columns, rows}};
}

// `expected` is padded with the marker.
void ExpectBox(Context& c, const tenon_tensor_map_desc& desc, int32_t x, int32_t y, uint32_t bytes,
               std::vector<uint32_t> expected) {
  const Buffer<uint32_t> out = c.Output<uint32_t>(kShownWords);
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 4096}, c.Map(desc), x, y, bytes, out);
  expected.resize(kShownWords, Marker<uint32_t>());
  c.Expect(out, expected);
}

TENON_CASE(tma, row_narrower_than_swizzle, kConvention, .kernel = "show_box") {
  for (const auto& [columns, swizzle] : {std::pair{4U, 32U}, {8, 64}, {16, 128}, {24, 128}}) {
    c.Note(columns, " columns under a swizzle of ", swizzle);
    tenon_tensor_map_desc desc = Square(c, TENON_ELEMENT_U32, Numbered(), columns, 16);
    desc.swizzle_bytes = swizzle;
    // Each row takes the swizzle's whole span.
    std::vector<uint32_t> expected(kShownWords, Marker<uint32_t>());
    for (uint32_t i = 0; i < 16 * columns; ++i) {
      const uint32_t offset = i / columns * swizzle + i % columns * 4;
      expected[Swizzle(offset, swizzle) / 4] = i / columns * kSide + i % columns;
    }
    ExpectBox(c, desc, 0, 0, 64 * columns, expected);
  }
}

TENON_CASE(tma, element_stride, kConvention, .kernel = "show_box") {
  tenon_tensor_map_desc desc = Square(c, TENON_ELEMENT_U32, Numbered(), 4, 7);
  desc.element_strides[1] = 3;
  ExpectBox(c, desc, 0, 1, 48,
            Tabulate<uint32_t>(12, [](size_t i) { return (1 + i / 4 * 3) * kSide + i % 4; }));
}

TENON_CASE(tma, nan_fill, kConvention, .kernel = "show_box") {
  tenon_tensor_map_desc desc = Square(c, TENON_ELEMENT_F32, Numbered(), 8, 2);
  desc.nan_fill = 1;
  ExpectBox(c, desc, -4, -1, 64,
            Tabulate<uint32_t>(16, [](size_t i) { return i < 12 ? 0x7ff77ff7 : i - 12; }));
}

TENON_CASE(tma, tf32_rounding, kConvention, .kernel = "show_box") {
  std::vector<uint32_t> words = {0x3f800fff, 0x3f801000, 0x3f801001, 0x3f803000,
                                 0xbf801000, 0x00003000, 0x7f7fffff, 0x7f800000};
  words.resize(kSide * kSide);
  ExpectBox(c, Square(c, TENON_ELEMENT_TF32, words, 8, 1), 0, 0, 32,
            {0x3f800000, 0x3f800000, 0x3f802000, 0x3f804000, 0xbf800000, 0x00004000, 0x7f800000,
             0x7f800000});
}

}  // namespace
}  // namespace tenon::conform
