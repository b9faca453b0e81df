#include "tests/conformance/case.h"
#include "tests/conformance/matrix/elements.h"
#include "tests/conformance/matrix/variant.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

// Appends `bytes` that hold a row-major matrix, swizzled by the length of its rows.
void AppendTile(std::vector<uint32_t>& image, const ElementType& type,
                const std::vector<float>& matrix, uint32_t columns, uint32_t bytes) {
  const uint32_t swizzle = columns * type.bits / 8;
  const OperandTile tile = {0, 16, 8 * swizzle, swizzle};
  std::vector<int32_t> values(8 * bytes / type.bits);
  for (uint32_t i = 0; i < matrix.size(); ++i) {
    values[tile.Index(i / columns, i % columns, type.bits)] = matrix[i];
  }
  for (const uint32_t word : Pack(type, values)) image.push_back(word);
}

void ChainWgmmas(Context& c, const ElementType& type) {
  constexpr uint32_t kTiles = 3;
  const ElementType& bf16 = FindElementType("bf16");
  // No score passes 8, so every type holds them all.
  const auto q =
      Tabulate<float>(64 * 16, [&](size_t i) { return i % 2 == 0 ? 0 : c.Random(-1, 1); });
  std::vector<uint32_t> image;
  AppendTile(image, bf16, q, 16, 2048);
  std::vector<float> expected(64 * 24);
  for (uint32_t tile = 0; tile < kTiles; ++tile) {
    const auto k = c.RandomVector<float>(32 * 16, -1, 1);
    const auto v = c.RandomVector<float>(24 * 32, type.least, type.most);
    AppendTile(image, bf16, k, 16, 1024);
    AppendTile(image, type, v, 32, 3072);
    const std::vector<float> product = Multiply(Multiply(q, k, 16), v, 32);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] += product[i];
  }
  const auto out = c.Output<float>(expected.size());
  // Rounding to nearest undoes this scale, and truncation would not.
  c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 16384}, c.Input(image), out, kTiles,
           1 - 0x1p-14F);
  c.Expect(out, expected, "out", 24);
}

}  // namespace

TENON_CASES(chained_wgmmas) {
  for (const char* type : {"bf16", "f16", "tf32", "e4m3", "e5m2"}) {
    Register({.family = "accumulator",
              .name = Text("chained_wgmmas_", type),
              .run = [type](Context& c) { ChainWgmmas(c, FindElementType(type)); },
              .convention = Text(
                  "(const u32* image, f32* out, u32 tiles, f32 scale). The image is shared memory: "
                  "Q (64 x 16, bf16), then for each tile 4096 bytes with K (32 x 16, bf16) and V "
                  "(24 x 32, ",
                  type,
                  "), each swizzled by its row's length. A warpgroup writes the sum of "
                  "round(scale Q K^T) V^T, with the scores as the second multiply's register A.")});
  }
}

TENON_CASE(fragment, fragment_coordinates,
           "(u32* out, u32 matrix, u32 bits, u32 count). Each thread writes the row and column of "
           "its `count` elements of D (matrix 0), A (1) or B (2).") {
  // The generated cases check the manifest's formulas against the instructions.
  for (const Variant& variant : Variants()) {
    if (variant.check != CheckWgmma && variant.check != CheckMma) continue;
    const uint32_t threads = variant.check == CheckWgmma ? 128 : 32;
    for (uint32_t matrix = 0; matrix < 3; ++matrix) {
      const MatrixOperand& operand = variant.operands[matrix];
      if (operand.row == nullptr) continue;
      c.Note("matrix ", matrix, " of ", variant.name);
      const uint32_t count = operand.rows * operand.columns / threads;
      const auto out = c.Output<uint32_t>(2 * threads * count);
      c.Launch(
          {.grid = {1}, .block = {threads}}, out, matrix,
          std::strstr(variant.name, "mxf4") != nullptr ? 4 : FindElementType(operand.element).bits,
          count);
      const auto coordinate = [&](uint32_t i) {
        return (i % 2 == 0 ? operand.row : operand.column)(i / 2 / count, i / 2 % count);
      };
      c.Expect(out, Tabulate<uint32_t>(out.size(), coordinate), "out", 2 * count);
    }
  }
}

TENON_CASE(matrix_move, movmatrix,
           "(u32* pairs). One warp transposes a row-major 8 x 8 matrix of u16 in place.") {
  const auto matrix = c.RandomVector<uint16_t>(64, 0, UINT16_MAX);
  const auto pairs = c.Input(matrix);
  c.Launch({.grid = {1}, .block = {32}}, pairs);
  c.Expect(pairs, Tabulate<uint16_t>(64, [&](size_t i) { return matrix[i % 8 * 8 + i / 8]; }),
           "the matrix", 8);
}

}  // namespace tenon::conform
