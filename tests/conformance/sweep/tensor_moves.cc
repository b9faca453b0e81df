// Oracles for tcgen05's loads, stores, copies, shifts and commits.
#include "tests/conformance/sweep/tensor_script.h"

namespace tenon::conform {
namespace {

constexpr uint32_t kWarpLanes = 32;

struct Place {
  uint32_t lane, column;
};

// Of a thread's element `i`, from its warp's address.
Place PlaceOf(const Function& f, uint32_t thread, uint32_t i) {
  if (f.Has("16x32bx2")) return {thread % 16, thread / 16 * f.fixed + i};
  return {f.row(thread, i), f.column(thread, i)};
}

void CheckLoadOrStore(Context& c, const Function& f) {
  const bool halves = f.Has("16b"), loads = f.Has("ld");
  const uint32_t count = f.registers << halves;
  const uint32_t mask = halves ? 0xFFFF : ~0U;
  const uint32_t width = PlaceOf(f, kWarpLanes - 1, count - 1).column + 1;
  const uint32_t first_column = width < kTensorColumns ? c.Random(1, 7) : 0;
  const uint32_t first_lane = f.Has("32x32b") ? 0 : 16 * c.Random(0, 1);
  TensorScript script(c, 1, (first_column + width + 7) / 8 * 8);
  // The kernel takes the address from the first argument, whichever parameter that is.
  const uint32_t address = first_lane << 16 | first_column;
  script.Add(f.name, {{"fragment", address}, {"address", address}, {"split", f.fixed}});
  auto registers = c.RandomVector<uint32_t>(kTensorLanes * f.registers, 0, UINT32_MAX);
  const auto fragments = c.Input(registers);
  std::vector<uint32_t> actual = script.Run(fragments.data());

  for (uint32_t thread = 0; thread < kTensorLanes; ++thread) {
    for (uint32_t i = 0; i < count; ++i) {
      const Place place = PlaceOf(f, thread % kWarpLanes, i);
      uint32_t& cell = script.Cell(0, thread / kWarpLanes * kWarpLanes + first_lane + place.lane,
                                   first_column + place.column);
      uint32_t& word = registers[thread * f.registers + (i >> halves)];
      const uint32_t shift = halves ? i % 2 * 16 : 0;
      if (loads) {
        word = (word & ~(mask << shift)) | (cell & mask) << shift;
      } else {
        // PTX does not say what unpacking leaves in a cell's high half.
        cell = word >> shift & mask;
        actual[&cell - script.cells.data()] &= mask;
      }
    }
  }
  script.Expect(actual);
  c.Expect(fragments, registers, "the registers, by thread", f.registers);
}

// The row of the source that a lane gets, or -1.
int32_t RowOfLane(const Function& f, uint32_t lane) {
  const uint32_t warp = lane / kWarpLanes, row = lane % kWarpLanes;
  if (f.Has("4x256b")) return row == 0 ? static_cast<int32_t>(warp) : -1;
  if (f.Has("warpx4")) return row;
  if (f.Has("02_13")) return warp % 2 * kWarpLanes + row;
  if (f.Has("01_23")) return warp / 2 * kWarpLanes + row;
  return lane;
}

// Makes the copy, and then the commit.
void CheckCopyAndCommit(Context& c, const Function& copy, const Function& commit) {
  constexpr uint32_t kColumn = 8;
  const uint32_t group = BlockGroup(copy);
  const bool multicast = commit.Has("multicast");
  const uint32_t bytes = copy.Has("128x256b") || copy.Has("4x256b") ? 32 : 16;
  const ElementType& type = FindElementType(copy.Has("b6x16")   ? "e3m2"
                                            : copy.Has("b4x16") ? "e2m1"
                                                                : "u8");
  const OperandTile tile = {.start = 1024, .leading_bytes = 128, .stride_bytes = 384, .swizzle = 0};
  TensorScript script(c, multicast ? 2 : group, 24);
  std::vector<Bytes> rows;
  for (uint32_t i = 0; i < group * kTensorLanes; ++i) {
    rows.push_back(Tabulate<uint8_t>(
        bytes, [&](size_t) { return c.Random(0, (1 << type.width()) - 1) << type.shift; }));
    script.PutRow(i / kTensorLanes, tile, i % kTensorLanes,
                  PackWithPadding(rows.back(), type.width(), type.shift));
  }
  script.Add(copy.name, {{"address", kColumn}}, {{"descriptor", tile}});
  script.waiters = multicast ? c.Random(2, 3) : 1;
  script.Add(commit.name, {{"mbarrier", kTensorMbarrier}, {"mask", script.waiters}});
  const std::vector<uint32_t> actual = script.Run();
  for (uint32_t block = 0; block < group; ++block) {
    for (uint32_t lane = 0; lane < kTensorLanes; ++lane) {
      const int32_t row = RowOfLane(copy, lane);
      if (row < 0) continue;
      std::memcpy(&script.Cell(block, lane, kColumn), rows[block * kTensorLanes + row].data(),
                  bytes);
    }
  }
  script.Expect(actual);
}

void CheckCopy(Context& c, const Function& f) {
  CheckCopyAndCommit(c, f, FindFunction(Text("tcgen05_commit_cta_group_", BlockGroup(f))));
}

void CheckCommit(Context& c, const Function& f) {
  CheckCopyAndCommit(c, FindFunction(Text("tcgen05_cp_cta_group_", BlockGroup(f), "_128x256b")), f);
}

// Each of a warp's rows but the last takes the 32 bytes of the next.
void CheckShift(Context& c, const Function& f) {
  constexpr uint32_t kColumn = 8;
  const uint32_t group = BlockGroup(f), first = kWarpLanes * c.Random(0, 3);
  TensorScript script(c, group, 24);
  script.Add(f.name, {{"address", first << 16 | kColumn}});
  script.Commit(group);
  const std::vector<uint32_t> actual = script.Run();
  for (uint32_t block = 0; block < group; ++block) {
    for (uint32_t lane = first; lane < first + kWarpLanes - 1; ++lane) {
      std::memcpy(&script.Cell(block, lane, kColumn), &script.Cell(block, lane + 1, kColumn), 32);
    }
  }
  script.Expect(actual);
}

}  // namespace

TENON_CASES(tensor_moves) {
  RegisterTensorSweep(CheckLoadOrStore, [](const Function& f) { return f.registers != 0; });
  RegisterTensorSweep(CheckCopy, [](const Function& f) { return f.Has("cp"); });
  RegisterTensorSweep(CheckCommit, [](const Function& f) { return f.Has("commit"); });
  RegisterTensorSweep(CheckShift, [](const Function& f) { return f.Has("shift"); });
}

}  // namespace tenon::conform
