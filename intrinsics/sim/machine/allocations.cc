#include "intrinsics/sim/machine/allocations.h"

#include <sys/mman.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {
namespace {

// Address space that belongs to nothing, so that an overrun does not land in a neighbour.
constexpr uint64_t kGapBytes = 1 << 20;
// Larger allocations stay zeros, which take no memory until they are used.
constexpr uint64_t kMostFreshBytes = 256 << 20;

}  // namespace

Allocation::Allocation(std::byte* start, uint64_t size, bool owns) : bytes(size), owned(owns) {
  region.data = start;
  region.allocation = this;
}

Allocation::~Allocation() {
  if (owned) munmap(region.data, bytes + kGapBytes);
}

std::string Allocation::Name() const {
  if (!name.empty()) return Format("the %" PRIu64 "-byte variable %s", bytes, name.c_str());
  return Format("the %" PRIu64 "-byte buffer at %p", bytes, region.data);
}

uint64_t Allocation::PageBytes(uint64_t page) const {
  return std::min(kPageBytes, bytes - page * kPageBytes);
}

void Allocation::PreservePages(uint64_t offset, uint64_t count) {
  preserved.resize((bytes + kPageBytes - 1) / kPageBytes);
  for (uint64_t page = offset / kPageBytes; page * kPageBytes < offset + count; ++page) {
    if (preserved[page] != nullptr) continue;
    preserved[page] = std::make_unique_for_overwrite<std::byte[]>(kPageBytes);
    std::memcpy(preserved[page].get(), region.data + page * kPageBytes, PageBytes(page));
  }
}

Allocation* Allocations::Allocate(uint64_t bytes, bool fresh) {
  void* memory = mmap(nullptr, bytes + kGapBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto allocation = std::make_unique<Allocation>(static_cast<std::byte*>(memory), bytes, true);
  if (fresh && bytes <= kMostFreshBytes) {
    std::fill_n(static_cast<uint32_t*>(memory), (bytes + 3) / 4, Allocation::kFresh);
    allocation->has_fresh_bytes = true;
  }
  const uintptr_t start = allocation->start();
  Erase(start);
  return (by_start_[start] = std::move(allocation)).get();
}

void Allocations::Erase(uintptr_t start) {
  const auto found = by_start_.find(start);
  if (found == by_start_.end()) return;
  std::erase(touched_, found->second.get());
  last_ = nullptr;
  by_start_.erase(found);
}

bool Allocations::Free(const void* pointer) {
  const auto found = by_start_.find(reinterpret_cast<uintptr_t>(pointer));
  if (found == by_start_.end() || !found->second->owned) return false;
  Erase(found->first);
  return true;
}

void Allocations::Register(void* pointer, uint64_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(pointer);
  const Allocation* holder = AtOrBelow(start);
  const bool ours = holder != nullptr && holder->owned && start - holder->start() < holder->bytes;
  registered_.emplace(start, ours ? 0 : bytes);
  MergeRegistered();
}

bool Allocations::Unregister(const void* pointer) {
  const auto [first, end] = registered_.equal_range(reinterpret_cast<uintptr_t>(pointer));
  if (first == end) return false;
  // The caller does not say which, and keeping the longest never takes away memory that is in use.
  registered_.erase(std::min_element(first, end));
  MergeRegistered();
  return true;
}

void Allocations::MergeRegistered() {
  std::map<uintptr_t, uint64_t> merged;
  for (const auto& [start, bytes] : registered_) {
    if (bytes == 0) continue;
    const auto last = merged.rbegin();
    if (last != merged.rend() && start < last->first + last->second) {
      last->second = std::max(last->second, start + bytes - last->first);
    } else {
      merged[start] = bytes;
    }
  }
  for (auto next = by_start_.begin(); next != by_start_.end();) {
    const auto& [start, allocation] = *next++;
    const auto wanted = merged.find(start);
    if (!allocation->owned && (wanted == merged.end() || wanted->second != allocation->bytes)) {
      Erase(start);
    }
  }
  for (const auto& [start, bytes] : merged) {
    if (by_start_.contains(start)) continue;
    by_start_[start] =
        std::make_unique<Allocation>(reinterpret_cast<std::byte*>(start), bytes, false);
  }
}

Allocation* Allocations::AtOrBelow(uintptr_t address) const {
  const auto above = by_start_.upper_bound(address);
  return above == by_start_.begin() ? nullptr : std::prev(above)->second.get();
}

Allocation* Allocations::Above(uintptr_t address) const {
  const auto above = by_start_.upper_bound(address);
  return above == by_start_.end() ? nullptr : above->second.get();
}

Allocation* Allocations::Find(uintptr_t address) {
  Allocation* allocation = AtOrBelow(address);
  if (allocation == nullptr || address - allocation->start() >= allocation->bytes) return nullptr;
  if (!allocation->touched) {
    allocation->touched = true;
    allocation->region.shadow.Reset(allocation->bytes);
    touched_.push_back(allocation);
  }
  return last_ = allocation;
}

void Allocations::ForgetAccesses() {
  for (Allocation* allocation : touched_) {
    allocation->touched = false;
    allocation->region.shadow = {};
    allocation->preserved = decltype(allocation->preserved)();
  }
  touched_.clear();
  last_ = nullptr;
}

}  // namespace tenon::sim
