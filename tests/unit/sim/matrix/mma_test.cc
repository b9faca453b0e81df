// The multiplies of one warp. The conformance cases run every dense mma of the catalog.
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "intrinsics/sim/instructions/matrix/multiply.h"
#include "tests/unit/sim/matrix/matrix_kernel.h"

namespace tenon::sim::matrix_test {
namespace {

constexpr uint32_t kA = 8, kB = 16, kMetadata = 24, kScaleA = 25, kScaleB = 26;

// m16n8, with D and C in r0 and on.
struct Mma {
  std::string a_type, b_type, d_type;
  uint32_t k;
  int selector = -1;  // of a sparse one
  std::string kind = "";
  uint32_t scale_blocks = 0;
  std::string scale_type = "";
};

void Check(const Mma& mma) {
  const bool in_bytes = mma.kind.find("f8f6f4") != std::string::npos, sparse = mma.selector >= 0;
  const uint32_t bits = in_bytes ? 8 : BitsOf(mma.a_type), per = 32 / bits,
                 d_bits = BitsOf(mma.d_type);
  const auto encode = [&](const std::string& type, double value) {
    return Exact(type, value) << (in_bytes && type == "e2m1" ? 2 : 0);
  };
  Matrix a(16, mma.k, mma.a_type, 1), b(8, mma.k, mma.b_type, 2);
  const Matrix c(16, 8, mma.d_type, 3);
  Kernel kernel(mma.kind.empty() ? "sm_90a" : "sm_120a");
  Matrix stored = a;
  if (sparse) {
    const Compressed compressed(a, bits);
    stored = compressed.stored;
    const uint32_t chunks = compressed.metadata[0].size();
    for (uint32_t i = 0; i < 16 * chunks; ++i) {
      const uint32_t row = i / chunks, chunk = i % chunks;
      const uint32_t quad = row % 8 * 4 + mma.selector * chunks / 4;
      kernel.Set(quad + (bits >= 16 ? chunk / 4 : chunk / 8 * 2 + row / 8), kMetadata,
                 bits >= 16 ? row / 8 * 4 + chunk % 4 : chunk % 8, 4,
                 compressed.metadata[row][chunk]);
    }
  }
  const uint32_t a_count = stored.columns / per / 2, b_count = mma.k / per / 4;
  for (uint32_t lane = 0; lane < 32; ++lane) {
    for (uint32_t i = 0; i < a_count * per; ++i) {
      kernel.Set(lane, kA, i, bits,
                 encode(mma.a_type, stored(lane / 4 + i / per % 2 * 8,
                                           (i / per / 2 * 4 + lane % 4) * per + i % per)));
    }
    for (uint32_t i = 0; i < b_count * per; ++i) {
      kernel.Set(lane, kB, i, bits,
                 encode(mma.b_type, b(lane / 4, (i / per * 4 + lane % 4) * per + i % per)));
    }
    for (uint32_t i = 0; i < 4; ++i) {
      kernel.Set(lane, 0, i, d_bits,
                 Exact(mma.d_type, c(lane / 4 + i / 2 * 8, lane % 4 * 2 + i % 2)));
    }
  }

  std::string tail = sparse ? StrFormat(", r%u, %d", kMetadata, mma.selector) : "";
  if (const uint32_t blocks = mma.scale_blocks; blocks != 0) {
    // The last bytes, of threads 2 and 3 for A and of thread 1 for B.
    tail += StrFormat(", r%u, {%u, 1}, r%u, {%u, 1}", kScaleA, 4 - blocks, kScaleB, 4 - blocks);
    for (uint32_t i = 0; i < 24 * blocks; ++i) {
      const uint32_t row = i / blocks, block = i % blocks;
      const double scale = std::ldexp(1, static_cast<int>(i % 5) - 2);
      kernel.Set(row % 8 * 4 + (row < 16 ? 2 + row / 8 : 1), row < 16 ? kScaleA : kScaleB,
                 4 - blocks + block, 8, Exact(mma.scale_type, scale));
      for (uint32_t k = 0; k < mma.k / blocks; ++k)
        (row < 16 ? a : b)(row % 16, block * mma.k / blocks + k) *= scale;
    }
  }
  const std::string d = Vector(0, d_bits / 8);
  kernel.body =
      StrFormat("mma%s.sync.aligned.m16n8k%u.row.col%s.%s.%s.%s.%s%s %s, %s, %s, %s%s;",
                sparse ? ".sp::ordered_metadata" : "", mma.k, mma.kind, mma.d_type, mma.a_type,
                mma.b_type, mma.d_type, mma.scale_blocks != 0 ? "." + mma.scale_type : "", d,
                Vector(kA, a_count), Vector(kB, b_count), d, tail);
  SCOPED_TRACE(kernel.body);
  Kernel expected = kernel;
  for (uint32_t i = 0; i < 128; ++i) {
    const uint32_t row = i / 8, column = i % 8;
    expected.Set(row % 8 * 4 + column / 2, 0, row / 8 * 2 + column % 2, d_bits,
                 Exact(mma.d_type, c(row, column) + Dot(a, b, row, column)));
  }
  EXPECT_TRUE(kernel.Values() == expected.registers);
}

TEST(Mma, Dense) {
  Check({"f16", "f16", "f16", 8});
  Check({"bf16", "bf16", "f32", 16});
  Check({"tf32", "tf32", "f32", 8});
  Check({"e4m3", "e5m2", "f32", 32});
  Check({"s8", "u8", "s32", 16});
  Check({"u4", "s4", "s32", 64});
}

TEST(Mma, Sparse) {
  Check({"f16", "f16", "f16", 16, 3});
  Check({"bf16", "bf16", "f32", 32, 1});
  Check({"tf32", "tf32", "f32", 8, 2});
  Check({"tf32", "tf32", "f32", 16, 0});
  Check({"s8", "u8", "s32", 32, 1});
  Check({"e4m3", "e5m2", "f32", 64, 0});
  Check({"s4", "u4", "s32", 64, 1});
  Check({"s4", "s4", "s32", 128, 0});
}

TEST(Mma, KindsOfSm120) {
  Check({"e2m1", "e3m2", "f32", 32, -1, ".kind::f8f6f4"});
  Check({"e2m3", "e4m3", "f16", 64, 0, ".kind::f8f6f4"});
  Check({"e5m2", "e2m1", "f32", 32, -1, ".kind::mxf8f6f4.block_scale", 1, "ue8m0"});
  Check({"e2m1", "e2m1", "f32", 64, -1, ".kind::mxf4.block_scale", 2, "ue8m0"});
  Check({"e2m1", "e2m1", "f32", 64, -1, ".kind::mxf4nvf4.block_scale.scale_vec::4X", 4, "ue4m3"});
  Check({"e2m1", "e2m1", "f32", 128, 0, ".kind::mxf4nvf4.block_scale.scale_vec::2X", 2, "ue8m0"});
}

// Every thread has the same registers, so every element of D is the same.
uint32_t RunUniform(const char* target, const std::string& body, std::vector<uint32_t> values) {
  Kernel kernel(target);
  for (Registers& registers : kernel.registers) std::ranges::copy(values, registers.begin());
  kernel.body = body;
  return kernel.Values()[5][0];
}

TEST(Mma, AnAbsentValueDoesNotMeetAnInfinity) {
  const std::string body = R"(
    and.b32 x, tid, 1;
    setp.eq.u32 p, x, 1;
    selp.b32 r6, 0x7c007c00, r6, p;
    mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r4, r4}, {r6, r6}, {r0, r1, r2, r3}, r5, 0;)";
  EXPECT_EQ(RunUniform("sm_80", body, {0, 0, 0, 0, 0x3c003c00, 0x44444444, 0x3c003c00}),
            Exact("f32", 8));
}

TEST(Mma, HugeAndTinyScalesCancel) {
  const std::string body =
      "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 {r0, r1, "
      "r2, r3}, "
      "{r4, r4, r4, r4}, {r4, r4}, {r0, r1, r2, r3}, r5, {0, 0}, r5, {2, 0};";
  EXPECT_EQ(RunUniform("sm_120a", body, {0, 0, 0, 0, 0x77777777, 0x0000fefe}),
            Exact("f32", 64 * 36));
}

TEST(Mma, IntegersWrapOrSaturateAndBitsDiffer) {
  const std::string body =
      "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {r0, r1}, {r2}, {r3}, {r0, r1};";
  const std::vector<uint32_t> values = {0x7fffffff, 0, 0x01010101, 0x00000303};
  EXPECT_EQ(RunUniform("sm_80", body, values), 0x7fffffffU + 24);
  EXPECT_EQ(RunUniform("sm_80", Replace(body, "col", "col.satfinite"), values), 0x7fffffff);
  EXPECT_EQ(
      RunUniform("sm_80",
                 Replace(body, "k16.row.col.s32.u8.u8.s32", "k128.row.col.s32.b1.b1.s32.xor.popc"),
                 values),
      0x7fffffffU + 16);
}

TEST(Mma, DoublesRoundAsTheyAreTold) {
  const std::string body = R"({
    .reg .f64 d<2>;
    mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.rn {d0, d1}, {0d3000000000000000}, {1.0}, {1.0, 1.0};
    mov.b64 {r0, r1}, d0; })";
  EXPECT_EQ(RunUniform("sm_80", body, {}), 0);
  EXPECT_EQ(RunUniform("sm_80", Replace(body, ".rn", ".rp"), {}), 4);
}

TEST(Mma, EachQuadPairHasItsOwnProduct) {
  const Matrix a(32, 4, "f16", 1), b(32, 4, "f16", 2);
  Kernel kernel("sm_80");
  for (uint32_t i = 0; i < 128; ++i) {
    const uint32_t lane = i / 4, first = lane / 4 % 4 * 8 + lane / 16 * 4;
    kernel.Set(lane, kA, i % 4, 16, Exact("f16", a(first + lane % 4, i % 4)));
    kernel.Set(lane, kB, i % 4, 16, Exact("f16", b(first + i % 4, lane % 4)));
  }
  kernel.body = StrFormat("mma.sync.aligned.m8n8k4.row.row.f32.f16.f16.f16 %s, %s, %s, %s;",
                          Vector(0, 8), Vector(kA, 2), Vector(kB, 2), Vector(0, 4));
  const std::vector<Registers> d = kernel.Values();
  for (uint32_t index = 0; index < 256; ++index) {
    const uint32_t lane = index / 8, i = index % 8, first = lane / 4 % 4 * 8;
    EXPECT_EQ(d[lane][i], Exact("f32", Dot(a, b, first + lane / 16 * 4 + (lane & 1) + (i & 2),
                                           first + (i & 5) + (lane & 2))));
  }
}

TEST(Mma, Misuse) {
  Kernel kernel("sm_80");
  const std::string mma =
      "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {0x3c00, r4}, {r4, "
      "r4}, {r0, r1, r2, r3}, 0x44444444, 0;";
  const auto with = [&](std::string_view from, std::string_view to) {
    kernel.body = Replace(mma, from, to);
    return kernel;
  };
  ExpectClean(with("", ""));
  ExpectWarning(with("0x44444444", "0x44445444"), {"metadata of row 0, chunk 3 is 0x5"});
  ExpectError(with("", "setp.eq.u32 p, tid, 7; @p exit;"), {"all 32 lanes", "lane 7 has exited"});
  ExpectError(with("k16", "k64"), {"do not have that shape"});
  ExpectError(with("f16.f16", "f16.bf16"), {"cannot multiply those types"});
  ExpectError(with(", 0;", ", 4;"), {"selector of this shape is at most 3"});
  ExpectError(with("col", "col.kind::f8f6f4"), {"needs sm_120a"});
}

struct Wmma {
  uint32_t m, n, k;
  std::string type, d_type;
  uint32_t a_count, b_count;
};

// Through memory, since PTX does not say what a fragment holds.
void Check(const Wmma& wmma, bool a_by_rows, bool b_by_rows, bool c_by_rows) {
  constexpr uint32_t kStride = 128, kBytesOfEach = 8192;
  const Matrix a(wmma.m, wmma.k, wmma.type, 1), b(wmma.n, wmma.k, wmma.type, 2),
      c(wmma.m, wmma.n, wmma.d_type, 3);
  Kernel kernel("sm_80");
  const auto place = [&](const Matrix& matrix, const std::string& type, uint32_t which,
                         bool by_rows, uint32_t stride) {
    for (uint32_t i = 0; i < matrix.values.size(); ++i) {
      const uint32_t row = i / matrix.columns, column = i % matrix.columns;
      const uint32_t index = by_rows ? row * stride + column : column * stride + row;
      kernel.SetShared(0, 8 * which * kBytesOfEach + index * BitsOf(type), BitsOf(type),
                       Exact(type, matrix(row, column)));
    }
  };
  place(a, wmma.type, 0, a_by_rows, kStride);
  place(b, wmma.type, 1, !b_by_rows, kStride);
  place(c, wmma.d_type, 2, c_by_rows, c_by_rows ? wmma.n : wmma.m);
  const auto layout = [](bool by_rows) { return by_rows ? "row" : "col"; };
  const std::string shape = StrFormat("m%un%uk%u", wmma.m, wmma.n, wmma.k);
  const uint32_t d_bits = BitsOf(wmma.d_type), words = wmma.m * wmma.n * d_bits / 32;
  const std::string d = Vector(32, words / 32), fa = Vector(kA, wmma.a_count),
                    fb = Vector(kB, wmma.b_count);
  kernel.body = StrCat(
      StrFormat("wmma.load.a.sync.aligned.%s.%s.shared.%s %s, [tile], 128;\n", layout(a_by_rows),
                shape, wmma.type, fa),
      StrFormat("wmma.load.b.sync.aligned.%s.%s.%s %s, [data+8192], 128;\n", layout(b_by_rows),
                shape, wmma.type, fb),
      StrFormat("wmma.load.c.sync.aligned.%s.%s.shared.%s %s, [tile+16384];\n", layout(c_by_rows),
                shape, wmma.d_type, d),
      StrFormat("wmma.mma%s.sync.aligned.%s.%s.%s.%s%s.%s %s, %s, %s, %s;\n",
                wmma.type == "b1" ? ".and.popc" : "", layout(a_by_rows), layout(b_by_rows), shape,
                wmma.d_type, wmma.type == "f16" ? "" : StrCat(".", wmma.type, ".", wmma.type),
                wmma.d_type, d, fa, fb, d),
      StrFormat("wmma.store.d.sync.aligned.row.%s.shared.%s [tile+16384], %s;\n", shape,
                wmma.d_type, d),
      "mad.lo.u32 x, tid, 32, tile; ld.shared.v4.b32 {r0, r1, r2, r3}, [x+16384]; ld.shared.v4.b32 "
      "{r4, r5, r6, r7}, [x+16400];");
  SCOPED_TRACE(kernel.body);
  const std::vector<Registers> got = kernel.Values();
  for (uint32_t i = 0; i < wmma.m * wmma.n; ++i) {
    const uint32_t bit = i * d_bits, row = i / wmma.n, column = i % wmma.n;
    ASSERT_EQ(got[bit / 256][bit / 32 % 8] >> bit % 32 & ~0U >> (32 - d_bits),
              Exact(wmma.d_type, c(row, column) + Dot(a, b, row, column)));
  }
}

TEST(Wmma, EveryShapeAndLayout) {
  const Wmma forms[] = {{16, 16, 16, "f16", "f16", 8, 8}, {32, 8, 16, "f16", "f32", 8, 8},
                        {8, 32, 16, "f16", "f16", 8, 8},  {16, 16, 16, "bf16", "f32", 4, 4},
                        {8, 32, 16, "bf16", "f32", 2, 8}, {16, 16, 16, "u8", "s32", 2, 2},
                        {32, 8, 16, "s8", "s32", 4, 1},   {8, 32, 16, "s8", "s32", 1, 4},
                        {16, 16, 8, "tf32", "f32", 4, 4}};
  for (const Wmma& wmma : forms) {
    Check(wmma, true, true, false);
    Check(wmma, false, false, true);
  }
  Check({8, 8, 32, "s4", "s32", 1, 1}, true, false, true);
  Check({8, 8, 128, "b1", "s32", 1, 1}, true, false, false);
}

TEST(Wmma, Misuse) {
  Kernel kernel("sm_80", 64);
  const std::string store =
      "wmma.store.d.sync.aligned.row.m16n16k16.shared.f16 [x], {r0, r1, r2, r3}, 16;";
  kernel.body = "mad.lo.u32 x, warp, 512, tile;" + store;
  ExpectClean(kernel);
  kernel.body = "mad.lo.u32 x, warp, 256, tile;" + store;
  ExpectError(kernel, {"data race"});
  kernel.body = "mad.lo.u32 x, tid, 32, tile;" + store;
  ExpectError(kernel, {"its address is", "must be the same"});
  kernel.body = "mad.lo.u32 x, warp, 512, tile;" + Replace(store, "16;", "8;");
  ExpectError(kernel, {"stride of 8 elements"});
}

TEST(PackedProduct, WideVectorsGiveTheSameBits) {
  if (!PackedProduct::CanRunWide()) GTEST_SKIP() << "this processor has no AVX-512";
  constexpr uint32_t kDepth = 19;
  alignas(64) float a[2 * kDepth * 64], b[3 * kDepth * 8], sums[2][24 * 32];
  std::mt19937 random(1);
  for (const std::span<float> values :
       {std::span<float>(a), std::span<float>(b), std::span<float>(sums[0])}) {
    for (float& value : values) value = std::normal_distribution<float>()(random);
  }
  a[5] = INFINITY;
  b[9] = -NAN;
  std::memcpy(sums[1], sums[0], sizeof sums[0]);
  for (uint32_t wide = 0; wide < 2; ++wide) {
    float* strips[24];
    for (uint32_t i = 0; i < 24; ++i) strips[i] = sums[wide] + 32 * i;
    const PackedProduct product = {a, b, 2, 3, kDepth, strips, true};
    wide != 0 ? product.RunWide() : product.RunNarrow();
  }
  using Words = std::array<uint32_t, 24 * 32>;
  EXPECT_EQ(std::bit_cast<Words>(sums[0]), std::bit_cast<Words>(sums[1]));
  EXPECT_EQ(std::bit_cast<uint32_t>(sums[0][1]), 0x7fffffff);
}

}  // namespace
}  // namespace tenon::sim::matrix_test
