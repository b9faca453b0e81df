// Oracles for bulk and tensor copies. Each mode is a list of where each 16 bytes of shared memory
// lie in global memory.
#include <algorithm>
#include <optional>

#include "tenon/tenon.h"
#include "tests/conformance/sweep/combine.h"

namespace tenon::conform {
namespace {

using Desc = tenon_tensor_map_desc;

constexpr uint32_t kPiece = 16;
constexpr uint32_t kTile = 256;  // its offset in shared memory
constexpr int64_t kOutside = -1;

struct Transfer {
  Buffer<uint8_t> global;
  Arguments arguments;
  std::vector<int64_t> pieces;
};

void CheckLoad(Context& c, const Function& f, Transfer transfer) {
  const bool paired = f.Has("cta_group_2");
  const uint32_t mask = f.Has("multicast") ? 0b1101 : 0b0010;
  const Bytes memory = c.RandomVector<uint8_t>(transfer.global.size(), 0, 255);
  transfer.global.Write(memory);
  Script script(c, 4);
  Bytes expected = script.shared;
  for (uint32_t rank = 0; rank < 4; ++rank) {
    if ((mask >> rank & 1) == 0 || f.Has("prefetch")) continue;
    script.expected_bytes[paired ? rank & ~1U : rank] += transfer.pieces.size() * kPiece;
    uint8_t* to = &expected[rank * kScriptBytes + kTile];
    for (const int64_t piece : transfer.pieces) {
      to = piece == kOutside ? std::fill_n(to, kPiece, 0) : std::copy_n(&memory[piece], kPiece, to);
    }
  }
  transfer.arguments.insert({{"destination", kTile},
                             {"mbarrier", InBlock(0, kCopyMbarrier)},
                             {"mask", mask},
                             {"policy", TENON_L2_EVICT_FIRST}});
  script.Add(f.name, transfer.arguments, 1);
  script.Run();
  c.Expect(script.shared, expected, "shared memory", kScriptBytes);
  c.Expect(transfer.global, memory, "global memory");
}

// Without a type it is a plain store.
void CheckStore(Context& c, const Function& f, Transfer transfer, std::string_view type = "") {
  const uint32_t mask = f.Has("cp_mask") ? 0x9c35 : 0xffff;
  const auto combiner = type.empty() ? std::nullopt : std::optional(Combiner(f, type));
  Script script(c);
  Bytes expected = c.RandomVector<uint8_t>(transfer.global.size(), 0, 255);
  if (combiner) {
    combiner->Randomise(c, expected);
    combiner->Randomise(c, script.shared);
    // As floats, these are subnormal.
    const uint64_t tiny = 3;
    std::memcpy(&script.shared[kTile], &tiny, sizeof tiny);
    std::memcpy(&expected[transfer.pieces[0]], &tiny, sizeof tiny);
  }
  transfer.global.Write(expected);
  for (size_t i = 0; i < transfer.pieces.size(); ++i) {
    if (transfer.pieces[i] == kOutside) continue;
    uint8_t* to = &expected[transfer.pieces[i]];
    const uint8_t* from = &script.shared[kTile + i * kPiece];
    if (combiner) combiner->Combine(to, from, kPiece);
    for (uint32_t k = 0; !combiner && k < kPiece; ++k) to[k] = mask >> k & 1 ? from[k] : to[k];
  }
  transfer.arguments["source"] = kTile;
  transfer.arguments.insert({{"mask", mask}, {"policy", TENON_L2_EVICT_FIRST}});
  script.Add(f.name, transfer.arguments);
  script.Run();
  c.Expect(transfer.global, expected, "global memory");
}

void CheckWithinShared(Context& c, const Function& f) {
  constexpr uint32_t kBytes = 400;
  Script script(c, 2);
  Bytes expected = script.shared;
  if (f.Has("reduce")) {
    const Combiner combiner(f, f.Pick({"u32", "s32", "b32", "u64"}));
    combiner.Randomise(c, script.shared);
    expected = script.shared;
    combiner.Combine(&expected[kScriptBytes + kTile], &expected[16], kBytes);
    script.expected_bytes[1] = kBytes;
  } else {
    std::fill_n(&expected[kTile], kBytes, 0);
  }
  script.Add(f.name, {{"destination", InBlock(1, kTile)},
                      {"source", 16},
                      {"bytes", kBytes},
                      {"mbarrier", InBlock(1, kCopyMbarrier)}});
  script.Run();
  c.Expect(script.shared, expected, "shared memory", kScriptBytes);
}

void CheckBulk(Context& c, const Function& f) {
  if (f.Has("peer") || f.name == "st_bulk") return CheckWithinShared(c, f);
  constexpr uint32_t kPieces = 37;
  const auto global = c.Output<uint8_t>((kPieces + 2) * kPiece);
  const bool reads = f.Has("load") || f.Has("prefetch");
  const Transfer transfer = {global,
                             {{reads ? "source" : "destination", Address(global.data() + kPiece)},
                              {"bytes", kPieces * kPiece}},
                             Tabulate<int64_t>(kPieces, [](size_t i) { return (i + 1) * kPiece; })};
  if (reads) return CheckLoad(c, f, transfer);
  if (f.Has("store")) return CheckStore(c, f, transfer);
  CheckStore(c, f, transfer,
             f.Pick({"u32", "s32", "b32", "u64", "s64", "b64", "f16", "bf16", "f32", "f64"}));
}

struct ElementType {
  std::string_view name;
  tenon_element element;
  uint32_t bytes;
  std::string_view operations;  // that the contracts allow
};

constexpr ElementType kElements[] = {
    {"u32", TENON_ELEMENT_U32, 4, "add min max inc dec and or xor"},
    {"s32", TENON_ELEMENT_I32, 4, "add min max and or xor"},
    {"u64", TENON_ELEMENT_U64, 8, "add min max and or xor"},
    {"s64", TENON_ELEMENT_I64, 8, "min max"},
    {"f16", TENON_ELEMENT_F16, 2, "add min max"},
    {"bf16", TENON_ELEMENT_BF16, 2, "add min max"},
    {"f32", TENON_ELEMENT_F32, 4, "add"},
    {"f64", TENON_ELEMENT_F64, 8, "add"},
};

// Rows of three pieces, with a gap after each. A copy takes two pieces from the last one on.
struct Tensor {
  Tensor(const Function& f, const ElementType& type) : per_piece(kPiece / type.bytes) {
    const uint32_t rank = f.Pick({"1d", "2d", "3d", "4d", "5d"})[0] - '0';
    desc = {.element = type.element, .rank = rank, .sizes = {3 * per_piece, 5, 4, 3, 2}};
    for (uint32_t axis = 1; axis < rank; bytes *= desc.sizes[axis++])
      desc.pitches[axis - 1] = bytes;
  }

  // Adds the row at these coordinates, of which the first is ignored.
  void Take(const std::vector<int32_t>& at) {
    int64_t place = 2 * kPiece;
    for (uint32_t axis = 1; axis < desc.rank && place != kOutside; ++axis) {
      const bool inside = at[axis] >= 0 && at[axis] < static_cast<int32_t>(desc.sizes[axis]);
      place = inside ? place + at[axis] * desc.pitches[axis - 1] : kOutside;
    }
    pieces.insert(pieces.end(), {place, kOutside});
  }

  Transfer Finish(Context& c, Arguments arguments) {
    const auto global = c.Output<uint8_t>(bytes);
    desc.base = global.data();
    arguments["map"] = Address(c.DeviceMap(desc).data());
    return {global, arguments, pieces};
  }

  uint32_t per_piece;
  uint64_t bytes = 4 * kPiece;
  Desc desc;
  std::vector<int64_t> pieces;
};

Transfer Tiled(Context& c, const Function& f, const ElementType& type) {
  Tensor tensor(f, type);
  const uint32_t box[] = {2 * tensor.per_piece, 3, 2, 2, 2};
  const std::vector<int32_t> start = {0, 3, 2, 1, 0};
  std::ranges::copy(box, tensor.desc.box);
  uint32_t rows = 1;
  for (uint32_t axis = 1; axis < tensor.desc.rank; ++axis) rows *= box[axis];
  for (uint32_t row = 0; row < rows; ++row) {
    std::vector<int32_t> at = start;
    for (uint32_t axis = 1, rest = row; axis < 5; rest /= box[axis++]) at[axis] += rest % box[axis];
    tensor.Take(at);
  }
  return tensor.Finish(
      c, {{"x", box[0]}, {"y", start[1]}, {"z", start[2]}, {"w", start[3]}, {"v", start[4]}});
}

Transfer Gathered(Context& c, const Function& f, const ElementType& type) {
  Tensor tensor(f, type);
  tensor.desc.box[0] = 2 * tensor.per_piece;
  tensor.desc.box[1] = 1;
  for (const int32_t row : {4, 0, 9, 2}) tensor.Take({0, row});
  return tensor.Finish(
      c, {{"column", tensor.desc.box[0]}, {"row0", 4}, {"row1", 0}, {"row2", 9}, {"row3", 2}});
}

// A load's window has padding, and a store's lies inside. Both step by two along w.
Transfer Im2col(Context& c, const Function& f, const ElementType& type) {
  Tensor tensor(f, type);
  Desc& desc = tensor.desc;
  const bool loads = f.Has("load") || f.Has("prefetch");
  const uint32_t image = desc.rank - 1;
  const uint32_t channels = 2 * tensor.per_piece;
  desc.im2col = loads ? tenon_im2col{channels, 50, {-1, -2, 0}, {0, -1, -1}}
                      : tenon_im2col{channels, 24, {0, 1, 0}, {0, -1, -1}};
  desc.element_strides[1] = 2;
  const int32_t offsets[] = {loads, 2 * loads, loads};
  std::vector<int32_t> at = {0, desc.im2col.lower_corner[0] + 2, 1, 1, 0};
  at[image] = 0;
  const Arguments arguments = {{"channel", channels},
                               {"w", at[1]},
                               {"h", at[2]},
                               {"d", at[3]},
                               {"image", 0},
                               {"w_offset", offsets[0]},
                               {"h_offset", offsets[1]},
                               {"d_offset", offsets[2]}};
  for (uint32_t pixel = 0; pixel < desc.im2col.pixels; ++pixel) {
    std::vector<int32_t> moved = at;
    for (uint32_t axis = 1; axis < image; ++axis) moved[axis] += offsets[axis - 1];
    tensor.Take(moved);
    for (uint32_t axis = 1; axis <= image; ++axis) {
      at[axis] += axis == 1 ? 2 : 1;
      if (axis == image ||
          at[axis] < static_cast<int32_t>(desc.sizes[axis]) + desc.im2col.upper_corner[axis - 1])
        break;
      at[axis] = desc.im2col.lower_corner[axis - 1];
    }
  }
  return tensor.Finish(c, arguments);
}

void CheckTensor(Context& c, const Function& f) {
  const auto transfer = f.Has("im2col") ? Im2col : f.Has("gather4") ? Gathered : Tiled;
  if (f.Has("store")) return CheckStore(c, f, transfer(c, f, kElements[0]));
  if (!f.Has("reduce")) return CheckLoad(c, f, transfer(c, f, kElements[0]));
  for (const ElementType& type : kElements) {
    if (type.operations.find(Combiner(f, type.name).operation) == std::string_view::npos) continue;
    c.Note(type.name);
    CheckStore(c, f, transfer(c, f, type), type.name);
  }
}

}  // namespace

TENON_CASES(copies) {
  RegisterSweep({"bulk_copy", "copies", CheckBulk});
  RegisterSweep({"tma_extended", "copies", CheckTensor});
  // The host API makes no wide im2col map.
  RegisterSweep(
      {"tma_im2col", "copies", CheckTensor, [](const Function& f) { return !f.Has("w"); }});
}

}  // namespace tenon::conform
