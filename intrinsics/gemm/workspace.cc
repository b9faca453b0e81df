#include "intrinsics/gemm/workspace.h"

#include "tenon/launch_control.h"

namespace tenon::gemm {

void* Workspace::Scratch(size_t bytes) { return Take(scratch_, bytes); }

uint32_t* Workspace::Counters(size_t count) {
  return static_cast<uint32_t*>(Take(counters_, count * sizeof(uint32_t)));
}

void* Workspace::WorkState() { return host::ClcState(device_, stream_); }

void Workspace::Reset() { scratch_.used = counters_.used = 0; }

void* Workspace::Take(Blocks& from, size_t bytes) {
  if (from.used == from.blocks.size()) from.blocks.emplace_back();
  Block& block = from.blocks[from.used++];
  if (bytes > block.bytes) {
    host::Check(tenon_stream_synchronize(device_, stream_));
    block = {};
    block = {host::Allocate<char>(device_, bytes), bytes};
    host::Check(tenon_memory_fill(device_, block.memory.get(), 0, bytes, stream_));
  }
  return block.memory.get();
}

}  // namespace tenon::gemm
