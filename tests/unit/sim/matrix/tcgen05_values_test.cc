// What each tcgen05 instruction leaves in tensor memory. Thread t's registers stand for lane t.
#include <cmath>

#include "tests/unit/sim/matrix/matrix_kernel.h"

namespace tenon::sim::matrix_test {
namespace {

// Stores the registers, runs `by_warps` and then `by_leader`, and loads them again.
void Wrap(Kernel& kernel, const std::string& by_leader, const std::string& by_warps = "") {
  const std::string all = Vector(0, kRegisters);
  const std::string sync =
      "tcgen05.fence::before_thread_sync; barrier.cluster.arrive; barrier.cluster.wait;"
      "tcgen05.fence::after_thread_sync;";
  const std::string group = StrCat(".cta_group::", kernel.blocks);
  kernel.body = StrCat(
      "setp.eq.u32 p, warp, 0; setp.eq.u32 q, tid, 0; @q mbarrier.init.shared.b64 [scratch+8], 1;",
      "@p tcgen05.alloc", group, ".sync.aligned.shared::cta.b32 [scratch], 128;", sync,
      "ld.shared.b32 x, [scratch]; mad.lo.u32 y, warp, 0x200000, x;",
      "tcgen05.st.sync.aligned.32x32b.x128.b32 [y], ", all, "; tcgen05.wait::st.sync.aligned;",
      by_warps, sync, "setp.eq.and.u32 q, rank, 0, q; @!q bra wait;", by_leader, "tcgen05.commit",
      group, ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [scratch+8], ",
      2 * kernel.blocks - 1,
      "; wait: mbarrier.try_wait.parity.shared.b64 q, [scratch+8], 0; @!q bra wait;",
      "tcgen05.fence::after_thread_sync; tcgen05.ld.sync.aligned.32x32b.x128.b32 ", all,
      ", [y]; tcgen05.wait::ld.sync.aligned;", sync, "@p tcgen05.dealloc", group,
      ".sync.aligned.b32 x, 128;");
}

void ExpectCells(const Kernel& kernel, const std::vector<Registers>& expected) {
  const std::vector<Registers> got = kernel.Values();
  for (size_t i = 0; i < got.size() * kRegisters; ++i) {
    ASSERT_EQ(got[i / kRegisters][i % kRegisters], expected[i / kRegisters][i % kRegisters])
        << "lane " << i / kRegisters << ", column " << i % kRegisters;
  }
}

Kernel Numbered(uint32_t blocks = 1) {
  Kernel kernel("sm_103a", 128, blocks);
  for (uint32_t i = 0; i < 128 * blocks * kRegisters; ++i)
    kernel.registers[i / kRegisters][i % kRegisters] = i * 0x10003;
  for (size_t i = 0; i < kernel.shared.size(); ++i) kernel.shared[i] = i * 13 + i / 251;
  return kernel;
}

uint64_t DescriptorOf(const SharedLayout& layout) {
  const uint64_t mode = layout.wide_atoms   ? 1
                        : layout.line == 16 ? 0
                        : layout.line == 32 ? 6
                                            : 256 / layout.line;
  return layout.Fields() | uint64_t{1} << 46 | mode << 61;
}

struct Multiply {
  std::string kind = "f16", a = "f16", b = "f16", d = "f32";
  uint32_t group = 1, m = 128, n = 32;
  SharedLayout layout = {};
  bool sparse = false, stationary = false, a_in_tensor_memory = false, shifts_a = false;
  bool accumulates = true, negates = false, k96 = false;
  uint32_t lane = 0, disabled = 0, input_shift = 0;
  uint32_t scale_block = 0, scale_byte = 0;
  std::string scale = "ue8m0";
  uint64_t zero_columns = 0;
  std::string zeroed = "";  // '1' for each column of B that counts as zeros, for so many columns
};

uint32_t InstructionBits(const Multiply& op) {
  const auto code = [&](const std::string& type) -> uint32_t {
    if (op.kind.starts_with("mxf4") || type == "bf16" || type == "e5m2" || type == "s8") return 1;
    return type == "tf32" ? 2 : type == "e2m3" ? 3 : type == "e3m2" ? 4 : type == "e2m1" ? 5 : 0;
  };
  const uint32_t bits = op.sparse << 2 | code(op.a) << 7 | code(op.b) << 10 | op.negates << 14 |
                        op.layout.transposed * 3 << 15 | op.n / 8 << 17 | op.m / 16 << 24;
  if (op.scale_block != 0) {
    return bits | op.scale_byte << 4 | (op.scale == "ue8m0") << 23 | op.scale_byte << 29 |
           uint32_t{op.k96} << 31;
  }
  return bits | (op.sparse && BitsOf(op.a) >= 16) |
         (op.d == "f32"   ? 1
          : op.d == "s32" ? 2
                          : 0)
             << 4 |
         uint32_t{op.stationary} << 30;
}

constexpr uint32_t kA = 64, kMetadata = 80, kScaleA = 96, kScaleB = 112;  // columns
constexpr uint32_t kSecondTile = 16 << 10;

std::string TextOf(const Multiply& op) {
  const auto descriptor = [&](uint32_t start) {
    SharedLayout layout = op.layout;
    layout.start += start;
    if (op.k96) layout.leading += start;
    return DescriptorOf(layout) | uint64_t{op.k96} << 52;
  };
  std::string text = StrFormat("add.u64 da, tile16, %#x; add.u64 db, tile16, %#x;", descriptor(0),
                               descriptor(kSecondTile));
  if (op.k96) text += "mad.lo.u64 da, tile16, 0x10000, da; mad.lo.u64 db, tile16, 0x10000, db;";
  const auto at = [&](uint32_t column) { return StrFormat("[x+%u]", op.lane << 16 | column); };
  text += StrCat("tcgen05.mma", op.stationary ? ".ws" : "", op.sparse ? ".sp" : "",
                 ".cta_group::", op.group, ".kind::", op.kind,
                 op.scale_block != 0 ? StrCat(".block_scale.block", op.scale_block) : "",
                 op.shifts_a ? ".ashift " : " ", at(0), ", ", op.a_in_tensor_memory ? at(kA) : "da",
                 ", db, ", op.sparse ? at(kMetadata) + ", " : "", InstructionBits(op));
  if (op.scale_block != 0) text += StrCat(", ", at(kScaleA), ", ", at(kScaleB));
  if (op.disabled != 0)
    text += StrCat(", {0, 0, ", op.group == 2 ? "0, 0, 0, 0, " : "", op.disabled, ", 0}");
  text += op.accumulates ? ", 1" : ", 0";
  if (op.input_shift != 0 || op.zero_columns != 0)
    text += StrCat(", ", op.input_shift + op.zero_columns);
  return text + ";";
}

void Check(const Multiply& op) {
  SCOPED_TRACE(TextOf(op));
  const bool dense_fp4 = op.kind.starts_with("mxf4");
  const uint32_t bits = dense_fp4 ? 4 : std::max(BitsOf(op.a), 8U),
                 k = (op.k96 ? 384 : 256) / bits << op.sparse;
  const uint32_t rows = op.m / op.group, shift = op.zero_columns >> 56;
  const bool half = rows == 64 && !op.stationary && (op.group == 1 || op.sparse);
  const uint32_t parts = half ? 1 : 128 / rows, part_columns = op.n / parts;
  const auto lane_of = [&](uint32_t row, uint32_t part) {
    const uint32_t local = row % rows;
    return row / rows * 128 + (half ? local / 16 * 32 + local % 16 + op.lane : local + part * rows);
  };
  Kernel kernel = Numbered(op.group);
  const auto share = [&](uint32_t block, uint32_t tile, const std::string& type, uint32_t row,
                         uint32_t depth, double value) {
    // A narrow element lies among 16 that are packed into the start of 16 bytes.
    const uint32_t width = BitsOf(type), run = dense_fp4 ? 32 : width < 8 ? 16 : 1;
    uint32_t first = depth / run * (run == 1 ? 1 : 16);
    SharedLayout layout = op.layout;
    if (op.k96 && layout.start + first >= 128) {
      first -= 128 - layout.start;
      layout.start = layout.leading;
    }
    kernel.SetShared(
        block, 8 * (tile + layout.AddressOf(row, first, (bits + 7) / 8)) + depth % run * width,
        width, Exact(type, value));
  };

  Matrix a(op.m, k, op.a, 1), b(op.n + shift, k, op.b, 2), stored = a;
  if (op.sparse) {
    const Compressed compressed(a, bits);
    stored = compressed.stored;
    for (uint32_t i = 0; i < op.m * parts; ++i) {
      const uint32_t row = i / parts, lane = lane_of(row, i % parts);
      for (uint32_t chunk = 0; chunk < compressed.metadata[row].size(); ++chunk) {
        const uint32_t nibble = compressed.metadata[row][chunk];
        if (bits < 16) kernel.Set(lane, kMetadata, chunk, 4, nibble);
        if (bits >= 16)
          kernel.Set(lane / 16 * 16 + lane % 8 + chunk / 4 * 8, kMetadata + 1,
                     row / 8 % 2 * 4 + chunk % 4, 4, nibble);
      }
    }
  }
  for (uint32_t i = 0; i < stored.values.size(); ++i) {
    const uint32_t row = i / stored.columns, depth = i % stored.columns;
    for (uint32_t part = 0; op.a_in_tensor_memory && part < parts; ++part) {
      kernel.Set(lane_of(row, part), kA, depth, bits,
                 Exact(op.a, stored.values[i]) << (op.a == "e2m1" && !dense_fp4 ? 2 : 0));
    }
    if (!op.a_in_tensor_memory) share(row / rows, 0, op.a, row % rows, depth, stored.values[i]);
  }
  for (uint32_t i = 0, each = b.rows / op.group; i < b.values.size(); ++i) {
    share(i / k / each, kSecondTile, op.b, i / k % each, i % k, b.values[i]);
  }

  const uint32_t blocks = op.scale_block == 0 ? 0 : (k >> op.sparse) / op.scale_block;
  for (uint32_t i = 0; i < (op.m + op.n) * blocks; ++i) {
    const bool of_a = i < op.m * blocks;
    const uint32_t row = i / blocks - (of_a ? 0 : op.m), block = i % blocks,
                   byte = op.scale_byte + block;
    const double scale = std::ldexp(1, static_cast<int>(i % 5) - 2);
    for (uint32_t depth = 0; depth < k / blocks; ++depth)
      (of_a ? a : b)(row, block * k / blocks + depth) *= scale;
    const uint32_t local = row % (of_a ? rows : part_columns);
    for (uint32_t quarter = 0; quarter < 4 * op.group; ++quarter) {
      if (of_a ? quarter / 4 != row / rows : quarter % 4 * parts / 4 != row / part_columns)
        continue;
      kernel.Set(quarter * 32 + local % 32, (of_a ? kScaleA : kScaleB) + local / 32 + byte / 4 * 4,
                 byte % 4, 8, Exact(op.scale, scale));
    }
  }

  const Matrix c(op.m, op.n, op.d, 3);
  const auto cell = [&](std::vector<Registers>& cells, uint32_t i) -> uint32_t& {
    return cells[lane_of(i / op.n, i % op.n / part_columns)][i % op.n % part_columns];
  };
  for (uint32_t i = 0; i < c.values.size(); ++i)
    cell(kernel.registers, i) = Exact(op.d, c.values[i]);
  std::vector<Registers> expected = kernel.registers;
  for (uint32_t i = 0; i < c.values.size(); ++i) {
    const uint32_t row = i / op.n, column = i % op.n, lane = lane_of(row, column / part_columns);
    if (lane / 32 == 4 * op.group - 2 && (op.disabled >> lane % 32 & 1) != 0) continue;
    if (!op.zeroed.empty() && op.zeroed.at(column) == '1') continue;
    const double old = op.accumulates ? c.values[i] / (1 << op.input_shift) : 0;
    cell(expected, i) = Exact(op.d, old + (op.negates ? -1 : 1) * Dot(a, b, row, column + shift));
  }
  for (uint32_t lane = 0; op.shifts_a && lane < expected.size(); ++lane) {
    if (lane % 32 != 31) std::copy_n(&kernel.registers[lane + 1][kA], 8, &expected[lane][kA]);
  }
  Wrap(kernel, TextOf(op));
  ExpectCells(kernel, expected);
}

TEST(Tcgen05Multiply, EveryKind) {
  Check({.d = "f16"});
  Check({.a = "bf16", .b = "bf16", .n = 24, .negates = true});
  Check({.kind = "tf32", .a = "tf32", .b = "tf32", .input_shift = 3});
  Check({.kind = "i8", .a = "s8", .b = "u8", .d = "s32"});
  Check({.kind = "f8f6f4", .a = "e4m3", .b = "e2m1", .accumulates = false});
  Check({.kind = "f8f6f4", .a = "e3m2", .b = "e5m2", .d = "f16"});
}

TEST(Tcgen05Multiply, EverySwizzleBothWaysRound) {
  for (const uint32_t line : {16, 32, 64, 128}) {
    Check({.layout = {0, line, 4096, 8 * line}});
    Check({.layout = {0, line, line == 16 ? 4096 : 16 * line, 8 * line, true}});
    Check({.kind = "f8f6f4",
           .a = "e4m3",
           .b = "e4m3",
           .layout = {0, line, line == 16 ? 1024 : 32 * line, 8 * line, true}});
  }
  Check({.kind = "tf32", .a = "tf32", .b = "tf32", .layout = {0, 128, 1024, 512, true, true}});
}

TEST(Tcgen05Multiply, EveryArrangementOfLanes) {
  for (const bool sparse : {false, true}) {
    for (const bool in_tensor_memory : {false, true}) {
      const auto check = [&](Multiply op) {
        op.sparse = sparse;
        op.a_in_tensor_memory = in_tensor_memory;
        Check(op);
      };
      check({.disabled = 0x80010010});
      check({.m = 64, .lane = 16, .disabled = 0x00ff00ff});
      check({.group = 2, .m = 128});
      check({.kind = "tf32", .a = "tf32", .b = "tf32", .group = 2, .m = 256, .disabled = 5});
      check({.kind = "f8f6f4", .a = "e2m1", .b = "e2m3", .m = 64, .n = 64, .stationary = true});
      check(
          {.kind = "i8", .a = "u8", .b = "s8", .d = "s32", .m = 32, .n = 128, .stationary = true});
    }
  }
  Check({.a_in_tensor_memory = true, .shifts_a = true});
}

TEST(Tcgen05Multiply, BlockScales) {
  Check(
      {.kind = "mxf8f6f4", .a = "e5m2", .b = "e2m3", .n = 56, .scale_block = 32, .scale_byte = 3});
  Check({.kind = "mxf8f6f4",
         .a = "e4m3",
         .b = "e4m3",
         .sparse = true,
         .scale_block = 32,
         .scale_byte = 1});
  Check({.kind = "mxf4",
         .a = "e2m1",
         .b = "e2m1",
         .group = 2,
         .m = 128,
         .n = 128,
         .scale_block = 32,
         .scale_byte = 2});
  Check({.kind = "mxf4", .a = "e2m1", .b = "e2m1", .a_in_tensor_memory = true, .scale_block = 32});
  Check({.kind = "mxf4nvf4",
         .a = "e2m1",
         .b = "e2m1",
         .group = 2,
         .m = 256,
         .n = 64,
         .sparse = true,
         .scale_block = 16,
         .scale = "ue4m3"});
}

TEST(Tcgen05Multiply, K96GoesOnAtTheLeadingAddress) {
  Check({.kind = "mxf4",
         .a = "e2m1",
         .b = "e2m1",
         .layout = {96, 128, 16, 1024},
         .k96 = true,
         .scale_block = 32,
         .scale_byte = 3});
  Check({.kind = "mxf4nvf4",
         .a = "e2m1",
         .b = "e2m1",
         .layout = {112, 128, 32, 1024},
         .k96 = true,
         .scale_block = 16,
         .scale_byte = 2});
}

// The ISA's fourth example.
TEST(Tcgen05Multiply, ZeroColumns) {
  Check({.m = 32,
         .n = 64,
         .stationary = true,
         .zero_columns = 0x0203028301020100,
         .zeroed = "1110000111000011"
                   "1100001110000111"
                   "0011100001110000"
                   "0001110000111000"});
}

// `place` gives the lane and the column of a thread's register.
template <class Place>
void CheckTransfer(const std::string& shape, const std::string& split, Place place) {
  for (const bool packed : {false, true}) {
    SCOPED_TRACE(StrCat(shape, packed ? " packed" : ""));
    Kernel kernel = Numbered();
    const std::string address = shape == "32x32b.x8" ? "[y+2]" : "[y+0x100002]";
    std::vector<Registers> loaded = kernel.registers, stored = kernel.registers;
    for (uint32_t i = 0; i < 128 * 8; ++i) {
      const uint32_t thread = i / 8, value = kernel.registers[thread][100 + i % 8];
      auto [lane, column] = place(thread % 32, i % 8);
      lane += thread / 32 * 32 + (shape == "32x32b.x8" ? 0 : 16);
      column = 2 + (column << packed) + (split.empty() ? 0 : thread / 16 % 2 * 40);
      const uint32_t* cells = &kernel.registers[lane][column];
      loaded[thread][100 + i % 8] = packed ? (cells[0] & 0xffff) | cells[1] << 16 : cells[0];
      stored[lane][column] = packed ? value & 0xffff : value;
      if (packed) stored[lane][column + 1] = value >> 16;
    }
    Wrap(kernel, "",
         StrCat("tcgen05.ld.sync.aligned.", shape, packed ? ".pack::16b" : "", ".b32 ",
                Vector(100, 8), ", ", address, split,
                "; tcgen05.wait::ld.sync.aligned; tcgen05.st.sync.aligned.32x32b.x8.b32 [y+100], ",
                Vector(100, 8), "; tcgen05.wait::st.sync.aligned;"));
    ExpectCells(kernel, loaded);
    Wrap(kernel, "",
         StrCat("tcgen05.st.sync.aligned.", shape, packed ? ".unpack::16b" : "", ".b32 ", address,
                split, ", ", Vector(100, 8), "; tcgen05.wait::st.sync.aligned;"));
    ExpectCells(kernel, stored);
  }
}

TEST(Tcgen05Move, EveryShapeOfLoadAndStore) {
  CheckTransfer("32x32b.x8", "", [](uint32_t t, uint32_t i) { return std::pair(t, i); });
  CheckTransfer("16x32bx2.x8", ", 40", [](uint32_t t, uint32_t i) { return std::pair(t & 15, i); });
  CheckTransfer("16x64b.x8", "", [](uint32_t t, uint32_t i) {
    return std::pair(t >> 2 | (t & 1) << 3, i << 1 | (t >> 1 & 1));
  });
  CheckTransfer("16x128b.x4", "", [](uint32_t t, uint32_t i) {
    return std::pair(t >> 2 | (i & 1) << 3, (i & 6) << 1 | (t & 3));
  });
  CheckTransfer("16x256b.x2", "", [](uint32_t t, uint32_t i) {
    return std::pair(t >> 2 | (i & 2) << 2, (i & 4) << 1 | (t & 3) << 1 | (i & 1));
  });
}

TEST(Tcgen05Move, ALoadReduces) {
  const uint32_t low = Exact("f32", -3), high = Exact("f32", 2), nan = 0x7fffffff;
  for (const auto& [form, result] : {std::pair("min.f32", low),
                                     {"max.abs.f32", Exact("f32", 3)},
                                     {"max.NaN.f32", nan},
                                     {"u32.min", high},
                                     {"s32.min", low}}) {
    Kernel kernel("sm_103a", 128);
    for (Registers& lane : kernel.registers) lane = {high, nan, low, high};
    Wrap(kernel, "",
         StrCat("tcgen05.ld.red.sync.aligned.32x32b.x4.", form,
                " {r0, r1, r2, r3}, r4, [y]; tcgen05.wait::ld.sync.aligned;"
                "tcgen05.st.sync.aligned.32x32b.x1.b32 [y], {r4}; tcgen05.wait::st.sync.aligned;"));
    EXPECT_EQ(kernel.Values()[77][0], result) << form;
  }
}

// `row_of` gives the row that a lane gets, or -1.
template <class RowOf>
void CheckCopy(const std::string& form, uint32_t lane, uint32_t bytes, RowOf row_of,
               uint32_t packed_bits = 8) {
  SCOPED_TRACE(form);
  Kernel kernel = Numbered(2), expected = kernel;
  const SharedLayout layout = {0, 64, 0, 512};
  for (uint32_t i = 0; i < 256 * bytes; ++i) {
    const uint32_t thread = i / bytes, byte = i % bytes, bit = byte % 16 * packed_bits;
    const int row = row_of(thread % 128);
    if (row < 0) continue;
    const uint8_t* piece = &kernel.shared[thread / 128 * kSharedBytes +
                                          layout.AddressOf(row, byte / 16 * 16, 1) + bit / 8];
    const uint32_t element = (piece[0] | piece[1] << 8) >> bit % 8 & ((1 << packed_bits) - 1);
    expected.Set(thread, 8, byte, 8, element << (packed_bits == 4 ? 2 : 0));
  }
  Wrap(kernel, StrFormat("add.u64 da, tile16, %#x; tcgen05.cp.cta_group::2.%s [x+%u], da;",
                         DescriptorOf(layout), form, lane << 16 | 8));
  ExpectCells(kernel, expected.registers);
}

TEST(Tcgen05Move, EveryShapeOfCopy) {
  const auto same = [](int lane) { return lane; };
  CheckCopy("128x256b", 0, 32, same);
  CheckCopy("128x256b.b8x16.b6x16_p32", 0, 32, same, 6);
  CheckCopy("128x128b.b8x16.b4x16_p64", 0, 16, same, 4);
  CheckCopy("64x128b.warpx2::02_13", 0, 16, [](int lane) { return lane & 63; });
  CheckCopy("64x128b.warpx2::01_23", 0, 16, [](int lane) { return (lane & 64) / 2 + (lane & 31); });
  CheckCopy("32x128b.warpx4", 0, 16, [](int lane) { return lane & 31; });
  CheckCopy("4x256b", 31, 32, [](int lane) { return lane % 32 == 31 ? lane / 32 : -1; });
}

TEST(Tcgen05Move, Shift) {
  Kernel kernel = Numbered();
  std::vector<Registers> expected = kernel.registers;
  for (uint32_t lane = 32; lane < 63; ++lane)
    std::copy_n(&kernel.registers[lane + 1][4], 8, &expected[lane][4]);
  Wrap(kernel, "tcgen05.shift.cta_group::1.down [x+0x200004];");
  ExpectCells(kernel, expected);
}

}  // namespace
}  // namespace tenon::sim::matrix_test
