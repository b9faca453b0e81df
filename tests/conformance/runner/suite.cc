#include "tests/conformance/runner/suite.h"

#include <algorithm>
#include <set>

namespace tenon::conform {
namespace {

std::vector<Case>& Registered() {
  static std::vector<Case> cases;
  return cases;
}

std::vector<Case> SortedCases() {
  std::vector<Case> cases = std::move(Registered());
  std::set<std::string> names;
  for (const Case& test : cases) {
    if (!names.insert(test.name).second) throw std::logic_error("two cases are named " + test.name);
  }
  std::ranges::sort(cases, {}, [](const Case& test) { return std::tie(test.family, test.name); });
  return cases;
}

}  // namespace

void Register(Case test) {
  if (test.kernel.empty()) test.kernel = test.name;
  Registered().push_back(std::move(test));
}

const std::vector<Case>& AllCases() {
  static const std::vector<Case> cases = SortedCases();
  return cases;
}

}  // namespace tenon::conform
