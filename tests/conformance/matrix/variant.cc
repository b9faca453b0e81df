#include "tests/conformance/matrix/variant.h"

#include <algorithm>

#include "tests/conformance/matrix/elements.h"
#include "tests/conformance/matrix/launch.h"

namespace tenon::conform {
namespace {

using Values = std::vector<int32_t>;  // a matrix is row-major
using Words = std::vector<uint32_t>;

constexpr uint32_t kTransposeA = 1, kTransposeB = 2, kNegate = 4, kSaturate = 8;
constexpr void* kUnused = nullptr;

Values RandomOperand(Context& c, const MatrixOperand& operand, size_t count = 0) {
  const ElementType& type = FindElementType(operand.element);
  return c.RandomVector<int32_t>(count != 0 ? count : operand.rows * operand.columns, type.least,
                                 type.most);
}

// Two integers in three are so near a limit that wrapping and clamping differ.
Values RandomAccumulator(Context& c, const MatrixOperand& d) {
  const bool integer = FindElementType(d.element).exponent_bits == 0;
  return Tabulate<int32_t>(d.rows * d.columns, [&](size_t i) {
    if (!integer || i % 3 == 0) return c.Random(-100, 100);
    return i % 3 == 1 ? INT32_MAX - c.Random(0, 100) : INT32_MIN + c.Random(0, 100);
  });
}

void Append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words Fragments(const MatrixOperand& operand, const Values& matrix, uint32_t threads) {
  const uint32_t count = matrix.size() / threads;
  return Pack(FindElementType(operand.element), Tabulate<int32_t>(matrix.size(), [&](uint32_t i) {
                return matrix.at(operand.row(i / count, i % count) * operand.columns +
                                 operand.column(i / count, i % count));
              }));
}

void AddProduct(Values& d, const Values& a, const Values& b, uint32_t depth, uint32_t options,
                bool differences = false) {
  const size_t columns = b.size() / depth;
  for (size_t i = 0; i < d.size(); ++i) {
    int64_t product = 0;
    for (size_t k = 0; k < depth; ++k) {
      const int32_t x = a[i / columns * depth + k];
      const int32_t y = b[k * columns + i % columns];
      product += differences ? x ^ y : x * y;
    }
    const int64_t sum = d[i] + ((options & kNegate) != 0 ? -product : product);
    d[i] = (options & kSaturate) != 0 ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }
}

// Each step reads the same random image in another place. Offsets have gaps wherever they may.
OperandTile ChooseTile(uint32_t first, uint32_t step, uint32_t swizzle, bool mn_major) {
  const uint32_t start = first + 1024 * step;
  if (swizzle == 0) return {start + 16 * step, 128, 384, 0, mn_major};
  if (mn_major) return {start, 24 * swizzle, 8 * swizzle, swizzle, true};
  return {start + 32 * (step + 1) % swizzle, 16, 8 * swizzle, swizzle};
}

// Where the stacked matrices of ldmatrix or stmatrix lie among 32 marked rows.
Words ScatteredRows(const Values& matrix) {
  Values rows(kScatteredBytes / 2, Marker<uint16_t>());
  for (size_t i = 0; i < matrix.size(); ++i) rows[ScatteredRow(i / 8) * 8 + i % 8] = matrix[i];
  return Pack(FindElementType("b16"), rows);
}

void CheckMove(Context& c, const Words& from, const Words& to) {
  const auto out = c.Output<uint32_t>(to.size());
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 1024}, out, c.Input(from), kUnused,
           kUnused);
  c.Expect(out, to);
}

}  // namespace

void CheckWgmma(Context& c, const Variant& variant) {
  constexpr uint32_t kSwizzles[kWgmmaBlocks] = {0, 32, 64, 128};
  const auto& [d, a, b] = variant.operands;
  const uint32_t bits = FindElementType(a.element).bits;
  const uint32_t depth = a.columns;
  const Values a_image = RandomOperand(c, a, 8 * kImageABytes / bits);
  const Values b_image = RandomOperand(c, b, 8 * kImageBBytes / bits);
  const Values a_registers = RandomOperand(c, a);

  Words before;
  Words after;
  std::vector<uint64_t> descriptors;
  for (uint32_t block = 0; block < kWgmmaBlocks; ++block) {
    Values sums = RandomAccumulator(c, d);
    Append(before, Fragments(d, sums, 128));
    if (block == 0) std::ranges::fill(sums, 0);
    for (uint32_t step = 0; step < variant.option_count; ++step) {
      const uint32_t options = variant.options[step];
      const OperandTile a_tile = ChooseTile(0, step, kSwizzles[(block + step) % kWgmmaBlocks],
                                            (options & kTransposeA) != 0);
      const OperandTile b_tile =
          ChooseTile(kImageABytes, step, kSwizzles[block], (options & kTransposeB) != 0);
      descriptors.insert(descriptors.end(), {a_tile.Descriptor(), b_tile.Descriptor()});
      const auto a_element = [&](uint32_t i) {
        return a.row != nullptr ? a_registers[i]
                                : a_image.at(a_tile.Index(i / depth, i % depth, bits));
      };
      const auto b_element = [&](uint32_t i) {
        return b_image.at(b_tile.Index(i % b.columns, i / b.columns, bits) - a_image.size());
      };
      AddProduct(sums, Tabulate<int32_t>(a.rows * depth, a_element),
                 Tabulate<int32_t>(depth * b.columns, b_element), depth, options);
    }
    Append(after, Fragments(d, sums, 128));
  }

  Words image = Pack(FindElementType(a.element), a_image);
  Append(image, Pack(FindElementType(b.element), b_image));
  const auto sums = c.Input(before);
  c.Launch(
      {.grid = {kWgmmaBlocks}, .block = {128}, .shared_bytes = kImageABytes + kImageBBytes + 1024},
      sums, c.Input(a.row != nullptr ? Fragments(a, a_registers, 128) : Words(4 * 128)),
      c.Input(image), c.Input(descriptors));
  c.Expect(sums, after, "D's registers, by thread", after.size() / kWgmmaBlocks / 128);
}

void CheckMma(Context& c, const Variant& variant) {
  const auto& [d, a, b] = variant.operands;
  const std::string_view name = variant.name;
  const Values a_values = RandomOperand(c, a);
  const Values b_values = RandomOperand(c, b);
  Values sums = RandomAccumulator(c, d);
  const auto out = c.Input(Fragments(d, sums, 32));
  c.Launch({.grid = {1}, .block = {32}}, out, c.Input(Fragments(a, a_values, 32)),
           c.Input(Fragments(b, b_values, 32)), kUnused);
  AddProduct(sums, a_values, b_values, a.columns, name.ends_with("satfinite") ? kSaturate : 0,
             name.ends_with("xor_popc"));
  c.Expect(out, Fragments(d, sums, 32), "D's registers, by thread", out.size() / 32);
}

void CheckLdmatrix(Context& c, const Variant& variant) {
  const Values matrix = RandomOperand(c, variant.operands[0]);
  CheckMove(c, ScatteredRows(matrix), Fragments(variant.operands[0], matrix, 32));
}

void CheckStmatrix(Context& c, const Variant& variant) {
  const Values matrix = RandomOperand(c, variant.operands[0]);
  CheckMove(c, Fragments(variant.operands[0], matrix, 32), ScatteredRows(matrix));
}

TENON_CASES(matrix_variants) {
  for (const Variant& variant : Variants()) {
    Register({.family = variant.family,
              .name = variant.name,
              .run = [&variant](Context& c) { variant.check(c, variant); },
              .convention = "Generated; tests/conformance/matrix/kernels.h has the kernel."});
  }
}

}  // namespace tenon::conform
