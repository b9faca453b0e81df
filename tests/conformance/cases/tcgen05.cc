#include "tenon/tcgen05.h"

#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

enum Builder : uint32_t { kShared, kKMajor, kMnMajor, kPlain, kMxf8f6f4, kMxf4, kZeroColumns };

constexpr uint32_t kF16 = TENON_TCGEN05_F16, kBf16 = TENON_TCGEN05_BF16, kTf32 = TENON_TCGEN05_TF32,
                   kF32 = TENON_TCGEN05_F32, kS32 = TENON_TCGEN05_S32, kS8 = TENON_TCGEN05_S8,
                   kU8 = TENON_TCGEN05_U8, kE4m3 = TENON_TCGEN05_E4M3, kE5m2 = TENON_TCGEN05_E5M2,
                   kE2m3 = TENON_TCGEN05_E2M3, kE3m2 = TENON_TCGEN05_E3M2,
                   kE2m1 = TENON_TCGEN05_E2M1, kUe8m0 = TENON_TCGEN05_UE8M0,
                   kUe4m3 = TENON_TCGEN05_UE4M3;

struct Field {
  uint32_t first_bit;
  uint64_t value;
};

struct Example {
  Builder builder;
  uint32_t arguments[7];
  Field fields[10];  // as the tables of the PTX ISA give them
};

// clang-format off
constexpr Example kLegal[] = {
    {kShared, {0x3FFF0, 0x120, 0x340, 0}, {{0, 0x3FFF}, {16, 0x12}, {32, 0x34}, {46, 1}}},
    {kShared, {0x1000400, 16, 512, TENON_TCGEN05_SWIZZLE_128_ATOM_32}, {{0, 0x40}, {16, 1}, {32, 32}, {46, 1}, {61, 1}}},
    {kKMajor, {0x400, 128, 96}, {{0, 0x46}, {16, 1}, {32, 64}, {46, 1}, {61, 2}}},
    {kKMajor, {0x400, 64, 0}, {{0, 0x40}, {16, 1}, {32, 32}, {46, 1}, {61, 4}}},
    {kMnMajor, {0x400, 32, 4096}, {{0, 0x40}, {16, 256}, {32, 16}, {46, 1}, {61, 6}}},
    {kMnMajor, {0x400, 128, 4096}, {{0, 0x40}, {16, 256}, {32, 64}, {46, 1}, {61, 2}}},
    {kMnMajor, {0x400, TENON_TCGEN05_SWIZZLE_128_ATOM_32, 4096}, {{0, 0x40}, {16, 256}, {32, 32}, {46, 1}, {61, 1}}},
    {kPlain, {128, 24, kS32, kS8, kS8, 0}, {{4, 2}, {7, 1}, {10, 1}, {17, 3}, {24, 8}}},
    {kPlain, {128, 48, kS32, kU8, kU8, TENON_TCGEN05_TRANSPOSE_B}, {{4, 2}, {16, 1}, {17, 6}, {24, 8}}},
    {kPlain, {256, 32, kS32, kU8, kU8, 0}, {{4, 2}, {17, 4}, {24, 16}}},
    {kPlain, {128, 24, kF32, kE4m3, kE2m1, TENON_TCGEN05_TRANSPOSE_A}, {{4, 1}, {10, 5}, {15, 1}, {17, 3}, {24, 8}}},
    {kMxf4, {256, 256, kUe8m0, 3, 1, TENON_TCGEN05_K96}, {{4, 1}, {7, 1}, {10, 1}, {17, 32}, {23, 1}, {27, 2}, {29, 3}, {31, 1}}},
    {kPlain, {128, 256, kF32, kBf16, kBf16, 0}, {{4, 1}, {7, 1}, {10, 1}, {17, 32}, {24, 8}}},
    {kPlain, {256, 16, kF16, kF16, kF16, TENON_TCGEN05_TRANSPOSE_A}, {{15, 1}, {17, 2}, {24, 16}}},
    {kPlain, {64, 24, kF32, kTf32, kTf32, TENON_TCGEN05_TRANSPOSE_B}, {{4, 1}, {7, 2}, {10, 2}, {16, 1}, {17, 3}, {24, 4}}},
    {kPlain, {64, 8, kS32, kS8, kU8, TENON_TCGEN05_SATURATE}, {{3, 1}, {4, 2}, {7, 1}, {17, 1}, {24, 4}}},
    {kPlain, {64, 8, kF16, kE4m3, kE5m2, TENON_TCGEN05_NEGATE}, {{10, 1}, {13, 1}, {17, 1}, {24, 4}}},
    {kPlain, {32, 64, kF32, kE2m3, kE2m1, TENON_TCGEN05_MAX_SHIFT_8}, {{4, 1}, {7, 3}, {10, 5}, {17, 8}, {24, 2}, {30, 1}}},
    {kPlain, {32, 64, kF16, kE3m2, kE4m3, TENON_TCGEN05_MAX_SHIFT_16}, {{7, 4}, {17, 8}, {24, 2}, {30, 2}}},
    {kPlain, {64, 64, kS32, kU8, kS8, TENON_TCGEN05_MAX_SHIFT_32}, {{4, 2}, {10, 1}, {17, 8}, {24, 4}, {30, 3}}},
    {kMxf8f6f4, {256, 128, kE2m1, kE5m2, 1, 3, TENON_TCGEN05_TRANSPOSE_B}, {{4, 3}, {7, 5}, {10, 1}, {16, 1}, {17, 16}, {23, 1}, {27, 2}, {29, 1}}},
    {kMxf4, {128, 8, kUe8m0, 2, 0, TENON_TCGEN05_NEGATE}, {{7, 1}, {10, 1}, {13, 1}, {17, 1}, {23, 1}, {27, 1}, {29, 2}}},
    {kMxf4, {256, 256, kUe4m3, 0, 2, TENON_TCGEN05_K96}, {{4, 2}, {7, 1}, {10, 1}, {17, 32}, {27, 2}, {31, 1}}},
    {kZeroColumns, {3, 4, 0x01020100, 0b0011, 2}, {{8, 1}, {16, 2}, {24, 1}, {32, 1}, {33, 1}, {39, 1}, {40, 2}, {48, 3}, {56, 2}}},
    {kZeroColumns, {0, 0, 0, 0, 32}, {{56, 32}}},
};
// clang-format on

constexpr Example kIllegal[] = {
    {kShared, {0, 16, 16, 16}},
    {kKMajor, {0, 0}},
    {kPlain, {96, 8, kF32, kF16, kF16}},
    {kPlain, {512, 8, kF32, kF16, kF16}},
    {kPlain, {64, 0, kF32, kF16, kF16}},
    {kPlain, {64, 12, kF32, kF16, kF16}},
    {kPlain, {64, 264, kF32, kF16, kF16}},
    {kPlain, {64, 8, kF16, kBf16, kBf16}},
    {kPlain, {64, 8, kF32, kF16, kBf16}},
    {kPlain, {64, 8, kF32, kE4m3, kF16}},
    {kPlain, {64, 8, kF32, kS8, kS8}},
    {kPlain, {64, 8, kS32, kS8, kS8, TENON_TCGEN05_NEGATE}},
    {kPlain, {64, 8, kF32, kF16, kF16, TENON_TCGEN05_SATURATE}},
    {kMxf8f6f4, {64, 8, kE4m3, kE4m3}},
    {kMxf8f6f4, {128, 8, kF16, kE4m3}},
    {kMxf8f6f4, {128, 8, kE4m3, kE4m3, 4}},
    {kMxf4, {128, 8, kE4m3}},
    {kMxf4, {128, 8, kUe8m0, 0, 1}},
    {kMxf4, {128, 8, kUe8m0, 0, 0, TENON_TCGEN05_TRANSPOSE_A}},
    {kZeroColumns, {257, 1}},
    {kZeroColumns, {1, 0}},
    {kZeroColumns, {0, 0, 0, 0, 33}},
    {kKMajor, {0, TENON_TCGEN05_SWIZZLE_128_ATOM_32}},
    {kPlain, {128, 40, kS32, kS8, kS8}},
    {kPlain, {256, 16, kS32, kS8, kS8}},
    {kPlain, {256, 48, kS32, kS8, kS8}},
    {kPlain, {128, 8, kS32, kS8, kS8, TENON_TCGEN05_TRANSPOSE_B}},
    {kPlain, {128, 24, kF32, kE4m3, kE4m3, TENON_TCGEN05_TRANSPOSE_B}},
    {kPlain, {256, 48, kF32, kE4m3, kE5m2, TENON_TCGEN05_TRANSPOSE_B}},
    {kPlain, {128, 64, kF32, kE2m1, kE2m1, TENON_TCGEN05_TRANSPOSE_B}},
    {kPlain, {128, 64, kF32, kE3m2, kE4m3, TENON_TCGEN05_TRANSPOSE_A}},
    {kPlain, {256, 8, kF32, kF16, kF16}},
    {kPlain, {32, 32, kF32, kF16, kF16}},
    {kPlain, {128, 192, kF32, kF16, kF16, TENON_TCGEN05_MAX_SHIFT_8}},
    {kPlain, {256, 64, kF32, kF16, kF16, TENON_TCGEN05_MAX_SHIFT_8}},
    {kMxf8f6f4, {256, 8, kE4m3, kE4m3}},
    {kMxf8f6f4, {128, 24, kE4m3, kE4m3, 0, 0, TENON_TCGEN05_TRANSPOSE_B}},
    {kMxf8f6f4, {128, 64, kE2m1, kE4m3, 0, 0, TENON_TCGEN05_TRANSPOSE_A}},
    {kMxf4, {256, 8, kUe8m0}},
    {kMxf4, {128, 64, kUe8m0, 0, 0, TENON_TCGEN05_K96}},
    {kMxf4, {128, 64, kUe4m3, 2}},
    {kMxf4, {256, 64, kUe4m3, 0, 1, TENON_TCGEN05_K96}},
};

uint64_t Build(Context& c, const Example& example) {
  const auto out = c.Output<uint64_t>(1);
  c.Launch({.grid = {1}, .block = {1}}, out, uint32_t{example.builder},
           c.Input(std::vector(example.arguments, std::end(example.arguments))));
  return out.Read()[0];
}

}  // namespace

TENON_CASE(
    tcgen05, tcgen05_descriptors,
    "(u64* out, u32 builder, const u32* arguments). One thread calls one descriptor builder.",
    .target = "sm_100a") {
  for (const Example& example : kLegal) {
    c.Note("example ", &example - kLegal);
    uint64_t expected = 0;
    for (const auto [first_bit, value] : example.fields) expected |= value << first_bit;
    c.Expect<uint64_t>({Build(c, example)}, {expected});
  }
}

TENON_CASE(
    tcgen05, tcgen05_split_descriptor,
    "(u64* out, shared tile, shared rest). One thread builds the descriptor of a split tile.",
    .target = "sm_103a") {
  const auto out = c.Output<uint64_t>(1);
  c.Launch({.grid = {1}, .block = {1}}, out, 0x460U, 0x8400U);
  c.Expect(out, {0x46 | 0x840 << 16 | 64ULL << 32 | 1ULL << 46 | 1ULL << 52 | 2ULL << 61});
}

TENON_CASES(tcgen05_illegal_descriptors) {
  for (const Example& example : kIllegal) {
    Register({.family = "tcgen05",
              .name = Text("tcgen05_illegal_descriptor_", &example - kIllegal),
              .run = [&example](Context& c) { Build(c, example); },
              .convention = "As tcgen05_descriptors, with an argument that has no encoding.",
              .kernel = "tcgen05_descriptors",
              .backends = kSimOnly,
              .target = "sm_100a",
              .must_fail = "stopped itself"});
  }
}

TENON_CASE(tcgen05, tcgen05_gemm_tile,
           "(const u32* image, f32* out). The image is shared memory: 128 rows of A and 32 of B, "
           "each 64 bf16, with the 128-byte swizzle. 128 threads write the row-major A B^T.",
           .target = "sm_100a") {
  const auto a = c.RandomVector<float>(128 * 64, -8, 8);
  const auto b = c.RandomVector<float>(32 * 64, -8, 8);
  const auto element = [&](size_t place) {
    const size_t i = Swizzle(2 * place, 128) / 2;
    return ToBf16(i < a.size() ? a[i] : b[i - a.size()]);
  };
  const auto out = c.Output<float>(128 * 32);
  c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 24576},
           c.Input(Tabulate<uint16_t>(a.size() + b.size(), element)), out);
  c.Expect(out, Multiply(a, b, 64), "out", 32);
}

}  // namespace tenon::conform
