// The device memory that one call needs beside its operands.
#pragma once

#include "intrinsics/gemm/memory_pool.h"
#include "tenon/gemm.h"

namespace tenon::gemm {

// Where a call runs.
struct Queue {
  tenon_stream stream = nullptr;
  const tenon_gemm_workspace* workspace = nullptr;  // the caller's, if any
};

// Each request gets memory of its own, aligned to 256 bytes, until the call's kernels have ended.
class Workspace {
 public:
  Workspace(tenon_device* device, MemoryPool& pool, const Queue& queue);
  // One that only adds up the requests, and whose addresses lead nowhere.
  Workspace() = default;
  ~Workspace();

  // Holds anything.
  void* Scratch(size_t bytes);
  // Hold zeros, and the kernels must leave zeros. They are always the library's, since clearing the
  // caller's memory for each call would take longer than a small GEMM's split saves.
  uint32_t* Counters(size_t count);
  // For the launch-control loop.
  void* WorkState();

  // Of all the scratch so far.
  size_t bytes() const { return bytes_; }

 private:
  void* FromCaller(size_t bytes);
  void* FromPool(std::vector<MemoryPool::Block> MemoryPool::Arena::* kind, size_t index,
                 size_t bytes);

  tenon_device* device_ = nullptr;
  MemoryPool* pool_ = nullptr;
  Queue queue_;
  std::shared_ptr<MemoryPool::Arena> arena_;
  std::unique_lock<std::mutex> lock_;
  size_t bytes_ = 0, caller_bytes_ = 0, scratch_requests_ = 0, counter_requests_ = 0;
};

}  // namespace tenon::gemm
