#include "tests/conformance/matrix/variant.h"

#include <algorithm>
#include <array>

#include "tests/conformance/card.h"
#include "tests/conformance/matrix/elements.h"
#include "tests/conformance/matrix/launch.h"
#include "tests/conformance/matrix/sparsity.h"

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
OperandTile ChooseTile(uint32_t first, uint32_t step, uint32_t swizzle, bool mn_major,
                       uint32_t depth_bytes = 32) {
  const uint32_t start = first + 1024 * step;
  if (swizzle == 0) return {start + 16 * step, 128, 384, 0, mn_major};
  if (mn_major) return {start, 24 * swizzle, 8 * swizzle, swizzle, true};
  const uint32_t row_bytes = std::max(swizzle, depth_bytes);
  return {start + depth_bytes * (step + 1) % row_bytes, 16, 8 * row_bytes, row_bytes};
}

// Where the stacked matrices of ldmatrix or stmatrix lie among 32 marked rows.
Words ScatteredRows(const MatrixOperand& operand, const Values& matrix, uint32_t width = 8) {
  const Words words = Pack(FindElementType(operand.element), matrix);
  const std::vector<uint8_t> bytes =
      PackWithPadding({reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size()}, width, 0);
  Words rows(kScatteredBytes / 4, Marker<uint32_t>());
  for (size_t row = 0; row < bytes.size() / 16; ++row) {
    std::memcpy(&rows[4 * ScatteredRow(row)], &bytes[16 * row], 16);
  }
  return rows;
}

Values Transposed(const Values& matrix, size_t columns) {
  const size_t rows = matrix.size() / columns;
  return Tabulate<int32_t>(matrix.size(),
                           [&](size_t i) { return matrix[i % rows * columns + i / rows]; });
}

// Scales both matrices. A pair of each quad has the factors of its two rows of A, and one thread
// has those of its column of B.
void AddScales(Context& c, std::string_view name, Values& a, Values& b,
               std::vector<MmaExtras>& extras) {
  const uint32_t count = name.find("block16") != name.npos ? 4
                         : name.find("mxf4") != name.npos  ? 2
                                                           : 1;
  const bool powers = name.ends_with("ue8m0");
  b = Transposed(b, 8);
  const Scales a_scales(c, a, 16, count, powers), b_scales(c, b, 8, count, powers);
  b = Transposed(b, b.size() / 8);
  const uint32_t byte_a = count * c.Random(0, 4 / count - 1), thread_a = c.Random(0, 1);
  const uint32_t byte_b = count * c.Random(0, 4 / count - 1), thread_b = c.Random(0, 3);
  for (uint32_t lane = 0; lane < 32; ++lane) {
    MmaExtras& x = extras[lane];
    x = {{}, 0x50505050, byte_a, thread_a, 0x50505050, byte_b, thread_b};
    for (uint32_t i = 0; i < count; ++i) {
      if (lane % 4 / 2 == thread_a) {
        SetField(x.scale_a, 8 * (byte_a + i), 8, a_scales.Code(lane / 4 + lane % 2 * 8, i));
      }
      if (lane % 4 == thread_b) {
        SetField(x.scale_b, 8 * (byte_b + i), 8, b_scales.Code(lane / 4, i));
      }
    }
  }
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
  Words registers = a.row != nullptr ? Fragments(a, a_registers, 128) : Words(4 * 128);
  registers.resize(2 * 4 * 128);
  std::vector<Sparsity> sparsities;
  for (uint32_t selector = 0; selector < variant.selectors; ++selector) {
    const Words metadata = sparsities.emplace_back(c, a.rows, b.rows, bits).Registers(c, selector);
    for (uint32_t i = 0; i < 128; ++i) registers[4 * (128 + i) + selector] = metadata[i];
  }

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
      const OperandTile b_tile = ChooseTile(kImageABytes, step, kSwizzles[block],
                                            (options & kTransposeB) != 0, b.rows * bits / 8);
      descriptors.insert(descriptors.end(), {a_tile.Descriptor(), b_tile.Descriptor()});
      const auto a_element = [&](uint32_t i) {
        return a.row != nullptr ? a_registers[i]
                                : a_image.at(a_tile.Index(i / depth, i % depth, bits));
      };
      const auto b_element = [&](uint32_t i) {
        return b_image.at(b_tile.Index(i % b.columns, i / b.columns, bits) - a_image.size());
      };
      Values a_values = Tabulate<int32_t>(a.rows * depth, a_element);
      if (!sparsities.empty()) a_values = sparsities[step % sparsities.size()].Expand(a_values);
      AddProduct(sums, a_values, Tabulate<int32_t>(b.rows * b.columns, b_element), b.rows, options);
    }
    Append(after, Fragments(d, sums, 128));
  }

  Words image = Pack(FindElementType(a.element), a_image);
  Append(image, Pack(FindElementType(b.element), b_image));
  const auto sums = c.Input(before);
  c.Launch(
      {.grid = {kWgmmaBlocks}, .block = {128}, .shared_bytes = kImageABytes + kImageBBytes + 1024},
      sums, c.Input(registers), c.Input(image), c.Input(descriptors));
  c.Expect(sums, after, "D's registers, by thread", after.size() / kWgmmaBlocks / 128);
}

void CheckMma(Context& c, const Variant& variant) {
  auto [d, a, b] = std::to_array(variant.operands);
  const std::string_view name = variant.name;
  if (name.find("mxf4") != name.npos) a.element = b.element = "packed_e2m1";
  Values a_values = RandomOperand(c, a);
  Values b_values = RandomOperand(c, b);
  Values sums = RandomAccumulator(c, d);
  const auto out = c.Input(Fragments(d, sums, 32));
  const auto a_registers = c.Input(Fragments(a, a_values, 32));
  const auto b_registers = c.Input(Fragments(b, b_values, 32));

  std::vector<MmaExtras> extras(32);
  if (name.find("_block") != name.npos) AddScales(c, name, a_values, b_values, extras);
  const auto add = [&](const Values& dense) {
    AddProduct(sums, dense, b_values, b.rows, name.ends_with("satfinite") ? kSaturate : 0,
               name.ends_with("xor_popc"));
  };
  if (variant.selectors == 0) add(a_values);
  for (uint32_t selector = 0; selector < variant.selectors; ++selector) {
    const Sparsity sparsity(c, a.rows, b.rows, FindElementType(a.element).bits);
    const Words metadata = sparsity.Registers(c, selector);
    for (uint32_t lane = 0; lane < 32; ++lane) extras[lane].metadata[selector] = metadata[lane];
    add(sparsity.Expand(a_values));
  }
  c.Launch({.grid = {1}, .block = {32}}, out, a_registers, b_registers, c.Input(extras));
  c.Expect(out, Fragments(d, sums, 32), "D's registers, by thread", out.size() / 32);
}

void CheckLdmatrix(Context& c, const Variant& variant) {
  const MatrixOperand& operand = variant.operands[0];
  const std::string_view name = variant.name;
  const uint32_t width = name.ends_with("p64") ? 4 : name.ends_with("p32") ? 6 : 8;
  Values matrix = RandomOperand(c, operand);
  for (int32_t& value : matrix) value >>= 8 - width;
  CheckMove(c, ScatteredRows(operand, matrix, width), Fragments(operand, matrix, 32));
}

void CheckStmatrix(Context& c, const Variant& variant) {
  const MatrixOperand& operand = variant.operands[0];
  const Values matrix = RandomOperand(c, operand);
  CheckMove(c, Fragments(operand, matrix, 32), ScatteredRows(operand, matrix));
}

TENON_CASES(matrix_variants) {
  for (const Variant& variant : Variants()) {
    Register({.family = variant.family,
              .name = variant.name,
              .run =
                  [&variant](Context& c) {
                    RequireTarget(c, variant.targets);
                    variant.check(c, variant);
                  },
              .convention = "Generated; tests/conformance/matrix/kernels.h has the kernel.",
              .target = std::strstr(variant.targets, "sm_90a") != nullptr ? "" : "sm_120a"});
  }
}

}  // namespace tenon::conform
