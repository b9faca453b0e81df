// tcgen05.alloc, dealloc and relinquish_alloc_permit.
//
// Each block has all 512 columns to itself. The first warp of a pair always waits for the second,
// as it may on a GPU, but learns nothing from it.
#include <bit>
#include <cstring>

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/instructions/matrix/tcgen05/tensor_memory.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

using Kind = TensorOperation::Kind;

struct Request {
  Warp* warp;
  TensorOperation operation;
  uint32_t column, columns;
  Span slot;  // that gets an allocation's address
};

// A block's. That of a pair's even block also holds what the two share.
struct Allocator final : State, Waitable {
  std::string Describe() const override {
    if (!first) {
      return Format(
          "%u columns of tensor memory in a row, but their block already holds %u of the 512",
          wanted, held);
    }
    const Block& block = *first->warp->block;
    return Format("a warp of their peer, %s, to run tcgen05.%s.cta_group::2 too",
                  block.cluster->blocks[block.rank ^ 1].Name().c_str(),
                  first->operation.kind == Kind::kAllocate ? "alloc" : "dealloc");
  }

  std::optional<Origin> relinquished;
  uint32_t last_columns = kTensorColumns;

  std::optional<Request> first;  // of a pair
  std::optional<Epoch> allocated;
  uint32_t wanted = 0, held = 0;
};

struct Allocate {
  uint32_t group;
  Space space;
};

uint32_t Columns(Warp& warp, const Operand& operand) {
  const uint32_t columns = Uniform(warp, operand, "number of columns");
  if (columns < 32 || columns > kTensorColumns || !std::has_single_bit(columns)) {
    Fail({warp, 0}, Fault::kTensorMemory,
         "it names %u columns, which is not a power of two from 32 to 512", columns);
  }
  return columns;
}

// Gives the first request of a pair to the second. The first sleeps until then.
std::optional<Request> MeetPeer(Allocator& shared, const Request& request) {
  Warp& warp = *request.warp;
  if (!shared.first) {
    shared.first = request;
    warp.Sleep(kAllLanes, shared, Resume::kAfter);
    return std::nullopt;
  }
  const Request first = *shared.first;
  const bool same_block = first.warp->block == warp.block;
  if (same_block || first.operation.kind != request.operation.kind ||
      first.columns != request.columns || first.column != request.column) {
    Report({warp, 0}, Fault::kTensorMemory,
           same_block ? "another warp of its block is already waiting for the peer"
                      : "its peer does not allocate or free the same columns")
        .Also("waiting", first.operation.origin)
        .Remedy("run the same instruction in one warp of each block of the pair")
        .Fail();
  }
  shared.first.reset();
  return first;
}

void Grant(const Request& request, uint32_t column, const Epoch& done) {
  Warp& warp = *request.warp;
  TensorOperation operation = request.operation;
  operation.done = done;
  TensorMemory::Of(*warp.block).Allocate(operation, column, request.columns);
  warp.order.Learn(kAllLanes, done);
  std::memcpy(request.slot.data, &column, sizeof column);
}

void RunAllocate(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const auto [group, space] = instruction.Detail<Allocate>();
  const Thread thread = {warp, 0};
  const uint32_t columns = Columns(warp, instruction[1]);
  auto& shared = BlocksOfGroup(thread, group)[0].states.Get<Allocator>();
  auto& own = warp.block->states.Get<Allocator>();
  if (own.relinquished) {
    Report(thread, Fault::kTensorMemory, "its block has given up the right to allocate")
        .Also("given up", *own.relinquished)
        .Fail();
  }
  if (columns > own.last_columns && FirstWarning(warp, Fault::kTensorMemory)) {
    Report(thread, Fault::kTensorMemory,
           Format("it allocates %u columns after %u, and PTX forbids an increase", columns,
                  own.last_columns))
        .Remedy("make the largest allocation first")
        .Warn();
  }
  own.last_columns = columns;
  const TensorMemory& memory = TensorMemory::Of(*warp.block);
  const std::optional<uint32_t> column = memory.FindRoom(columns);
  if (!column) {
    own.wanted = columns;
    own.held = memory.allocated_columns();
    return warp.Sleep(lanes, own, Resume::kRetry);
  }

  const Request request = {
      &warp, TensorOrder::Of(warp).Start(Kind::kAllocate, 0), *column, columns,
      Locate(thread, space, warp.Address(instruction[0], 0), 4, 4, Use::kWrite)};
  if (request.slot.region != &warp.block->shared) {
    Fail(thread, Fault::kOutOfRange, "its address is not in the block's shared memory");
  }
  // The warp writes as one, so each of its lanes may read the address.
  warp.order.SyncLanes(lanes);
  Access(warp, lanes).Write(request.slot);
  warp.order.SyncLanes(lanes);
  const std::optional<Request> first = group == 2 ? MeetPeer(shared, request) : std::nullopt;
  if (group == 2 && !first) return;
  if (!shared.allocated) shared.allocated = Epoch{warp.cluster->AddAgent(thread, "")};
  ++shared.allocated->time;
  Grant(request, *column, *shared.allocated);
  if (first) Grant(*first, *column, *shared.allocated);
  shared.WakeAll();
  warp.launch->Progress();
}

void RunFree(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  const Thread thread = {warp, 0};
  const uint32_t address = Uniform(warp, instruction[0], "address");
  const uint32_t columns = Columns(warp, instruction[1]);
  if (address >= kTensorColumns || address % 32 != 0) {
    Fail(thread, Fault::kTensorMemory, "it frees address %#x, which no allocation gave", address);
  }
  const std::span<Block> blocks = BlocksOfGroup(thread, instruction.Detail<uint32_t>());
  auto& shared = blocks[0].states.Get<Allocator>();
  const Request request = {&warp, TensorOrder::Of(warp).Start(Kind::kFree, 0), address, columns};
  const bool second = blocks.size() == 2 && MeetPeer(shared, request);
  for (Block& block : blocks) {
    TensorMemory& memory = TensorMemory::Of(block);
    if (!second) memory.Free(warp, request.operation, address, columns);
    memory.CheckIdle(warp, request.operation, address, columns);
  }
  if (shared.first) return;
  for (Block& block : blocks) block.states.Get<Allocator>().WakeAll();
  warp.launch->Progress();
}

void RunRelinquish(Warp& warp, const Instruction& instruction, Lanes lanes) {
  RequireWholeWarp(warp, lanes);
  BlocksOfGroup({warp, 0}, instruction.Detail<uint32_t>());
  warp.block->states.Get<Allocator>().relinquished = warp.origin(0);
}

uint32_t TakeCommon(Decoder& decoder, bool typed) {
  const uint32_t group = TakeGroup(decoder);
  TakeSyncAligned(decoder);
  if (typed && !decoder.Take("b32")) decoder.Malformed("it needs .b32");
  return group;
}

void DecodeAllocate(Decoder& decoder) {
  const uint32_t group = TakeCommon(decoder, /*typed=*/true);
  const Space space = decoder.Address(decoder[0], decoder.TakeSpace());
  decoder.Read(decoder[1], kB32);
  decoder.Run(RunAllocate, Allocate{group, space});
}

void DecodeFree(Decoder& decoder) {
  decoder.Run(RunFree, TakeCommon(decoder, /*typed=*/true));
  decoder.Read(decoder[0], kB32);
  decoder.Read(decoder[1], kB32);
}

void DecodeRelinquish(Decoder& decoder) {
  decoder.Run(RunRelinquish, TakeCommon(decoder, /*typed=*/false));
}

const Opcodes opcodes = {
    {"tcgen05.alloc", DecodeAllocate},
    {"tcgen05.dealloc", DecodeFree},
    {"tcgen05.relinquish_alloc_permit", DecodeRelinquish},
};

}  // namespace
}  // namespace tenon::sim
