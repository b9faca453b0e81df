// wmma. PTX leaves the layout of its fragments open, and here they are those of mma: tiles of 16
// x 8. m8n32k16 is m32n8k16 transposed, and an f16 multiplicand repeats itself to fill eight
// registers.
#include <algorithm>
#include <cstring>

#include "intrinsics/sim/instructions/matrix/mma.h"
#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kHalfRegisters = 8;

bool IsTransposed(const Shape& shape) { return shape.n == 32; }

bool HasShape(const Shape& shape, Element element, bool accumulator) {
  using enum Element;
  if (shape == Shape{16, 16, 16} || shape == Shape{32, 8, 16} || shape == Shape{8, 32, 16}) {
    return element == kF16 || (accumulator ? element == kF32 || element == kS32
                                           : element == kBf16 || element == kS8 || element == kU8);
  }
  if (shape == Shape{16, 16, 8}) return element == (accumulator ? kF32 : kTf32);
  if (shape == Shape{8, 8, 4}) return element == kF64;
  if (shape == Shape{8, 8, 32})
    return accumulator ? element == kS32 : element == kS4 || element == kU4;
  return shape == Shape{8, 8, 128} && element == (accumulator ? kS32 : kB1);
}

// A matrix in memory is `lines` lines of `length` units. A unit is an element, or a word of
// elements that are smaller than a byte.
struct Transfer {
  enum class Role : uint8_t { kA, kB, kAccumulator };

  uint32_t per_register() const { return std::max(4 / unit_bytes, 1U); }
  uint32_t registers() const { return lines * length / kWarpSize / per_register(); }
  // The line and the place in it of a lane's unit `i`.
  std::pair<uint32_t, uint32_t> PlaceOf(uint32_t lane, uint32_t i) const;

  Role role;
  Space space;
  bool stores;
  bool across;  // its lines run along mma's M for A and the accumulator, or along its N for B
  uint32_t unit_bytes, elements_per_unit;
  uint32_t lines, length;
};

std::pair<uint32_t, uint32_t> Transfer::PlaceOf(uint32_t lane, uint32_t i) const {
  const uint32_t width = across ? lines : length;
  uint32_t row = lane / 4, column = 0;
  if (role == Role::kAccumulator) {
    row += i / 4 / (width / 8) * 16 + i / 2 % 2 * 8;
    column = i / 4 % (width / 8) * 8 + lane % 4 * 2 + i % 2;
  } else {
    const uint32_t index = i / per_register(), steps = width / per_register() / 4;
    const bool is_a = role == Role::kA;
    row += is_a ? index / 2 / steps * 16 + index % 2 * 8 : index / steps * 8;
    column =
        ((is_a ? index / 2 : index) % steps * 4 + lane % 4) * per_register() + i % per_register();
  }
  return across ? std::pair(column, row) : std::pair(row, column);
}

// The operands are the address, the stride and the registers.
void Move(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& transfer = instruction.Detail<Transfer>();
  const Thread thread = {warp, 0};
  Uniform(warp, instruction[0], "address");
  const uint64_t stride = Uniform(warp, instruction[1], "stride");
  const uint32_t unit = transfer.unit_bytes, line_bytes = transfer.length * unit;
  const uint64_t pitch = stride * unit / transfer.elements_per_unit;
  const uint32_t alignment = std::min(line_bytes, 16U);
  if (transfer.stores ? pitch < line_bytes : pitch % alignment != 0) {
    Fail(thread, Fault::kUndefined, "its stride of %u elements is %s %u bytes",
         static_cast<uint32_t>(stride), transfer.stores ? "less than" : "no multiple of",
         transfer.stores ? line_bytes : alignment);
  }

  // No lane can know which elements it moves, so the instruction is the whole warp's.
  warp.order.SyncLanes(kAllLanes);
  Access access(warp, kAllLanes);
  std::byte* lines[32];
  for (uint32_t line = 0; line < transfer.lines; ++line) {
    const Span span = Locate(thread, transfer.space, warp.Address(instruction[0], 0) + line * pitch,
                             line_bytes, alignment, transfer.stores ? Use::kWrite : Use::kRead);
    if (span.region == nullptr) {
      Fail(thread, Fault::kOutOfRange, "its address is in neither global nor shared memory");
    }
    transfer.stores ? access.Write(span) : access.Read(span);
    lines[line] = span.data;
  }
  warp.order.SyncLanes(kAllLanes);

  const Operands registers = instruction.operands.subspan(2);
  const uint32_t per_register = transfer.per_register();
  for (uint32_t i = 0; i < registers.size() * per_register; ++i) {
    const Operand& operand = registers[i / per_register];
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const auto [line, place] = transfer.PlaceOf(lane, i % (transfer.registers() * per_register));
      const uint32_t byte = (lane * per_register + i % per_register) * unit;
      if (transfer.stores) {
        std::memcpy(lines[line] + place * unit, warp.In<std::byte>(operand) + byte, unit);
      } else {
        std::memcpy(warp.Out<std::byte>(operand) + byte, lines[line] + place * unit, unit);
      }
    }
  }
}

void DecodeTransfer(Decoder& decoder, bool stores) {
  using Role = Transfer::Role;
  TakeSyncAligned(decoder);
  const std::string_view matrix =
      stores ? decoder.TakeAny({"d"}) : decoder.TakeAny({"a", "b", "c"});
  const std::string_view layout = decoder.TakeAny({"row", "col"});
  const Shape shape = TakeShape(decoder);
  const std::vector<Element> types = TakeElements(decoder);
  if (matrix.empty() || layout.empty()) decoder.Malformed("it needs a matrix and a layout");
  const bool accumulator = matrix >= "c", row_major = layout == "row";
  if (types.size() != 1 || !HasShape(shape, types[0], accumulator)) {
    decoder.Malformed("that type does not have that shape");
  }
  const uint32_t bits = Bits(types[0]);
  const uint32_t rows = matrix == "b" ? shape.k : shape.m,
                 columns = matrix == "a" ? shape.k : shape.n;
  Transfer transfer = {
      .role = accumulator                              ? Role::kAccumulator
              : (matrix == "a") != IsTransposed(shape) ? Role::kA
                                                       : Role::kB,
      .space = decoder.TakeSpace(),
      .stores = stores,
      .across = accumulator ? row_major == IsTransposed(shape) : row_major == (matrix == "b"),
      .unit_bytes = bits < 8 ? 4 : bits / 8,
      .elements_per_unit = bits < 8 ? 32 / bits : 1,
      .lines = row_major ? rows : columns};
  if (bits < 8 && transfer.across) decoder.Malformed("its elements must be packed along K");
  transfer.length = (row_major ? columns : rows) / transfer.elements_per_unit;

  transfer.space = decoder.Address(decoder[stores ? 0 : 1], transfer.space);
  decoder.operand_count() > 2 ? decoder.Read(decoder[2], kB32)
                              : decoder.Constant(row_major ? columns : rows, kB32);
  const uint32_t count =
      types[0] == Element::kF16 && !accumulator ? kHalfRegisters : transfer.registers();
  (stores ? ReadVector : WriteVector)(decoder, decoder[stores ? 1 : 0], count,
                                      RegisterType(types[0]));
  decoder.Run(Move, transfer);
}

void DecodeMultiply(Decoder& decoder) {
  TakeSyncAligned(decoder);
  const Shape shape = TakeShape(decoder);
  const bool transposed = IsTransposed(shape);
  WarpMultiply multiply = {.shape = transposed ? Shape{shape.n, shape.m, shape.k} : shape};
  std::vector<Element> types = TakeElements(decoder);
  if (types.size() == 2) types.insert(types.begin() + 1, 2, Element::kF16);
  TakeArithmetic(decoder, types, multiply);
  if (multiply.a != multiply.b || !HasShape(shape, multiply.a, /*accumulator=*/false)) {
    decoder.Malformed("those types do not have that shape");
  }
  for (uint32_t side = 0; side < 2; ++side) {
    if (decoder.TakeAny({"row", "col"}).empty()) decoder.Malformed("it needs two layouts");
  }

  const auto read_side = [&](size_t index, uint32_t count) {
    const std::vector<ptx::Operand> registers =
        decoder.Elements(decoder[index], multiply.a == Element::kF16 ? kHalfRegisters : count);
    for (uint32_t i = 0; i < count; ++i) decoder.Read(registers[i], RegisterType(multiply.a));
  };
  WriteVector(decoder, decoder[0], multiply.AccumulatorRegisters(types[0]), RegisterType(types[0]));
  read_side(transposed ? 2 : 1, multiply.a_registers());
  read_side(transposed ? 1 : 2, multiply.b_registers());
  ReadVector(decoder, decoder[3], multiply.AccumulatorRegisters(types[3]), RegisterType(types[3]));
  RunWarpMultiply(decoder, multiply);
}

const Opcodes opcodes = {
    {"wmma.load", [](Decoder& decoder) { DecodeTransfer(decoder, /*stores=*/false); }},
    {"wmma.store", [](Decoder& decoder) { DecodeTransfer(decoder, /*stores=*/true); }},
    {"wmma.mma", DecodeMultiply},
};

}  // namespace
}  // namespace tenon::sim
