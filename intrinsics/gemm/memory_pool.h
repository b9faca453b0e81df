// The device memory that the library keeps. No two kernels that may run at once share any.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tenon/host.h"

namespace tenon::gemm {

// Any thread may use it.
class MemoryPool {
 public:
  // The streams whose memory is kept, since nothing says when a stream is destroyed.
  static constexpr size_t kMostStreams = 64;

  struct Block {
    std::shared_ptr<void> memory;
    size_t bytes = 0;
  };

  // For the calls on one stream, or for those that one graph captures from one stream. A call holds
  // the mutex from its first request to its last launch.
  struct Arena {
    std::mutex mutex;
    std::vector<Block> scratch, counters;  // a call's nth request gets the nth block
    bool in_graph = false;
    std::vector<Block> outgrown;  // a graph's earlier launches use these in every replay

    void Retire(Block& block);
  };

  explicit MemoryPool(tenon_device* device) : device_(device) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  std::shared_ptr<Arena> ArenaOf(tenon_stream stream);
  Block Allocate(size_t bytes);

 private:
  // The driver releases a graph's arena on a thread that must not free device memory.
  struct Unused {
    std::mutex mutex;
    std::vector<void*> pointers;
  };

  struct StreamArena {
    std::shared_ptr<Arena> arena;
    uint64_t last_use = 0;
  };

  std::shared_ptr<Arena> GraphArena(tenon_stream stream, uint64_t capture, uint64_t id);
  void FreeUnused();

  tenon_device* device_;
  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
  std::mutex mutex_;
  uint64_t uses_ = 0;
  std::map<uint64_t, StreamArena> streams_;
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<Arena>> graphs_;  // each owns its arenas
};

}  // namespace tenon::gemm
