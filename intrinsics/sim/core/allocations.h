// A simulated device's global memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>

namespace tenon::sim {

class Allocations {
 public:
  struct Range {
    uintptr_t start = 0;
    uint64_t bytes = 0;
  };

  Allocations() = default;
  Allocations(const Allocations&) = delete;
  ~Allocations() {
    for (const auto& [start, bytes] : sizes_) std::free(reinterpret_cast<void*>(start));
  }

  // Aligned as the driver's are. Null when the system has no more memory.
  void* Allocate(uint64_t bytes) {
    void* memory = nullptr;
    if (posix_memalign(&memory, 256, bytes) != 0) return nullptr;
    sizes_[reinterpret_cast<uintptr_t>(memory)] = bytes;
    return memory;
  }

  // False unless `memory` starts an allocation.
  bool Free(void* memory) {
    if (sizes_.erase(reinterpret_cast<uintptr_t>(memory)) == 0) return false;
    std::free(memory);
    return true;
  }

  // The last allocation that starts at or below `address`; empty if there is none.
  Range AtOrBelow(uintptr_t address) const {
    const auto found = sizes_.lower_bound(address);
    return found == sizes_.end() ? Range{} : Range{found->first, found->second};
  }

 private:
  std::map<uintptr_t, uint64_t, std::greater<>> sizes_;
};

}  // namespace tenon::sim
