// What a run prints and writes.
#pragma once

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {

struct Report {
  struct Entry {
    const Case* test;
    Result result;
  };

  Options options;
  std::string device;
  std::string target;
  std::vector<Entry> entries;
  std::vector<const Case*> missing;  // from a frontend's modules

  size_t Count(Outcome outcome) const;
};

// The missing cases, why others were skipped, and a table by family.
std::string Summary(const Report& report);
std::string Json(const Report& report);
// A case's entry in the listing.
std::string Describe(const Case& test);

}  // namespace tenon::conform
