#include "intrinsics/gemm/workspace.h"

#include <algorithm>
#include <exception>
#include <string>
#include <utility>

#include "intrinsics/gemm/rules.h"
#include "tenon/launch_control.h"

namespace tenon::gemm {
namespace {

using Arena = MemoryPool::Arena;

constexpr size_t kAlignment = 256;
// Growing waits for the device, so it is made rare.
constexpr size_t kSmallestBlock = 64 << 10;

void* Nowhere() { return reinterpret_cast<void*>(kSmallestBlock); }

void* RequireBlockAligned(void* pointer, std::string_view name) {
  Require(reinterpret_cast<uintptr_t>(pointer) % kAlignment == 0, name,
          " is not aligned to 256 bytes");
  return pointer;
}

}  // namespace

Workspace::Workspace(tenon_device* device, MemoryPool& pool, const Queue& queue)
    : device_(device), pool_(&pool), queue_(queue) {
  if (queue.workspace == nullptr || queue.workspace->bytes == 0) return;
  Require(RequireBlockAligned(queue.workspace->base, "workspace.base") != nullptr,
          "workspace.base is null, and workspace.bytes is not 0");
}

Workspace::~Workspace() {
  // The simulator goes on after a kernel that was stopped half way.
  if (arena_ && std::uncaught_exceptions() != 0) {
    for (MemoryPool::Block& block : arena_->counters) arena_->Retire(block);
  }
}

void* Workspace::Scratch(size_t bytes) {
  if (bytes == 0) return nullptr;
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  bytes_ += bytes;
  if (pool_ == nullptr) return Nowhere();
  if (queue_.workspace != nullptr) return FromCaller(bytes);
  return FromPool(&Arena::scratch, scratch_requests_++, bytes);
}

uint32_t* Workspace::Counters(size_t count) {
  if (count == 0) return nullptr;
  if (pool_ == nullptr) return static_cast<uint32_t*>(Nowhere());
  return static_cast<uint32_t*>(
      FromPool(&Arena::counters, counter_requests_++, count * sizeof(uint32_t)));
}

void* Workspace::WorkState() {
  return pool_ == nullptr ? Nowhere() : host::ClcState(device_, queue_.stream);
}

void* Workspace::FromCaller(size_t bytes) {
  const tenon_gemm_workspace& given = *queue_.workspace;
  if (bytes <= given.bytes - caller_bytes_)
    return static_cast<char*>(given.base) + std::exchange(caller_bytes_, caller_bytes_ + bytes);
  if (given.allocate == nullptr) {
    Require(false, "workspace.bytes is ",
            std::to_string(given.bytes) + ", which is less than this call needs");
  }
  void* memory = given.allocate(bytes, given.context);
  if (memory != nullptr) return RequireBlockAligned(memory, "workspace.allocate's result");
  throw host::Error(TENON_ERROR_OUT_OF_MEMORY,
                    "workspace.allocate gave null for " + std::to_string(bytes) + " bytes");
}

void* Workspace::FromPool(std::vector<MemoryPool::Block> Arena::* kind, size_t index,
                          size_t bytes) {
  if (!arena_) {
    arena_ = pool_->ArenaOf(queue_.stream);
    lock_ = std::unique_lock(arena_->mutex);
  }
  std::vector<MemoryPool::Block>& blocks = *arena_.*kind;
  if (index == blocks.size()) blocks.emplace_back();
  MemoryPool::Block& block = blocks[index];
  if (bytes > block.bytes) {
    bytes = std::max({bytes, block.bytes + block.bytes / 2, kSmallestBlock});
    arena_->Retire(block);
    const MemoryPool::Block larger = pool_->Allocate(bytes);
    if (kind == &Arena::counters)
      host::Check(tenon_memory_fill(device_, larger.memory.get(), 0, bytes, queue_.stream));
    block = larger;
  }
  return block.memory.get();
}

}  // namespace tenon::gemm
