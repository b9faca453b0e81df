#include "intrinsics/sim/machine/reruns.h"

#include <algorithm>
#include <cstring>

namespace tenon::sim {
namespace {

std::byte* DataOf(std::pair<Allocation*, uint64_t> page) {
  return page.first->region.data + page.second * Allocation::kPageBytes;
}

}  // namespace

Reruns::Reruns(Launch& first) : first_(first), allocations_(first.setting.allocations) {
  AddWrittenPages(/*is_first=*/true);
}

void Reruns::AddWrittenPages(bool is_first) {
  for (Allocation* allocation : allocations_.touched()) {
    for (uint64_t i = 0; i < allocation->preserved.size(); ++i) {
      const std::byte* before = allocation->preserved[i].get();
      if (before == nullptr) continue;
      const Page page = {allocation, i};
      const std::byte* after = is_first ? DataOf(page) : before;
      before_.try_emplace(page, before, before + allocation->PageBytes(i));
      after_.try_emplace(page, after, after + allocation->PageBytes(i));
    }
  }
}

std::optional<Place> Reruns::Differs(const Origin& read,
                                     const std::function<void(Launch&)>& change) {
  const auto restore = [](const Pages& pages) {
    for (const auto& [page, bytes] : pages) std::ranges::copy(bytes, DataOf(page));
  };
  restore(before_);
  allocations_.ForgetAccesses();
  first_.setting.overlap_states.Clear();
  Launch again(first_.setting);
  change(again);
  std::optional<Place> difference;
  try {
    again.Run();
  } catch (const Report& report) {
    difference = report.places.empty() ? PlaceOf(first_, read, "") : report.places[0];
    difference->role = Format("other bytes there cause a fault (%s)", FaultName(report.fault));
  }
  AddWrittenPages(/*is_first=*/false);
  if (!difference) difference = FirstDifference(read);
  if (!difference && again.printed != first_.printed) {
    difference = PlaceOf(first_, read, "it changes what is printed, after the read");
  }
  restore(after_);
  // A launch that overlaps this one must find its writes, and nothing of a run that went otherwise.
  if (difference) allocations_.ForgetAccesses();
  return difference;
}

// A store whose changed bytes the launch reads back fills its scratch space, such as split-K's
// partial sums. Those are no result.
std::optional<Place> Reruns::FirstDifference(const Origin& read) {
  struct Store {
    Origin origin;
    const Region* region;
    uint64_t offset;
    bool is_scratch = false;
  };
  std::map<uint32_t, Store> stores;
  for (const auto& [page, expected] : after_) {
    const std::byte* data = DataOf(page);
    if (std::memcmp(data, expected.data(), expected.size()) == 0) continue;
    Region& region = allocations_.ForAccess(page.first->start())->region;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (data[i] == expected[i]) continue;
      const uint64_t offset = page.second * Allocation::kPageBytes + i;
      const Stamp& write = region.shadow.LastWrite(offset);
      if (!write.empty()) {
        Store& store =
            stores.try_emplace(write.site, Store{write.origin(), &region, offset}).first->second;
        store.is_scratch |= region.shadow.WasReadSinceWrite(offset);
        continue;
      }
      // Otherwise it is only this run's filling.
      if (expected[i] != before_[page][i]) {
        return PlaceOf(first_, read,
                       "it decides whether " + DescribeAddress(region, offset) +
                           " is written, after the read");
      }
    }
  }
  for (const auto& [site, store] : stores) {
    if (store.is_scratch) continue;
    return PlaceOf(first_, store.origin,
                   "it reaches " + DescribeAddress(*store.region, store.offset) + ", written");
  }
  return std::nullopt;
}

}  // namespace tenon::sim
