// cp.async.bulk.tensor, its reductions and its prefetch: TMA.
#include <algorithm>

#include "intrinsics/sim/instructions/copy/tensor_box.h"
#include "intrinsics/sim/instructions/copy/tensor_map_proxy.h"

namespace tenon::sim {
namespace {

using Element = TensorMap::Element;

constexpr uint32_t kSharedAlignment = 128;
constexpr uint32_t kLongestRow = 256 * 8;

struct TensorCopy {
  uint32_t coordinates() const { return mode == TensorMode::kFourRows ? 5 : rank; }

  TensorMode mode;
  uint32_t rank;
  bool stores;
  uint32_t map_operand = 0;  // the coordinates and the offsets follow it
  uint32_t offsets = 0;
  Route route;
  std::string_view reduction;  // its name, or empty
};

// A copy's map and box.
struct Transfer {
  Transfer(const Issuers& issuers, const Instruction& instruction, const TensorCopy& copy)
      : place(LocateTensorMap(issuers.thread(), issuers.Address(instruction[copy.map_operand]))),
        map(FetchTensorMap(issuers, place)),
        request(ReadRequest(issuers, instruction, copy)),
        box(issuers.thread(), map, request) {}

  static BoxRequest ReadRequest(const Issuers& issuers, const Instruction& instruction,
                                const TensorCopy& copy) {
    BoxRequest request = {.mode = copy.mode, .rank = copy.rank, .stores = copy.stores};
    uint32_t next = copy.map_operand + 1;
    for (uint32_t i = 0; i < copy.coordinates(); ++i) {
      request.coordinates[i] = static_cast<int32_t>(issuers.Get(instruction[next++]));
    }
    for (uint32_t i = 0; i < copy.offsets; ++i) {
      request.offsets[i] = static_cast<uint16_t>(issuers.Get(instruction[next++]));
    }
    return request;
  }

  Span place;
  TensorMap map;
  BoxRequest request;
  Box box;
};

// ---- Loads ----

void RoundToTf32(std::byte* values, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += 4) {
    uint32_t bits;
    std::memcpy(&bits, values + at, 4);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    bits = (is_nan ? 0x7fffffff : bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
    std::memcpy(values + at, &bits, 4);
  }
}

// Gives each sixteen packed values a piece. The ISA leaves its padding uninitialised.
void SpreadPacked(std::byte* row, uint32_t pieces, uint32_t packed_bytes) {
  for (size_t piece = pieces; piece-- > 0;) {
    std::byte* to = row + piece * kPieceBytes;
    std::memmove(to, row + piece * packed_bytes, packed_bytes);
    std::memset(to + packed_bytes, 0xff, kPieceBytes - packed_bytes);
  }
}

// The row as shared memory gets it, before the swizzle. `inside` is its part of the tensor.
const std::byte* ConvertRow(const Transfer& transfer, const Box::Row& row, const std::byte* inside,
                            std::byte* scratch) {
  const auto& [place, map, request, box] = transfer;
  const bool rounds = map.element == Element::kTf32 || map.element == Element::kTf32Ftz;
  if (row.bytes == box.shared_row_bytes() && !rounds) return inside;
  // An H100 fills every 16 bits with this NaN.
  const uint16_t fill = map.nan_fill != 0 ? 0x7ff7 : 0;
  for (uint32_t at = 0; at < box.row_bytes(); at += 2) std::memcpy(scratch + at, &fill, 2);
  std::copy_n(inside, row.bytes, scratch + row.skipped);
  if (rounds) RoundToTf32(scratch + row.skipped, row.bytes);
  if (map.is_padded()) {
    SpreadPacked(scratch, box.shared_row_bytes() / kPieceBytes, 2 * map.element_bits());
  }
  return scratch;
}

void Load(const Issuers& issuers, const Instruction& instruction) {
  const auto& copy = instruction.Detail<TensorCopy>();
  const Transfer transfer(issuers, instruction, copy);
  const Box box = transfer.box;
  const uint32_t start = issuers.Address(instruction[0]);
  const Receivers receivers(issuers, instruction, copy.route, box.Extent(start), kSharedAlignment,
                            box.bytes());
  if (receivers.empty()) return;
  HoldTensorMap(issuers, transfer.place, receivers.source_read());
  for (const Receivers::Receiver& receiver : receivers) {
    Access access(issuers.warp, issuers.lanes, receiver.done, Proxy::kAsync);
    access.Tag(static_cast<uint8_t>(box.swizzle()));
    box.ForEachRun(start, [&](uint32_t offset, uint32_t bytes) {
      access.Write(receiver.span.Part(offset, bytes));
    });
  }
  Access source(issuers.warp, issuers.lanes, receivers.source_read(), Proxy::kAsync);
  std::byte scratch[kLongestRow];
  uint32_t index = 0;
  for (const Box::Row& row : box.Rows()) {
    Span inside;
    if (row.bytes != 0) {
      inside = Locate(issuers.thread(), Space::kGlobal, row.address, row.bytes, 1, Use::kRead);
      source.Read(inside);
    }
    const std::byte* from = ConvertRow(transfer, row, inside.data, scratch);
    for (const Receivers::Receiver& receiver : receivers) {
      std::byte* to = receiver.span.data;
      for (uint32_t at = 0; at < box.shared_row_bytes(); at += kPieceBytes) {
        std::memcpy(to + box.PieceOffset(start, index, at), from + at, kPieceBytes);
      }
    }
    ++index;
  }
}

// ---- Stores and reductions ----

// Keeps the low six bits of each byte.
void PackSixBits(std::byte* row, uint32_t values) {
  for (size_t group = 0; group < values / 4; ++group) {
    uint32_t packed = 0;
    for (uint32_t i = 0; i < 4; ++i) {
      packed |= (std::to_integer<uint32_t>(row[4 * group + i]) & 0x3f) << 6 * i;
    }
    std::memcpy(row + 3 * group, &packed, 3);
  }
}

Combiner CombinerFor(Thread thread, std::string_view operation, const TensorMap& map) {
  const bool adds = operation == "add";
  const bool compares = operation == "min" || operation == "max";
  const bool counts = operation == "inc" || operation == "dec";
  const bool bitwise = !adds && !compares && !counts;
  const struct {
    Element element;
    bool allowed;
    const char* type;
  } choices[] = {
      {Element::kU32, true, bitwise ? "b32" : "u32"},
      {Element::kS32, !counts, bitwise ? "b32" : "s32"},
      {Element::kU64, !counts, bitwise ? "b64" : "u64"},
      {Element::kS64, compares, "s64"},
      {Element::kF16, adds || compares, "f16"},
      {Element::kBf16, adds || compares, "bf16"},
      {Element::kF32, adds, "f32"},
      {Element::kF32Ftz, adds, "f32"},
      {Element::kTf32, adds, "f32"},
      {Element::kTf32Ftz, adds, "f32"},
      {Element::kF64, adds, "f64"},
  };
  for (const auto& [element, allowed, type] : choices) {
    if (element == map.element && allowed) return MakeCombiner(operation, type);
  }
  Fail(thread, Fault::kUndefined, "this reduction does not take the map's element, %s",
       map.element_name());
}

void Store(const Issuers& issuers, const Instruction& instruction) {
  const auto& copy = instruction.Detail<TensorCopy>();
  const Thread thread = issuers.thread();
  const Transfer transfer(issuers, instruction, copy);
  const Box box = transfer.box;
  const bool reduces = !copy.reduction.empty();
  const Combiner combiner =
      reduces ? CombinerFor(thread, copy.reduction, transfer.map) : Combiner{};
  const uint64_t start = issuers.Address(instruction[0]);
  const Span from =
      Locate(thread, Space::kShared, start, box.Extent(start), kSharedAlignment, Use::kRead);
  HoldTensorMap(issuers, transfer.place, BulkRead(issuers));
  Access source(issuers.warp, issuers.lanes, BulkRead(issuers), Proxy::kAsync);
  box.ForEachRun(start,
                 [&](uint32_t offset, uint32_t bytes) { source.Read(from.Part(offset, bytes)); });
  CheckSwizzle(thread, from.Part(box.PieceOffset(start, 0, 0), 0), box.swizzle(), "the tensor",
               "map");
  Writer writer(
      issuers, BulkWritten(issuers), reduces ? &combiner : nullptr,
      transfer.map.element == Element::kF32Ftz || transfer.map.element == Element::kTf32Ftz);
  std::byte gathered[kLongestRow];
  const std::vector<Box::Row>& rows = box.Rows();
  for (uint32_t index = 0; index < rows.size(); ++index) {
    const Box::Row& row = rows[index];
    if (row.bytes == 0) continue;
    for (uint32_t at = 0; at < box.shared_row_bytes(); at += kPieceBytes) {
      std::memcpy(gathered + at, from.data + box.PieceOffset(start, index, at), kPieceBytes);
    }
    if (transfer.map.is_padded()) PackSixBits(gathered, box.shared_row_bytes());
    writer.Write(Locate(thread, Space::kGlobal, row.address, row.bytes, 1, Use::kWrite),
                 gathered + row.skipped);
  }
}

void Prefetch(const Issuers& issuers, const Instruction& instruction) {
  const Transfer checked(issuers, instruction, instruction.Detail<TensorCopy>());
}

// ---- Decoding ----

TensorCopy TakeShape(Decoder& decoder, bool stores) {
  using enum TensorMode;
  decoder.NeedsSm(90);
  const auto rank =
      decoder.TakeOne<uint32_t>({{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  if (!rank) decoder.Malformed("it needs one of .1d to .5d");
  const TensorMode mode =
      (stores ? decoder.TakeOne<TensorMode>(
                    {{"tile", kTile}, {"tile::scatter4", kFourRows}, {"im2col_no_offs", kIm2col}})
              : decoder.TakeOne<TensorMode>({{"tile", kTile},
                                             {"tile::gather4", kFourRows},
                                             {"im2col", kIm2col},
                                             {"im2col::w", kIm2colW},
                                             {"im2col::w::128", kIm2colW128}}))
          .value_or(kTile);
  if (mode != kTile && mode != kIm2col) decoder.NeedsSm(100);
  if (mode == kFourRows ? *rank != 2 : mode != kTile && *rank < 3) {
    decoder.Malformed("its mode does not have that number of dimensions");
  }
  TensorCopy copy = {.mode = mode, .rank = *rank, .stores = stores};
  if (!stores && mode >= kIm2col) copy.offsets = mode == kIm2col ? *rank - 2 : 2;
  return copy;
}

// `box` is [map, {coordinates}], and `offsets` is null if the copy has none.
void AddBox(Decoder& decoder, TensorCopy& copy, const ptx::Operand& box,
            const ptx::Operand* offsets) {
  if (box.kind != ptx::Operand::Kind::kAddress || box.elements.size() != 2) {
    decoder.Malformed("it needs [map, {coordinates}]");
  }
  ptx::Operand map = box;
  map.elements.pop_back();
  copy.map_operand = decoder.added();
  decoder.Address(map, Space::kGeneric);
  for (const ptx::Operand& coordinate : decoder.Elements(box.elements[1], copy.coordinates())) {
    decoder.Read(coordinate, kB32);
  }
  if (offsets == nullptr) return;
  for (const ptx::Operand& offset : decoder.Elements(*offsets, copy.offsets)) {
    decoder.Read(offset, kB16);
  }
}

void DecodeLoad(Decoder& decoder, Space to) {
  TensorCopy copy = TakeShape(decoder, /*stores=*/false);
  copy.route = Route::Take(decoder, to, decoder[2]);
  if (const auto group = decoder.TakeAny({"cta_group::1", "cta_group::2"}); !group.empty()) {
    decoder.NeedsSm(100);
    copy.route.pairs = group == "cta_group::2";
  }
  size_t next = 3;
  const ptx::Operand* offsets = copy.offsets != 0 ? &decoder[next++] : nullptr;
  copy.route.TakeMask(decoder, next);
  AddBox(decoder, copy, decoder[1], offsets);
  TakeCacheHint(decoder, next);
  decoder.Run(ForEachCopy<Load>, copy);
}

void DecodeStore(Decoder& decoder, std::string_view reduction) {
  TensorCopy copy = TakeShape(decoder, /*stores=*/true);
  copy.reduction = reduction;
  if (!decoder.Take("bulk_group")) decoder.Malformed("a copy to .global needs .bulk_group");
  if (!reduction.empty() && copy.mode == TensorMode::kFourRows) {
    decoder.Malformed("a reduction cannot scatter");
  }
  decoder.Address(decoder[1], Space::kShared);
  AddBox(decoder, copy, decoder[0], nullptr);
  size_t next = 2;
  TakeCacheHint(decoder, next);
  decoder.Run(ForEachCopy<Store>, copy);
}

void DecodeCopy(Decoder& decoder) {
  const Space to = decoder.TakeSpace();
  const Space from = decoder.TakeSpace();
  if (to == Space::kGlobal && from == Space::kShared) {
    DecodeStore(decoder, "");
  } else if (from == Space::kGlobal && (to == Space::kShared || to == Space::kCluster)) {
    DecodeLoad(decoder, to);
  } else {
    decoder.Malformed("it does not copy between those state spaces");
  }
}

void DecodeReduce(Decoder& decoder) {
  if (decoder.TakeSpace() != Space::kGlobal || decoder.TakeSpace() != Space::kShared) {
    decoder.Malformed("it reduces to .global from .shared::cta");
  }
  const std::string_view reduction =
      decoder.TakeAny({"add", "min", "max", "inc", "dec", "and", "or", "xor"});
  if (reduction.empty()) decoder.Malformed("it names no reduction");
  DecodeStore(decoder, reduction);
}

void DecodePrefetch(Decoder& decoder) {
  if (!decoder.Take("L2") || decoder.TakeSpace() != Space::kGlobal) {
    decoder.Malformed("it needs .L2.global");
  }
  TensorCopy copy = TakeShape(decoder, /*stores=*/false);
  size_t next = 1;
  AddBox(decoder, copy, decoder[0], copy.offsets != 0 ? &decoder[next++] : nullptr);
  TakeCacheHint(decoder, next);
  decoder.Run(ForEachCopy<Prefetch>, copy);
}

const Opcodes opcodes = {{"cp.async.bulk.tensor", DecodeCopy},
                         {"cp.reduce.async.bulk.tensor", DecodeReduce},
                         {"cp.async.bulk.prefetch.tensor", DecodePrefetch}};

}  // namespace
}  // namespace tenon::sim
