// The device memory that one GEMM needs beside its operands.
#pragma once

#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::gemm {

// Each request gets memory of its own, aligned to 256 bytes, until the call's kernels have ended.
class Workspace {
 public:
  Workspace(tenon_device* device, tenon_stream stream) : device_(device), stream_(stream) {}

  // Holds anything.
  void* Scratch(size_t bytes);
  // Hold zeros, and the kernels must leave zeros.
  uint32_t* Counters(size_t count);
  // For the launch-control loop.
  void* WorkState();

  // Begins the next call.
  void Reset();

 private:
  struct Block {
    host::Memory<char> memory;
    size_t bytes = 0;
  };
  struct Blocks {
    std::vector<Block> blocks;
    size_t used = 0;
  };

  void* Take(Blocks& from, size_t bytes);

  tenon_device* device_;
  tenon_stream stream_;
  Blocks scratch_, counters_;
};

}  // namespace tenon::gemm
