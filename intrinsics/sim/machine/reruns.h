// Runs a launch again with some bytes that it read changed, to see whether its result depends on
// them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {

class Reruns {
 public:
  // `first` has run without a fault. Memory is left as it left it.
  explicit Reruns(Launch& first);

  // `change` prepares the new run. Gives where the outcome differs, or else `read` with the reason.
  std::optional<Place> Differs(const Origin& read, const std::function<void(Launch&)>& change);

 private:
  using Page = std::pair<Allocation*, uint64_t>;
  using Pages = std::map<Page, std::vector<std::byte>>;

  // Adds the pages that the latest run wrote. It is the first if `is_first`.
  void AddWrittenPages(bool is_first);
  std::optional<Place> FirstDifference(const Origin& read);

  Launch& first_;
  Allocations& allocations_;
  Pages before_, after_;
};

}  // namespace tenon::sim
