// A kernel reads unaligned data as the aligned 16-byte vectors around it, and throws the ends away.
// Those may be another thread's to write. So such a load's race is a fault only if the launch's
// result changes with the bytes that race.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "intrinsics/sim/machine/report.h"

namespace tenon::sim {

class RacingLoads {
 public:
  // The Stamp::tag of a weak load of one whole vector of global memory.
  static constexpr uint8_t kTag = 1;
  static constexpr uint32_t kVectorBytes = 16;

  // The loads of `load`'s lanes race for these bytes. True if the caller must add its report.
  bool Note(const Stamp& load, const std::byte* bytes, uint32_t count);
  void AddReport(const Stamp& load, Report report) {
    reports_.emplace(+load.site, std::move(report));
  }

  bool scrambles() const { return first_run_ != nullptr; }
  // In a rerun, changes the bytes that raced in this thread's copy of the vector at `address`.
  void Scramble(const Origin& load, const std::byte* address, std::byte* vector) const;

  // For a launch that has run without a fault. Throws a Report.
  static void Check(Launch& launch);

 private:
  using Key = std::tuple<uintptr_t, uint32_t, uint32_t, uint16_t, uint8_t>;

  std::map<Key, uint16_t> racing_bytes_;
  std::map<uint32_t, Report> reports_;  // by the load's instruction
  const RacingLoads* first_run_ = nullptr;
  std::optional<uint32_t> only_site_;
};

}  // namespace tenon::sim
