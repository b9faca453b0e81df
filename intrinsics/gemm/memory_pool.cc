#include "intrinsics/gemm/memory_pool.h"

#include <algorithm>
#include <utility>

#include "intrinsics/host/internal.h"
#include "tenon/host_cxx.h"

namespace tenon::gemm {

void MemoryPool::Arena::Retire(Block& block) {
  if (in_graph) outgrown.push_back(block);
  block = {};
}

MemoryPool::~MemoryPool() {
  streams_.clear();
  for (const auto& [key, held] : graphs_) {
    // The driver may release a destroyed graph's arena later.
    const std::shared_ptr<Arena> arena = held.lock();
    if (arena) arena->scratch = arena->counters = arena->outgrown = {};
  }
  FreeUnused();
}

std::shared_ptr<MemoryPool::Arena> MemoryPool::ArenaOf(tenon_stream stream) {
  uint64_t capture = 0, id = 0;
  host::Check(tenon_internal_identify_stream(device_, stream, &capture, &id));
  const std::scoped_lock lock(mutex_);
  if (capture != 0) return GraphArena(stream, capture, id);
  if (streams_.size() == kMostStreams && !streams_.contains(id)) {
    streams_.erase(std::ranges::min_element(
        streams_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }
  StreamArena& entry = streams_[id];
  if (!entry.arena) entry.arena = std::make_shared<Arena>();
  entry.last_use = ++uses_;
  return entry.arena;
}

std::shared_ptr<MemoryPool::Arena> MemoryPool::GraphArena(tenon_stream stream, uint64_t capture,
                                                          uint64_t id) {
  if (std::shared_ptr<Arena> known = graphs_[{capture, id}].lock()) return known;
  std::erase_if(graphs_, [](const auto& entry) { return entry.second.expired(); });
  auto arena = std::make_shared<Arena>();
  arena->in_graph = true;
  const auto release = [](void* held) { delete static_cast<std::shared_ptr<Arena>*>(held); };
  host::Check(tenon_graph_hold(device_, stream, release, new std::shared_ptr(arena)));
  graphs_[{capture, id}] = arena;
  return arena;
}

MemoryPool::Block MemoryPool::Allocate(size_t bytes) {
  FreeUnused();
  const auto give_back = [unused = unused_](void* pointer) {
    const std::scoped_lock lock(unused->mutex);
    unused->pointers.push_back(pointer);
  };
  return {{host::Allocate<char>(device_, bytes).release(), give_back}, bytes};
}

// Freeing waits for the kernels that are queued.
void MemoryPool::FreeUnused() {
  std::vector<void*> pointers;
  {
    const std::scoped_lock lock(unused_->mutex);
    pointers.swap(unused_->pointers);
  }
  for (void* pointer : pointers) tenon_memory_free(device_, pointer);
}

}  // namespace tenon::gemm
