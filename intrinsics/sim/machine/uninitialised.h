// Whether a read of memory that nothing wrote reaches a result. A launch that makes one is run
// again with other bytes there, and what it writes is compared.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/memory.h"

namespace tenon::sim {

struct UninitialisedReads {
  struct Read {
    Origin origin;
    std::string what;
  };

  // Notes the read, and gives the bytes this run's value for them.
  void Note(Thread thread, const Span& span, const char* what = "the thread's local memory");
  // The same, for those lanes of a register that still hold what they started with.
  void CheckRegister(Warp& warp, const Operand& operand, Lanes lanes);

  std::byte FillAt(uint32_t site) const {
    return only_site.value_or(site) == site ? fill : kFirstFill;
  }

  static constexpr std::byte kFirstFill{0xff};

  std::byte fill = kFirstFill;
  std::optional<uint32_t> only_site;  // the other instructions get kFirstFill
  std::vector<Read> reads;            // the first of each instruction
  std::vector<bool> seen;             // by instruction
};

// For a launch that has run without a fault. Throws a Report.
void CheckUninitialisedReads(Launch& launch);

}  // namespace tenon::sim
