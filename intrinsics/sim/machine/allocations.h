// A device's global memory.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/memory.h"

namespace tenon::sim {

struct Allocation {
  // What each aligned word of fresh memory holds: a NaN in every floating-point format.
  static constexpr uint32_t kFresh = 0xfff7ffd5;

  static constexpr uint64_t kPageBytes = 4096;

  Allocation(std::byte* start, uint64_t size, bool owns);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  uintptr_t start() const { return reinterpret_cast<uintptr_t>(region.data); }
  // Keeps what a write is about to replace, so that the launch can be run again.
  void Preserve(uint64_t offset, uint64_t count) {
    const uint64_t page = offset / kPageBytes;
    if (preserved.empty() || preserved[page] == nullptr ||
        offset % kPageBytes + count > kPageBytes) {
      PreservePages(offset, count);
    }
  }
  void PreservePages(uint64_t offset, uint64_t count);
  uint64_t PageBytes(uint64_t page) const;
  std::string Name() const;

  Region region;
  uint64_t bytes;
  bool owned;
  bool from_malloc = false;
  bool has_fresh_bytes = false;
  std::string name;      // of a module's variable
  bool touched = false;  // since the shadows were last forgotten
  // By page, as they were when the launch began. Empty until the launch writes.
  std::vector<std::unique_ptr<std::byte[]>> preserved;
};

class Allocations {
 public:
  // Aligned to a page. Zeros unless it is `fresh`, and null if there is no room.
  Allocation* Allocate(uint64_t bytes, bool fresh);
  bool Free(const void* pointer);
  // The caller's own memory. Ranges that overlap become one.
  void Register(void* pointer, uint64_t bytes);
  bool Unregister(const void* pointer);

  // The one that starts at the address or nearest below it, or null.
  Allocation* AtOrBelow(uintptr_t address) const;
  Allocation* Above(uintptr_t address) const;
  // The one that holds the address, ready for a kernel's access, or null.
  Allocation* ForAccess(uintptr_t address) {
    return last_ != nullptr && address - last_->start() < last_->bytes ? last_ : Find(address);
  }

  // No later access can race with those so far.
  void ForgetAccesses();
  const std::vector<Allocation*>& touched() const { return touched_; }

 private:
  Allocation* Find(uintptr_t address);
  void Erase(uintptr_t start);
  void MergeRegistered();

  std::map<uintptr_t, std::unique_ptr<Allocation>> by_start_;
  std::multimap<uintptr_t, uint64_t> registered_;
  std::vector<Allocation*> touched_;
  Allocation* last_ = nullptr;
};

}  // namespace tenon::sim
