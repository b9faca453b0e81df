// wgmma and setmaxnreg. The conformance cases run every dense shape and type of the catalog.
#include "tests/unit/sim/matrix/matrix_kernel.h"

namespace tenon::sim::matrix_test {
namespace {

constexpr uint32_t kN = 32, kMetadata = 24;

std::string Descriptors(const SharedLayout& a, const SharedLayout& b) {
  const auto bits = [](const SharedLayout& layout) {
    return layout.Fields() | uint64_t{layout.line == 16   ? 0
                                      : layout.line == 32 ? 3
                                                          : 128 / layout.line}
                                 << 62;
  };
  return StrFormat("add.u64 da, tile16, %#x; add.u64 db, tile16, %#x;", bits(a), bits(b));
}

void CheckProduct(const std::string& type, const std::string& d_type, const SharedLayout& layout,
                  int selector = -1) {
  const bool sparse = selector >= 0;
  const uint32_t bits = BitsOf(type), d_bits = BitsOf(d_type), k = 256 / bits << sparse;
  Matrix a(64, k, type, 1);
  const Matrix b(kN, k, type, 2), c(64, kN, d_type, 3);
  Matrix stored = a;
  Kernel kernel("sm_90a", 128);
  if (sparse) {
    const Compressed compressed(a, bits);
    stored = compressed.stored;
    for (uint32_t row = 0; row < 64; ++row) {
      for (uint32_t chunk = 0; chunk < compressed.metadata[row].size(); ++chunk) {
        const uint32_t half = row / 8 % 2, quad = row / 16 * 32 + row % 8 * 4 + 2 * selector;
        kernel.Set(quad + (bits >= 16 ? chunk / 4 : chunk / 8 * 2 + half), kMetadata,
                   bits >= 16 ? half * 4 + chunk % 4 : chunk % 8, 4,
                   compressed.metadata[row][chunk]);
      }
    }
  }
  SharedLayout b_layout = layout;
  b_layout.start += 16 << 10;
  for (const auto& [matrix, where] : {std::pair(stored, layout), std::pair(b, b_layout)}) {
    for (uint32_t i = 0; i < matrix.values.size(); ++i) {
      kernel.SetShared(0, 8 * where.AddressOf(i / matrix.columns, i % matrix.columns, bits / 8),
                       bits, Exact(type, matrix.values[i]));
    }
  }
  const bool integers = d_type == "s32";
  kernel.body = StrFormat(
      "%s wgmma.fence.sync.aligned; wgmma.mma_async%s.sync.aligned.m64n32k%u.%s.%s.%s %s, da, "
      "db%s, 1%s%s;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
      Descriptors(layout, b_layout), sparse ? ".sp" : "", k, d_type, type, type,
      Vector(0, d_bits / 2), sparse ? StrFormat(", r%u, %d", kMetadata, selector) : "",
      integers ? "" : ", 1, -1",
      bits != 16          ? ""
      : layout.transposed ? ", 1, 1"
                          : ", 0, 0");
  SCOPED_TRACE(kernel.body);
  Kernel expected = kernel;
  for (uint32_t i = 0; i < 64 * kN; ++i) {
    const uint32_t row = i / kN, column = i % kN,
                   thread = row / 16 * 32 + row % 8 * 4 + column % 8 / 2;
    const uint32_t index = column / 8 * 4 + row / 8 % 2 * 2 + column % 2;
    kernel.Set(thread, 0, index, d_bits, Exact(d_type, c(row, column)));
    expected.Set(thread, 0, index, d_bits,
                 Exact(d_type, c(row, column) + (integers ? 1 : -1) * Dot(a, b, row, column)));
  }
  EXPECT_TRUE(kernel.Values() == expected.registers);
}

TEST(Wgmma, EverySwizzleBothWaysRoundWithABaseOffset) {
  for (const uint32_t line : {16, 32, 64, 128}) {
    for (const bool transposed : {false, true}) {
      CheckProduct("bf16", "f32", {0, line, 2048, 8 * line, transposed});
      CheckProduct("f16", "f16", {384, line, 2048, 8 * line, transposed, false, 3});
    }
  }
}

TEST(Wgmma, Sparse) {
  CheckProduct("f16", "f32", {}, 1);
  CheckProduct("bf16", "f32", {0, 128, 4096, 1024, true}, 0);
  CheckProduct("tf32", "f32", {0, 64, 0, 512}, 1);
  CheckProduct("s8", "s32", {0, 128, 0, 1024}, 0);
  CheckProduct("e4m3", "f16", {}, 0);
}

// A body with these words in place of instructions.
Kernel Steps(std::string body, uint32_t threads = 128) {
  const std::string mma = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 ";
  const std::pair<std::string, std::string> words[] = {
      {"FENCE", "wgmma.fence.sync.aligned"},
      {"COMMIT", "wgmma.commit_group.sync.aligned"},
      {"WAIT", "wgmma.wait_group.sync.aligned"},
      {"FIRST", mma + "{r0, r1, r2, r3}, da, db, 1, 1, 1, 0, 0"},
      {"SECOND", mma + "{r4, r5, r6, r7}, {r8, r9, r10, r11}, db, 1, 1, 1, 0"}};
  for (const auto& [word, text] : words) {
    while (body.find(word) != std::string::npos) body = Replace(body, word, text);
  }
  Kernel kernel("sm_90a", threads);
  kernel.body = Descriptors({}, {.start = 8192}) + body;
  return kernel;
}

TEST(Wgmma, AnAccumulatorInFlight) {
  ExpectClean(
      Steps("FENCE; FIRST; FIRST; COMMIT; SECOND; COMMIT; WAIT 1; add.f32 r20, r0, r1; WAIT 0;"));
  ExpectError(Steps("FENCE; FIRST; COMMIT; SECOND; COMMIT; WAIT 1; add.f32 r20, r0, r5; WAIT 0;"),
              {"it reads an accumulator register", "at most 0 pending"});
  ExpectError(Steps("FENCE; FIRST; COMMIT; add.f32 r2, r20, r21; WAIT 0;"),
              {"it writes an accumulator register"});
  ExpectError(Steps("FENCE; FIRST; COMMIT; mov.b32 r2, 0; WAIT 0;"),
              {"it writes an accumulator register"});
  ExpectError(Steps("FENCE; FIRST; COMMIT; exit;"),
              {"exits with a wgmma that it has not waited for"});
  ExpectError(Steps("FENCE; FIRST; wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 " +
                    Vector(0, 8) + ", da, db, 1, 1, 1, 0, 0; COMMIT; WAIT 0;"),
              {"in another shape"});
}

TEST(Wgmma, AMovePassesOnWhatIsInFlight) {
  const std::string moves =
      "FENCE; FIRST; mov.b32 r20, r0; mov.b64 da, {r20, r1}; mov.b64 {r0, r21}, da; COMMIT;";
  ExpectClean(Steps(moves + "WAIT 0; add.f32 r22, r21, r21;"));
  ExpectError(Steps(moves + "add.f32 r22, r21, r21; WAIT 0;"),
              {"it reads an accumulator register"});
}

TEST(Wgmma, ARegisterOfAInFlight) {
  const auto between = [](const char* step) {
    return Steps(StrCat("FENCE; SECOND; COMMIT;", step, "WAIT 0;"));
  };
  ExpectClean(between("mov.b32 r20, r8; mov.b32 r8, r20; add.u32 r20, r20, 1;"));
  ExpectError(between("add.u32 r8, tid, 1;"), {"it writes a register of A"});
  ExpectError(between("mov.b32 r8, tid;"), {"it writes a register of A"});
  ExpectWarning(between("add.u32 r20, r8, 1;"), {"it reads a register of A"});
}

TEST(Wgmma, AWaitWithoutACommit) {
  ExpectWarning(Steps("FENCE; FIRST; WAIT 0; COMMIT; WAIT 0;"), {"a multiply that is in no group"});
  ExpectError(Steps("FENCE; FIRST; WAIT 0;"), {"run wgmma.commit_group and then"});
}

TEST(Wgmma, AMissingFence) {
  const auto again = [](const char* step) {
    return Steps(StrCat("FENCE; SECOND; COMMIT; WAIT 0;", step, "SECOND; COMMIT; WAIT 0;"));
  };
  ExpectError(Steps("FIRST; COMMIT; WAIT 0;"), {"no wgmma.fence has come before it"});
  ExpectClean(again(""));
  ExpectClean(
      again("mul.f32 r4, r4, r20; FENCE; mov.b32 r20, r4; mov.b32 r4, r20; mov.b32 r5, 0;"));
  ExpectError(again("mul.f32 r4, r4, r20;"),
              {"an accumulator register was written after the last wgmma.fence"});
  ExpectError(again("mul.f32 r20, r4, r4;"), {"an accumulator register was read after"});
  ExpectError(again("add.u32 r20, tid, 1; mov.b32 r9, r20;"),
              {"a register of A was written after"});
  // A compiler may have moved these.
  ExpectWarning(again("FENCE; mul.f32 r4, r4, r20;"),
                {"written after the last wgmma.fence", "pin"});
  ExpectWarning(again("mov.b32 r4, 0;"), {"written after the last wgmma.fence"});
}

TEST(Wgmma, EachWarpFollowsItsOwnRowsOfAAndAllOfB) {
  const auto after_store = [](const char* address, const char* sync) {
    return Steps(StrCat(address, "st.shared.b32 [x], tid;", sync, "FENCE; FIRST; COMMIT; WAIT 0;"));
  };
  const char* own_rows = "mad.lo.u32 x, warp, 896, tile; mad.lo.u32 x, tid, 4, x;";
  const char* b_by_first_warp =
      "mad.lo.u32 x, warp, 1024, tile; mad.lo.u32 x, tid, 4, x; add.u32 x, x, 8192;";
  ExpectClean(after_store(own_rows, "fence.proxy.async; bar.warp.sync -1;"));
  ExpectError(after_store(own_rows, "bar.warp.sync -1;"), {"proxy fence"});
  ExpectClean(after_store(b_by_first_warp, "fence.proxy.async; bar.sync 0;"));
  ExpectError(after_store(b_by_first_warp, "fence.proxy.async; bar.warp.sync -1;"), {"data race"});
}

TEST(Wgmma, AnyWarpsWaitFreesTheWholeTile) {
  const std::string overwrite = "setp.eq.u32 p, tid, 96; @p st.shared.b32 [tile], 1;";
  ExpectClean(Steps("FENCE; FIRST; COMMIT; WAIT 0;" + overwrite));
  ExpectError(Steps("FENCE; FIRST; COMMIT; WAIT 1;" + overwrite + "WAIT 0;"),
              {"may still read", "wgmma.wait_group"});
  EXPECT_NE(Steps("FENCE; FIRST; COMMIT; WAIT 0;" + overwrite, 256).Run().error, "");
}

TEST(Wgmma, DescriptorsAreUniformAndInBounds) {
  ExpectError(Steps("mad.wide.u32 da, warp, 1, da; FENCE; FIRST; COMMIT; WAIT 0;"),
              {"descriptor of A", "first warp"});
  ExpectError(Steps("mad.wide.u32 db, tid, 1, db; FENCE; FIRST; COMMIT; WAIT 0;"),
              {"descriptor of B", "lane 0"});
  ExpectError(Steps("add.u64 da, da, 2000; FENCE; FIRST; COMMIT; WAIT 0;"), {"out of range"});
}

Kernel Budget(const char* directives, uint32_t producer, uint32_t consumers) {
  Kernel kernel("sm_90a", 384);
  kernel.directives = directives;
  kernel.body = StrFormat(
      "setp.lt.u32 p, tid, 128; @p setmaxnreg.dec.sync.aligned.u32 %u; @!p "
      "setmaxnreg.inc.sync.aligned.u32 %u;",
      producer, consumers);
  return kernel;
}

TEST(Setmaxnreg, KeepsToTheBlocksBudget) {
  constexpr char kBounds[] = ".maxntid 384 .minnctapersm 1";
  ExpectClean(Budget(kBounds, 40, 232));
  ExpectClean(Budget(kBounds, 24, 240));
  ExpectClean(Budget(".maxnreg 128", 48, 168));
  ExpectError(Budget(kBounds, 40, 240),
              {"240 registers a thread", "over budget", "168 each, 504 in all"});
  ExpectError(Budget(".maxnreg 128", 56, 168), {"over budget", "128 each"});
  ExpectError(Budget(kBounds, 176, 176), {"lowers its registers to 176, but it has 168"});
  ExpectWarning(Budget(".maxntid 384", 40, 240), {"has no effect"});
}

}  // namespace
}  // namespace tenon::sim::matrix_test
