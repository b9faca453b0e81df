// tcgen05.ld, st, cp and shift.
#include <algorithm>
#include <bit>
#include <cmath>

#include "intrinsics/sim/instructions/matrix/in_flight.h"
#include "intrinsics/sim/instructions/matrix/shared_tile.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/tensor_memory.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

using Kind = TensorOperation::Kind;

enum class Fragment : uint8_t { k32x32b, k16x32bx2, k16x64b, k16x128b, k16x256b };

// tcgen05.ld.red
struct Reduction {
  Type::Kind type;
  bool largest, absolute, keeps_nan;
};

// The operands are the address, the registers, and a reduction's result.
struct Transfer {
  // Relative to the address, and counting a packed pair of columns as one.
  std::pair<uint32_t, uint32_t> LaneAndColumn(uint32_t thread, uint32_t i) const {
    switch (fragment) {
      case Fragment::k32x32b:
        return {thread, i};
      case Fragment::k16x32bx2:
        return {thread % 16, i};
      case Fragment::k16x64b:
        return {thread / 4 + thread % 2 * 8, i * 2 + thread / 2 % 2};
      case Fragment::k16x128b:
        return {thread / 4 + i % 2 * 8, i / 2 * 4 + thread % 4};
      default:
        return {thread / 4 + i / 2 % 2 * 8, i / 4 * 8 + thread % 4 * 2 + i % 2};
    }
  }

  Fragment fragment;
  uint32_t registers;
  bool packed;
  uint32_t split = 0;  // the columns from the first 16 threads' to the others'
  std::optional<Reduction> reduction;
};

TensorAddress AddressOf(Warp& warp, const Instruction& instruction, uint32_t lanes) {
  Uniform(warp, instruction[0], "address");
  TensorAddress address(warp.Address(instruction[0], 0));
  const uint32_t own = warp.index % 4 * kWarpSize;
  const bool outside = address.lane / kWarpSize * kWarpSize != own;
  // The hardware takes the quarter from the warp, and DeepGEMM leaves it out of its addresses.
  const bool left_out = outside && address.lane < kWarpSize;
  if (outside && (!left_out || FirstWarning(warp, Fault::kTensorMemory))) {
    Report report({warp, 0}, Fault::kTensorMemory,
                  Format("its address is in lane %u, but warp %u can reach only lanes %u to %u",
                         address.lane, warp.index, own, own + kWarpSize - 1));
    report.Remedy("add (warp % 4 * 32) << 16 to the allocation's address");
    left_out ? report.Warn() : report.Fail();
  }
  if (address.lane % lanes != 0) {
    Fail({warp, 0}, Fault::kMisaligned, "its address is in lane %u, which is no multiple of %u",
         address.lane, lanes);
  }
  address.lane = own + address.lane % kWarpSize;
  return address;
}

uint32_t Reduce(const Reduction& reduction, uint32_t a, uint32_t b) {
  if (reduction.type != Type::Kind::kFloat) {
    const uint32_t flip = reduction.type == Type::Kind::kSigned ? 1U << 31 : 0;
    return ((a ^ flip) < (b ^ flip)) == reduction.largest ? b : a;
  }
  const uint32_t mask = reduction.absolute ? ~0U >> 1 : ~0U;
  const auto x = std::bit_cast<float>(a & mask), y = std::bit_cast<float>(b & mask);
  if (reduction.keeps_nan && std::isunordered(x, y)) return Encode(Element::kF32, NAN);
  return Encode(Element::kF32, reduction.largest ? Larger(x, y) : Smaller(x, y));
}

template <bool kStores>
void Move(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto& transfer = instruction.Detail<Transfer>();
  const Operands registers = instruction.operands.subspan(1, transfer.registers);
  const uint32_t height = transfer.fragment == Fragment::k32x32b ? 32 : 16;
  const TensorAddress address = AddressOf(warp, instruction, height);
  const uint32_t columns = transfer.registers << (transfer.fragment >= Fragment::k16x64b)
                                              << transfer.packed;

  TensorMemory& memory = TensorMemory::Of(*warp.block);
  const TensorOperation operation =
      TensorOrder::Of(warp).Start(kStores ? Kind::kStore : Kind::kLoad, 0);
  const auto access = kStores ? &TensorMemory::Write : &TensorMemory::Read;
  if (transfer.fragment != Fragment::k16x32bx2 || transfer.split <= columns) {
    (memory.*access)(warp, operation,
                     {LaneRange(address.lane, height), address.column, columns + transfer.split});
  } else {
    for (const uint32_t column : {address.column, address.column + transfer.split}) {
      (memory.*access)(warp, operation, {LaneRange(address.lane, height), column, columns});
    }
  }

  for (uint32_t i = 0; i < registers.size(); ++i) {
    const uint32_t* in = warp.In(registers[i]);
    uint32_t* out = kStores ? nullptr : warp.Out(registers[i]);
    if (transfer.fragment == Fragment::k32x32b && !transfer.packed) {
      uint32_t* cells = memory.Column(address.column + i) + address.lane;
      std::copy_n(kStores ? in : cells, kWarpSize, kStores ? cells : out);
      continue;
    }
    for (uint32_t thread = 0; thread < kWarpSize; ++thread) {
      const auto [lane, word] = transfer.LaneAndColumn(thread, i);
      const uint32_t column =
          address.column + (word << transfer.packed) + thread / 16 * transfer.split;
      uint32_t* cell = memory.Column(column) + address.lane + lane;
      if (kStores && transfer.packed) {
        *cell = in[thread] & 0xffff;
        memory.Column(column + 1)[address.lane + lane] = in[thread] >> 16;
      } else if (kStores) {
        *cell = in[thread];
      } else {
        out[thread] = transfer.packed
                          ? (*cell & 0xffff) | memory.Column(column + 1)[address.lane + lane] << 16
                          : *cell;
      }
    }
  }
  if (kStores) return;
  for (uint32_t thread = 0; transfer.reduction && thread < kWarpSize; ++thread) {
    uint32_t result = warp.In(registers[0])[thread];
    for (const Operand& operand : registers)
      result = Reduce(*transfer.reduction, result, warp.In(operand)[thread]);
    warp.Out(instruction.operands.back())[thread] = result;
  }
  RegistersInFlight::Of(warp).Load(instruction.operands.subspan(1), operation.done);
}

void DecodeTransfer(Decoder& decoder, bool stores) {
  using enum Fragment;
  NeedsTensorMemory(decoder);
  TakeSyncAligned(decoder);
  const auto fragment = decoder.TakeOne<Fragment>({{"32x32b", k32x32b},
                                                   {"16x32bx2", k16x32bx2},
                                                   {"16x64b", k16x64b},
                                                   {"16x128b", k16x128b},
                                                   {"16x256b", k16x256b}});
  if (!fragment) decoder.Malformed("it has no shape");
  Transfer transfer = {*fragment,
                       TakeRepeats(decoder) * (fragment == k16x256b   ? 4
                                               : fragment == k16x128b ? 2
                                                                      : 1),
                       decoder.Take(stores ? "unpack::16b" : "pack::16b")};
  if (transfer.registers > 128) decoder.Malformed("it moves more than 128 registers");
  const Type type = decoder.TakeType();
  if (!stores && decoder.Take("red")) {
    NeedsSpecificTarget(decoder, 101, 119, "sm_103a, sm_110a or their families");
    const std::string_view which = decoder.TakeAny({"min", "max"});
    const bool floats = type == kF32;
    transfer.reduction = {type.kind, which == "max", floats && decoder.Take("abs"),
                          floats && decoder.Take("NaN")};
    if (which.empty() || fragment > k16x32bx2 || transfer.packed || transfer.registers < 2) {
      decoder.Malformed("it has no such reduction");
    }
  }
  if (type.bits != 32) decoder.Malformed("its type must have 32 bits");

  const size_t address = stores ? 0 : transfer.reduction ? 2 : 1;
  ReadTensorAddress(decoder, decoder[address]);
  if (fragment == k16x32bx2) {
    const int64_t split = decoder.Integer(decoder[address + 1]);
    if (split < 0 || split >= kTensorColumns) decoder.Malformed("its split is out of range");
    transfer.split = split;
  }
  if (stores) {
    ReadVector(decoder, decoder[fragment == k16x32bx2 ? 2 : 1], transfer.registers);
    return decoder.Run(Move<true>, transfer);
  }
  std::vector<ptx::Operand> results = decoder.Elements(decoder[0], transfer.registers);
  if (transfer.reduction) results.push_back(decoder[1]);
  for (const ptx::Operand& result : results) {
    decoder.Write(result, kB32);
    if (result.kind != ptx::Operand::Kind::kSink) decoder.Watch();
  }
  decoder.Run(Move<false>, transfer);
}

// The operands are the address and the descriptor.
struct Copy {
  // The row that a lane gets, in all but 4x256b.
  uint32_t RowOf(uint32_t lane) const {
    return neighbours_pair ? lane / 64 * kWarpSize + lane % kWarpSize : lane % rows;
  }

  uint32_t group;
  uint32_t rows, row_bytes;
  bool neighbours_pair = false;   // .warpx2::01_23
  std::optional<Element> padded;  // an element of the size that the source packs
};

void RunCopy(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& copy = instruction.Detail<Copy>();
  const bool four = copy.rows == 4;
  const uint32_t columns = copy.row_bytes / 4;
  Panel& panel = warp.launch->states.Get<Multiplier>().a;
  for (const uint32_t issuer : EachLane(lanes)) {
    const Thread thread = {warp, issuer};
    const TensorAddress address(warp.Address(instruction[0], issuer));
    if (address.lane >= (four ? kWarpSize : 1)) {
      Fail(thread, Fault::kTensorMemory,
           "its address is in lane %u, which leaves no room for its rows", address.lane);
    }
    // Each quarter gets one of four rows.
    const TensorLanes targets =
        four ? kAllTensorLanes / kAllLanes << address.lane : kAllTensorLanes;
    const auto descriptor =
        MatrixDescriptor::OfTcgen05(thread, warp.Get(instruction[1], issuer), "the source");
    const TensorOperation operation =
        TensorOrder::Of(warp).Start(four ? Kind::kCopyFour : Kind::kCopy, issuer);
    Access access(warp, LaneBit(issuer), operation.done, Proxy::kAsync);
    for (Block& block : BlocksOfGroup(thread, copy.group)) {
      TensorMemory& memory = TensorMemory::Of(block);
      memory.Write(warp, operation, {targets, address.column, columns});
      const SharedTile tile(thread, block.rank, descriptor, {0, copy.rows, copy.row_bytes});
      tile.Read(access);
      panel.Reset(std::max(copy.rows, 8U), columns);
      tile.Load(panel, 0);
      if (copy.padded) panel.RemovePadding(*copy.padded);
      for (uint32_t i = 0; i < columns; ++i) {
        uint32_t* cells = memory.Column(address.column + i);
        for (uint32_t lane = 0; lane < kTensorLanes; lane += kWarpSize) {
          std::copy_n(panel.Word(i) + (four ? lane / kWarpSize : copy.RowOf(lane)),
                      four ? 1 : kWarpSize, cells + lane + address.lane);
        }
      }
    }
  }
}

void DecodeCopy(Decoder& decoder) {
  Copy copy = {.group = TakeGroup(decoder)};
  const auto shape = decoder.TakeOne<std::pair<uint32_t, uint32_t>>({{"128x256b", {128, 32}},
                                                                     {"4x256b", {4, 32}},
                                                                     {"128x128b", {128, 16}},
                                                                     {"64x128b", {64, 16}},
                                                                     {"32x128b", {32, 16}}});
  if (!shape) decoder.Malformed("it has no shape");
  std::tie(copy.rows, copy.row_bytes) = *shape;
  copy.neighbours_pair = copy.rows == 64 && decoder.Take("warpx2::01_23");
  if (copy.rows == 64 ? !copy.neighbours_pair && !decoder.Take("warpx2::02_13")
                      : copy.rows == 32 && !decoder.Take("warpx4")) {
    decoder.Malformed("its shape needs a multicast to warps");
  }
  if (decoder.Take("b8x16")) {
    copy.padded =
        decoder.TakeOne<Element>({{"b6x16_p32", Element::kE3m2}, {"b4x16_p64", Element::kE2m1}});
    if (!copy.padded) decoder.Malformed("it needs the source's format");
  }
  ReadTensorAddress(decoder, decoder[0]);
  decoder.Read(decoder[1], kB64);
  decoder.Run(RunCopy, copy);
}

void RunShift(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint32_t kColumns = 8;
  for (const uint32_t issuer : EachLane(lanes)) {
    const TensorAddress address(warp.Address(instruction[0], issuer));
    if (address.lane % kWarpSize != 0 || address.lane >= kTensorLanes) {
      Fail({warp, issuer}, Fault::kMisaligned, "its address is in lane %u, and not 0, 32, 64 or 96",
           address.lane);
    }
    const TensorOperation operation = TensorOrder::Of(warp).Start(Kind::kShift, issuer);
    for (Block& block : BlocksOfGroup({warp, issuer}, instruction.Detail<uint32_t>())) {
      TensorMemory& memory = TensorMemory::Of(block);
      memory.Update(warp, operation,
                    {LaneRange(address.lane, kWarpSize), address.column, kColumns});
      ShiftDown(memory, address.lane, address.column, kColumns);
    }
  }
}

void DecodeShift(Decoder& decoder) {
  decoder.Run(RunShift, TakeGroup(decoder));
  if (!decoder.Take("down")) decoder.Malformed("it needs .down");
  ReadTensorAddress(decoder, decoder[0]);
}

const Opcodes opcodes = {
    {"tcgen05.ld", [](Decoder& decoder) { DecodeTransfer(decoder, /*stores=*/false); }},
    {"tcgen05.st", [](Decoder& decoder) { DecodeTransfer(decoder, /*stores=*/true); }},
    {"tcgen05.cp", DecodeCopy},
    {"tcgen05.shift", DecodeShift},
};

}  // namespace
}  // namespace tenon::sim
