// ld, ldu and st. With one GPU, a multimem address names one copy, so its forms are these too.
#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/instructions/memory/lane_bytes.h"
#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/instructions/memory/writes.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/machine/mbarrier.h"
#include "intrinsics/sim/order/access.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

// The operands are the address, then the elements.
struct Transfer {
  uint32_t bytes() const { return count * element_bytes; }

  Space space;
  Semantics semantics;
  uint32_t count, element_bytes;
  bool is_signed = false;
  bool read_only = false;
};

// Lanes whose bytes lie in one memory.
struct Batch {
  Span At(uint32_t lane, uint32_t bytes) const { return memory.Part(offsets[lane], bytes); }

  Lanes SameOffset(uint32_t lane) const {
    Lanes same = 0;
    for (uint32_t i = 0; i < kWarpSize; ++i) same |= Lanes{offsets[i] == offsets[lane]} << i;
    return same;
  }

  // This lane and the next ones, if between them they take one whole cell in order.
  Lanes SharingCell(uint32_t lane, Lanes available, uint32_t bytes) const {
    const uint32_t count = Cell::kBytes / bytes;
    if (count < 2 || lane + count > kWarpSize ||
        (memory.offset() + offsets[lane]) % Cell::kBytes != 0) {
      return 0;
    }
    for (uint32_t i = 1; i < count; ++i) {
      if (offsets[lane + i] != offsets[lane] + i * bytes) return 0;
    }
    const Lanes run = (LaneBit(count) - 1) << lane;
    return (run & ~available) == 0 ? run : 0;
  }

  Lanes lanes;
  Span memory;
  bool is_local;
  uint32_t offsets[kWarpSize];
};

// Usually one batch for the warp. A lane is alone if it has local memory, or an address to report.
template <class Visit>
void ForEachBatch(Warp& warp, const Instruction& instruction, Lanes lanes, Use use, Visit visit) {
  const auto& transfer = instruction.Detail<Transfer>();
  const uint32_t bytes = transfer.bytes();
  const Operand& address = instruction[0];
  uint64_t addresses[kWarpSize];
  if (address.bits == 32) {
    const uint32_t* base = warp.In(address);
    const auto offset = static_cast<uint32_t>(address.offset);
    for (uint32_t i = 0; i < kWarpSize; ++i) addresses[i] = base[i] + offset;
  } else if (address.bits == 64) {
    const uint64_t* base = warp.In<uint64_t>(address);
    for (uint32_t i = 0; i < kWarpSize; ++i) addresses[i] = base[i] + address.offset;
  } else {
    for (uint32_t i = 0; i < kWarpSize; ++i) addresses[i] = warp.Address(address, i);
  }
  const uint32_t first = FirstLane(lanes);
  for (const uint32_t lane : EachLane(~lanes)) addresses[lane] = addresses[first];
  // Signed, which AVX2 can compare.
  int64_t low = INT64_MAX, high = INT64_MIN;
  uint64_t any = 0;
  for (const uint64_t at : addresses) {
    low = std::min(low, static_cast<int64_t>(at));
    high = std::max(high, static_cast<int64_t>(at));
    any |= at;
  }
  const auto is_local = [&](uint64_t at) {
    return (transfer.space == Space::kGeneric ? SpaceOf(at) : transfer.space) == Space::kLocal;
  };
  const uint64_t extent = static_cast<uint64_t>(high) - low;
  Batch batch;
  if (any % bytes == 0 && extent <= UINT32_MAX && !is_local(low)) {
    batch.memory = TryLocate({warp, first}, transfer.space, low, extent + bytes, use);
    if (batch.memory.data != nullptr) {
      batch.lanes = lanes;
      batch.is_local = false;
      for (uint32_t i = 0; i < kWarpSize; ++i) batch.offsets[i] = addresses[i] - low;
      return visit(batch);
    }
  }
  std::ranges::fill(batch.offsets, 0);
  for (const uint32_t lane : EachLane(lanes)) {
    batch.lanes = LaneBit(lane);
    batch.is_local = is_local(addresses[lane]);
    batch.memory = Locate({warp, lane}, transfer.space, addresses[lane], bytes, bytes, use);
    visit(batch);
  }
}

uint8_t* WrittenFlags(Warp& warp, const Batch& batch) {
  Stack& stack = warp.stacks[FirstLane(batch.lanes)];
  return &stack.written[batch.memory.data - stack.bytes.data()];
}

void CheckLoads(Warp& warp, const Transfer& transfer, const Batch& batch) {
  const uint32_t bytes = transfer.bytes();
  const Semantics semantics = transfer.semantics;
  Access access(warp, batch.lanes, semantics.scope);
  if (transfer.read_only) access.ReadOnly();
  if (bytes == RacingLoads::kVectorBytes && batch.memory.region->kind == Region::Kind::kGlobal) {
    access.Tag(RacingLoads::kTag);
  }
  for (Lanes rest = batch.lanes; rest != 0;) {
    const uint32_t lane = FirstLane(rest);
    Lanes group = semantics.strong() ? 0 : batch.SharingCell(lane, rest, bytes);
    if (group != 0) {
      access.SetLanes(group);
      access.ReadSharedOut(batch.At(lane, Cell::kBytes));
    } else {
      group = batch.SameOffset(lane) & rest;
      if (semantics.strong()) {
        // An acquire moves the views.
        Access(warp, group, semantics.scope).Read(batch.At(lane, bytes));
        ObserveFlag(warp, group, batch.At(lane, bytes), semantics);
      } else {
        access.SetLanes(group);
        access.Read(batch.At(lane, bytes));
      }
    }
    rest &= ~group;
  }
}

void LoadScrambled(Warp& warp, const Instruction& instruction, const Batch& batch) {
  const auto& transfer = instruction.Detail<Transfer>();
  for (const uint32_t lane : EachLane(batch.lanes)) {
    std::byte vector[RacingLoads::kVectorBytes];
    std::memcpy(vector, batch.At(lane, sizeof vector).data, sizeof vector);
    warp.launch->racing_loads.Scramble(warp.origin(lane), batch.At(lane, 0).data, vector);
    for (uint32_t i = 0; i < transfer.count; ++i) {
      BytesToLane(warp, instruction[1 + i], lane, vector + i * transfer.element_bytes,
                  transfer.element_bytes, transfer.is_signed);
    }
  }
}

void Load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& transfer = instruction.Detail<Transfer>();
  ForEachBatch(warp, instruction, lanes, Use::kRead, [&](const Batch& batch) {
    if (batch.memory.region != nullptr) {
      CheckLoads(warp, transfer, batch);
      if (warp.launch->racing_loads.scrambles() && transfer.bytes() == RacingLoads::kVectorBytes) {
        return LoadScrambled(warp, instruction, batch);
      }
    } else if (batch.is_local) {
      const uint8_t* written = WrittenFlags(warp, batch);
      for (uint32_t i = 0; i < transfer.bytes(); ++i) {
        if (written[i] != 0) continue;
        warp.launch->uninitialised.Note({warp, FirstLane(batch.lanes)}, batch.memory.Part(i, 1));
      }
    }
    for (uint32_t i = 0; i < transfer.count; ++i) {
      const Operand& reg = instruction[1 + i];
      const std::byte* data = batch.memory.data + i * transfer.element_bytes;
      if (transfer.element_bytes == 4 && reg.bits == 32) {
        uint32_t* out = warp.Out(reg);
        for (const uint32_t lane : EachLane(batch.lanes)) {
          std::memcpy(out + lane, data + batch.offsets[lane], 4);
        }
      } else if (transfer.element_bytes == 8) {
        uint64_t* out = warp.Out<uint64_t>(reg);
        for (const uint32_t lane : EachLane(batch.lanes)) {
          std::memcpy(out + lane, data + batch.offsets[lane], 8);
        }
      } else {
        for (const uint32_t lane : EachLane(batch.lanes)) {
          BytesToLane(warp, reg, lane, data + batch.offsets[lane], transfer.element_bytes,
                      transfer.is_signed);
        }
      }
    }
  });
  if (transfer.semantics.strong()) warp.Poll(lanes);
}

// A strong load of 8 shared bytes, which may be an mbarrier's.
void LoadWord(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    const uint64_t address = warp.Address(instruction[0], lane);
    if (const auto bits =
            MbarrierBits(Locate({warp, lane}, Space::kShared, address, 8, 8, Use::kRead))) {
      warp.Set(instruction[1], lane, *bits);
      lanes &= ~LaneBit(lane);
    }
  }
  if (lanes != 0) Load(warp, instruction, lanes);
}

template <uint32_t bytes>
bool CopyIfChanged(std::byte* to, const std::byte* from) {
  const bool changed = std::memcmp(to, from, bytes) != 0;
  std::memcpy(to, from, bytes);
  return changed;
}

bool CopyIfChanged(std::byte* to, const std::byte* from, uint32_t bytes) {
  if (bytes == 16) return CopyIfChanged<16>(to, from);
  if (bytes == 4) return CopyIfChanged<4>(to, from);
  const bool changed = std::memcmp(to, from, bytes) != 0;
  std::memcpy(to, from, bytes);
  return changed;
}

// `values` has each lane's bytes in turn.
void StoreBatch(Warp& warp, const Transfer& transfer, const Batch& batch, const std::byte* values) {
  const uint32_t bytes = transfer.bytes();
  const Semantics semantics = transfer.semantics;
  Access access(warp, batch.lanes);
  bool changed = false;
  for (Lanes rest = batch.lanes; rest != 0;) {
    const uint32_t lane = FirstLane(rest);
    const std::byte* value = values + lane * bytes;
    Lanes group = semantics.strong() ? 0 : batch.SharingCell(lane, rest, bytes);
    const Span span = batch.At(lane, group != 0 ? Cell::kBytes : bytes);
    if (group != 0) {
      access.SetLanes(group);
      access.WriteSharedOut(span, value);
    } else if (semantics.strong()) {
      group = batch.SameOffset(lane) & rest;
      const Stamp replaced = span.region->shadow.LastWrite(span.offset());
      Access(warp, group, semantics.scope).Write(span);
      PublishFlag(warp, group, span, semantics, replaced, /*is_update=*/false);
    } else {
      // A lane with another value comes later, and races with these.
      group = LaneBit(lane);
      for (const uint32_t other : EachLane(batch.SameOffset(lane) & rest & ~group)) {
        if (std::memcmp(value, values + other * bytes, bytes) == 0) group |= LaneBit(other);
      }
      access.SetLanes(group);
      access.Write(span, value);
    }
    changed |= CopyIfChanged(span.data, value, span.bytes);
    rest &= ~group;
  }
  if (changed) warp.launch->Progress();
}

void Store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& transfer = instruction.Detail<Transfer>();
  const uint32_t bytes = transfer.bytes();
  std::byte values[kWarpSize * kWidestAccess];
  for (uint32_t i = 0; i < transfer.count; ++i) {
    const Operand& reg = instruction[1 + i];
    std::byte* first = values + i * transfer.element_bytes;
    if (transfer.element_bytes == 4 && reg.bits == 32) {
      const uint32_t* in = warp.In(reg);
      for (uint32_t lane = 0; lane < kWarpSize; ++lane)
        std::memcpy(first + lane * bytes, in + lane, 4);
    } else {
      for (const uint32_t lane : EachLane(lanes)) {
        LaneToBytes(warp, reg, lane, first + lane * bytes, transfer.element_bytes);
      }
    }
  }
  ForEachBatch(warp, instruction, lanes, Use::kWrite, [&](const Batch& batch) {
    if (!batch.is_local) return StoreBatch(warp, transfer, batch, values);
    std::memcpy(batch.memory.data, values + FirstLane(batch.lanes) * bytes, bytes);
    std::memset(WrittenFlags(warp, batch), 1, bytes);
  });
}

Type TakeElementType(Decoder& decoder) {
  const auto packed = decoder.TakeOne<Type>({{"f16", kB16},
                                             {"bf16", kB16},
                                             {"f16x2", kB32},
                                             {"bf16x2", kB32},
                                             {"e4m3x4", kB32},
                                             {"e5m2x4", kB32},
                                             {"e4m3x2", kB16},
                                             {"e5m2x2", kB16}});
  return packed ? *packed : decoder.TakeType();
}

// A compare-and-swap loop starts with a plain load, in CUDA's guide and in LLVM's own expansions.
// Any value serves there, so it counts as a relaxed one.
bool StartsSwapLoop(const Decoder& decoder, const ptx::Operand& address) {
  constexpr size_t kReach = 96;
  const auto same_place = [&](const ptx::Operand& other) {
    return other.kind == ptx::Operand::Kind::kAddress && !other.elements.empty() &&
           other.elements[0].name == address.elements[0].name &&
           other.elements[0].value == address.elements[0].value;
  };
  const auto following = decoder.following();
  for (const ptx::Statement& next : following.first(std::min(kReach, following.size()))) {
    if (next.name == "atom" && std::ranges::count(next.modifiers, "cas") != 0 &&
        std::ranges::any_of(next.operands, same_place)) {
      return true;
    }
  }
  return false;
}

void DecodeTransfer(Decoder& decoder, Use use, bool read_only = false) {
  const bool loads = use == Use::kRead;
  Semantics semantics = TakeSemantics(decoder, /*is_atomic=*/false);
  if (loads ? semantics.releases : semantics.acquires)
    decoder.Malformed("it cannot have that order");
  const Space space = decoder.Address(decoder[loads ? 1 : 0], decoder.TakeSpace());
  if (loads && !semantics.strong() && StartsSwapLoop(decoder, decoder[1])) {
    semantics.scope = Scope::kGpu;
  }
  const uint32_t count = TakeVectorLength(decoder);
  const Type type = TakeElementType(decoder);
  if (type == kPred || count * type.bytes() > kWidestAccess)
    decoder.Malformed("it cannot move that type");
  for (const ptx::Operand& element : decoder.Elements(decoder[loads ? 0 : 1], count)) {
    if (loads) {
      decoder.Write(element, type, Fit::kOrWider);
    } else {
      decoder.Read(element, type, Fit::kOrWider);
    }
  }
  TakeCacheHints(decoder, 2);
  if (semantics.acquires) decoder.builder().NoteAcquire();
  const bool is_word = semantics.strong() && space == Space::kShared && count == 1 && type == kB64;
  decoder.Run(
      !loads    ? Store
      : is_word ? LoadWord
                : Load,
      Transfer{space, semantics, count, type.bytes(), type.kind == Type::Kind::kSigned, read_only});
}

const Opcodes opcodes = {
    {"ld", [](Decoder& decoder) { DecodeTransfer(decoder, Use::kRead, decoder.Take("nc")); }},
    {"ldu", [](Decoder& decoder) { DecodeTransfer(decoder, Use::kRead, true); }},
    {"st", DecodeSt},
    {"multimem.st", DecodeSt},
    {"multimem.ld_reduce",
     [](Decoder& decoder) {
       decoder.TakeAny({"add", "min", "max", "and", "or", "xor"});
       decoder.TakeAny({"acc::f32", "acc::f16"});
       DecodeTransfer(decoder, Use::kRead);
     }},
};

}  // namespace

void DecodeSt(Decoder& decoder) { DecodeTransfer(decoder, Use::kWrite); }

}  // namespace tenon::sim
