#include "intrinsics/sim/machine/uninitialised.h"

#include <algorithm>

#include "intrinsics/sim/machine/reruns.h"

namespace tenon::sim {
namespace {

// After the first run's NaN or -1: a large positive number in every format, and zero.
constexpr std::byte kOtherFills[] = {std::byte{0x7b}, std::byte{0x00}};
constexpr size_t kMostSuspects = 8;

}  // namespace

void UninitialisedReads::Note(Thread thread, const Span& span, const char* what) {
  const uint32_t site = thread.warp.pc();
  if (seen.size() <= site) seen.resize(site + 1);
  if (!seen[site]) {
    seen[site] = true;
    reads.push_back({thread.warp.origin(thread.lane),
                     span.region != nullptr ? DescribeAddress(*span.region, span.offset()) : what});
  }
  const std::byte value = FillAt(site);
  if (span.region != nullptr && span.region->allocation != nullptr) {
    if (value == kFirstFill) return;
    span.region->allocation->Preserve(span.offset(), span.bytes);
  }
  std::fill_n(span.data, span.bytes, value);
}

void UninitialisedReads::CheckRegister(Warp& warp, const Operand& operand, Lanes lanes) {
  if (!operand.doubtful) return;
  const uint32_t bytes = operand.bits == 32 ? 4 : 8;
  for (const uint32_t lane : EachLane(lanes)) {
    if (static_cast<uint32_t>(warp.Get(operand, lane)) != Allocation::kFresh) continue;
    Note({warp, lane}, {warp.Out<std::byte>(operand) + lane * bytes, bytes}, "a register");
  }
}

void CheckUninitialisedReads(Launch& launch) {
  const auto& reads = launch.uninitialised.reads;
  if (reads.empty() || launch.program.allocates) return;
  Reruns reruns(launch);
  const auto differs = [&](std::byte fill, const Origin& read, bool alone) {
    return reruns.Differs(read, [&](Launch& again) {
      again.uninitialised.fill = fill;
      if (alone) again.uninitialised.only_site = read.site;
    });
  };
  for (const std::byte fill : kOtherFills) {
    std::optional<Place> result = differs(fill, reads[0].origin, false);
    if (!result) continue;
    const UninitialisedReads::Read* culprit = &reads[0];
    for (size_t i = 0; reads.size() > 1 && i < std::min(reads.size(), kMostSuspects); ++i) {
      if (std::optional<Place> alone = differs(fill, reads[i].origin, true)) {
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
