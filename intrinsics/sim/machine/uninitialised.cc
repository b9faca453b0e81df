#include "intrinsics/sim/machine/uninitialised.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

// After the first run's NaN or -1: a large positive number in every format, and zero.
constexpr std::byte kOtherFills[] = {std::byte{0x7b}, std::byte{0x00}};
constexpr size_t kMostSuspects = 8;

using Page = std::pair<Allocation*, uint64_t>;

// The first run of a launch, to compare others with.
class Reruns {
 public:
  explicit Reruns(Launch& first) : first_(first), allocations_(first.setting.allocations) {
    ForEachWrittenPage([&](Page page, std::byte* data, const std::byte* before, uint64_t bytes) {
      before_[page].assign(before, before + bytes);
      after_[page].assign(data, data + bytes);
    });
  }
  Reruns(const Reruns&) = delete;
  Reruns& operator=(const Reruns&) = delete;

  // Runs it with other bytes, and says what came out differently.
  std::optional<Place> Differs(std::byte fill, std::optional<uint32_t> only_site) {
    Restore(before_);
    allocations_.ForgetAccesses();
    first_.setting.overlap_states.Clear();
    UninitialisedReads reads = {.fill = fill, .only_site = only_site};
    Launch again(first_.setting, reads);
    std::optional<Place> difference;
    try {
      again.Run();
    } catch (const Report& report) {
      difference = report.places.at(0);
      difference->role =
          std::string("other bytes there cause a fault (") + FaultName(report.fault) + ")";
    }
    ForEachWrittenPage([&](Page page, std::byte*, const std::byte* before, uint64_t bytes) {
      before_.try_emplace(page, before, before + bytes);
      after_.try_emplace(page, before, before + bytes);
    });
    if (!difference) difference = FirstDifference(again);
    if (!difference && again.printed != first_.printed) {
      difference =
          PlaceOf(first_, reads.reads.at(0).origin, "it changes what is printed, after the read");
    }
    Restore(after_);
    return difference;
  }

 private:
  using Pages = std::map<Page, std::vector<std::byte>>;

  static std::byte* DataOf(Page page) {
    return page.first->region.data + page.second * Allocation::kPageBytes;
  }

  template <class Visit>
  void ForEachWrittenPage(Visit visit) {
    for (Allocation* allocation : allocations_.touched()) {
      for (uint64_t i = 0; i < allocation->preserved.size(); ++i) {
        const std::byte* before = allocation->preserved[i].get();
        if (before != nullptr)
          visit({allocation, i}, DataOf({allocation, i}), before, allocation->PageBytes(i));
      }
    }
  }

  static void Restore(const Pages& pages) {
    for (const auto& [page, bytes] : pages) std::ranges::copy(bytes, DataOf(page));
  }

  std::optional<Place> FirstDifference(const Launch& again) {
    for (const auto& [page, expected] : after_) {
      const std::byte* data = DataOf(page);
      if (std::memcmp(data, expected.data(), expected.size()) == 0) continue;
      Region& region = allocations_.ForAccess(page.first->start())->region;
      for (size_t i = 0; i < expected.size(); ++i) {
        if (data[i] == expected[i]) continue;
        const uint64_t offset = page.second * Allocation::kPageBytes + i;
        const Stamp& write = region.shadow.LastWrite(offset);
        const std::string what = DescribeAddress(region, offset);
        if (!write.empty())
          return PlaceOf(again, write.origin(), "it reaches " + what + ", written");
        // Otherwise it is only this run's fill.
        if (expected[i] != before_[page][i]) {
          return PlaceOf(again, first_.uninitialised.reads[0].origin,
                         "it decides whether " + what + " is written, after the read");
        }
      }
    }
    return std::nullopt;
  }

  Launch& first_;
  Allocations& allocations_;
  Pages before_, after_;
};

}  // namespace

void UninitialisedReads::Note(Thread thread, const Span& span) {
  const uint32_t site = thread.warp.pc();
  if (seen.size() <= site) seen.resize(site + 1);
  if (!seen[site]) {
    seen[site] = true;
    reads.push_back({thread.warp.origin(thread.lane),
                     span.region != nullptr ? DescribeAddress(*span.region, span.offset())
                                            : "the thread's local memory"});
  }
  const std::byte value = FillAt(site);
  if (span.region != nullptr && span.region->allocation != nullptr) {
    if (value == kFirstFill) return;
    span.region->allocation->Preserve(span.offset(), span.bytes);
  }
  std::fill_n(span.data, span.bytes, value);
}

void CheckUninitialisedReads(Launch& launch) {
  const auto& reads = launch.uninitialised.reads;
  if (reads.empty() || launch.program.allocates) return;
  Reruns reruns(launch);
  for (const std::byte fill : kOtherFills) {
    std::optional<Place> result = reruns.Differs(fill, std::nullopt);
    if (!result) continue;
    const UninitialisedReads::Read* culprit = &reads[0];
    for (size_t i = 0; reads.size() > 1 && i < std::min(reads.size(), kMostSuspects); ++i) {
      if (std::optional<Place> alone = reruns.Differs(fill, reads[i].origin.site)) {
        culprit = &reads[i];
        result = alone;
        break;
      }
    }
    Report report(launch, Fault::kUninitialised,
                  "it reads " + culprit->what +
                      ", which nothing has written, and the launch's "
                      "result depends on it");
    report.Also("", culprit->origin).places.push_back(*result);
    report.Remedy("write it first, or select the value away: a product with zero keeps a NaN")
        .Fail();
  }
}

}  // namespace tenon::sim
