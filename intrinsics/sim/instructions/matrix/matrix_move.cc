// ldmatrix, stmatrix and movmatrix. Each row in memory is 16 bytes, at an address that one lane
// gives. The lanes that access it are those whose registers hold it.
#include <cstring>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/instructions/swizzle.h"
#include "intrinsics/sim/machine/cluster.h"
#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kRowBytes = 16;
// A register of the warp holds eight rows.
constexpr uint32_t kRegisterRows = 8;

enum class Layout : uint8_t {
  kPlain,
  kHalvesTransposed,  // m8n8
  kBytesLoaded,       // m16n16
  kBytesStored,       // m16n8
};

struct MatrixMove {
  Space space;
  Layout layout;
  uint32_t packed_bits = 0;  // of each element in memory, if it is widened to a byte
};

void TransposeHalves(const void* from, void* to) {
  using Halves = uint16_t __attribute__((vector_size(128)));
  Halves halves;
  std::memcpy(&halves, from, sizeof(halves));
#define COLUMN(c) c, 8 + (c), 16 + (c), 24 + (c), 32 + (c), 40 + (c), 48 + (c), 56 + (c)
  halves = __builtin_shufflevector(halves, halves, COLUMN(0), COLUMN(1), COLUMN(2), COLUMN(3),
                                   COLUMN(4), COLUMN(5), COLUMN(6), COLUMN(7));
#undef COLUMN
  std::memcpy(to, &halves, sizeof(halves));
}

// Where byte `byte` of a lane's register `index` lies among the rows.
uint32_t PlaceOfByte(Layout layout, uint32_t index, uint32_t lane, uint32_t byte) {
  if (layout == Layout::kBytesLoaded) {
    return (index / 2 * 16 + lane % 4 * 4 + byte) * kRowBytes + index % 2 * 8 + lane / 4;
  }
  return (index * 8 + lane % 4 * 2 + byte % 2) * kRowBytes + byte / 2 * 8 + lane / 4;
}

Lanes HoldersOf(Layout layout, uint32_t row) {
  if (layout == Layout::kPlain) return 0xfU << row % 8 * 4;
  return 0x11111111U << (layout == Layout::kBytesLoaded ? row % 16 / 4 : row % 8 / 2);
}

bool IsSharedOut(const MatrixMove& move) {
  return move.layout <= Layout::kHalvesTransposed && move.packed_bits == 0;
}

Span LocateRow(Warp& warp, const Instruction& instruction, uint32_t lane, Use use) {
  const Span span = Locate({warp, lane}, instruction.Detail<MatrixMove>().space,
                           warp.Address(instruction[0], lane), kRowBytes, kRowBytes, use);
  if (span.region != &warp.block->shared) {
    Fail({warp, lane}, Fault::kOutOfRange, "its address is not in the block's shared memory");
  }
  return span;
}

// As the first matrix's addresses show it.
std::optional<Swizzle> SwizzleOf(const Warp& warp, const Instruction& instruction) {
  uint32_t offsets[kRegisterRows];
  for (uint32_t row = 0; row < kRegisterRows; ++row) {
    offsets[row] = warp.Address(instruction[0], row) & kSharedOffsetMask;
  }
  return SwizzleOfRows(offsets);
}

// The operands are the address and the registers.
void Load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& move = instruction.Detail<MatrixMove>();
  const Operands registers = instruction.operands.subspan(1);
  Row matrices[4];
  auto* rows = reinterpret_cast<uint8_t*>(matrices);
  Access access(warp, lanes);
  for (uint32_t row = 0; row < kRegisterRows * registers.size(); ++row) {
    const Span span = LocateRow(warp, instruction, row, Use::kRead);
    access.SetLanes(HoldersOf(move.layout, row));
    if (IsSharedOut(move)) {
      access.ReadSharedOut(span);
    } else {
      access.Read(move.packed_bits == 0 ? span : span.Part(0, 2 * move.packed_bits));
    }
    std::memcpy(rows + row * kRowBytes, span.data, kRowBytes);
    if (move.packed_bits != 0) WidenToBytes(rows + row * kRowBytes, move.packed_bits, 0);
  }
  if (const auto swizzle = SwizzleOf(warp, instruction)) {
    CheckSwizzle({warp, 0}, LocateRow(warp, instruction, 0, Use::kRead), *swizzle, "ldmatrix",
                 "address pattern");
  }
  for (uint32_t i = 0; i < registers.size(); ++i) {
    auto* out = warp.Out<uint8_t>(registers[i]);
    if (move.layout == Layout::kPlain) {
      std::memcpy(out, &matrices[i], sizeof(Row));
    } else if (move.layout == Layout::kHalvesTransposed) {
      TransposeHalves(&matrices[i], out);
    } else {
      for (uint32_t j = 0; j < sizeof(Row); ++j)
        out[j] = rows[PlaceOfByte(move.layout, i, j / 4, j % 4)];
    }
  }
}

void Store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& move = instruction.Detail<MatrixMove>();
  const Operands registers = instruction.operands.subspan(1);
  Row matrices[4];
  auto* rows = reinterpret_cast<std::byte*>(matrices);
  for (uint32_t i = 0; i < registers.size(); ++i) {
    const auto* in = warp.In<std::byte>(registers[i]);
    if (move.layout == Layout::kPlain) {
      std::memcpy(&matrices[i], in, sizeof(Row));
    } else if (move.layout == Layout::kHalvesTransposed) {
      TransposeHalves(in, &matrices[i]);
    } else {
      for (uint32_t j = 0; j < sizeof(Row); ++j)
        rows[PlaceOfByte(move.layout, i, j / 4, j % 4)] = in[j];
    }
  }
  Access access(warp, lanes);
  if (const auto swizzle = SwizzleOf(warp, instruction)) access.Tag(static_cast<uint8_t>(*swizzle));
  for (uint32_t row = 0; row < kRegisterRows * registers.size(); ++row) {
    const Span span = LocateRow(warp, instruction, row, Use::kWrite);
    const std::byte* value = rows + row * kRowBytes;
    access.SetLanes(HoldersOf(move.layout, row));
    IsSharedOut(move) ? access.WriteSharedOut(span, value) : access.Write(span, value);
    std::memcpy(span.data, value, kRowBytes);
  }
}

void Transpose(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  TransposeHalves(warp.In(instruction[1]), warp.Out(instruction[0]));
}

void DecodeMove(Decoder& decoder, bool stores) {
  TakeSyncAligned(decoder);
  if (stores) decoder.NeedsSm(90);
  const Shape shape = TakeShape(decoder);
  const bool transposed = decoder.Take("trans");
  uint32_t registers = TakeRepeats(decoder);
  MatrixMove move = {decoder.TakeSpace(), transposed ? Layout::kHalvesTransposed : Layout::kPlain};
  bool exists = false;
  if (shape == Shape{8, 8}) {
    exists = decoder.Take("b16");
  } else {
    NeedsSpecificTarget(decoder, 100, 129, "a Blackwell target that ends in a or f");
    if (!stores && decoder.Take("b8x16")) {
      move.packed_bits =
          decoder.TakeOne<uint32_t>({{"b6x16_p32", 6}, {"b4x16_p64", 4}}).value_or(0);
    }
    if (transposed) {
      exists =
          shape == Shape{16, stores ? 8U : 16U} && (move.packed_bits != 0 || decoder.Take("b8"));
      move.layout = stores ? Layout::kBytesStored : Layout::kBytesLoaded;
      registers *= stores ? 1 : 2;
    } else {
      exists = shape == Shape{8, 16} && move.packed_bits != 0;
    }
  }
  if (!exists || registers > 4) decoder.Malformed("it has no such shape, count and type");
  move.space = decoder.Address(decoder[stores ? 0 : 1], move.space);
  (stores ? ReadVector : WriteVector)(decoder, decoder[stores ? 1 : 0], registers, kB32);
  decoder.Run(stores ? Store : Load, move);
}

void DecodeTranspose(Decoder& decoder) {
  TakeSyncAligned(decoder);
  if (!decoder.Take("m8n8") || !decoder.Take("trans") || !decoder.Take("b16")) {
    decoder.Malformed("it needs .m8n8.trans.b16");
  }
  decoder.Write(decoder[0], kB32);
  decoder.Read(decoder[1], kB32);
  decoder.Run(Transpose);
}

const Opcodes opcodes = {
    {"ldmatrix", [](Decoder& decoder) { DecodeMove(decoder, /*stores=*/false); }},
    {"stmatrix", [](Decoder& decoder) { DecodeMove(decoder, /*stores=*/true); }},
    {"movmatrix", DecodeTranspose},
};

}  // namespace
}  // namespace tenon::sim
