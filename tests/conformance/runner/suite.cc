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

void RegisterWithTwin(Case test, Backends twin_backends,
                      const std::function<void(Context&, uint32_t)>& run) {
  if (test.kernel.empty()) test.kernel = test.name;
  Case twin = test;
  twin.name += "_unprotected";
  twin.convention = "As " + test.name + ", with protect 0.";
  twin.backends = twin_backends;
  twin.run = [run](Context& c) { run(c, 0); };
  test.must_fail.clear();
  test.run = [run](Context& c) { run(c, 1); };
  Register(std::move(test));
  Register(std::move(twin));
}

const std::vector<Case>& AllCases() {
  static const std::vector<Case> cases = SortedCases();
  return cases;
}

}  // namespace tenon::conform
