// Lets fit.py evaluate the library's own cost model with other constants.
#include <cstring>
#include <vector>

#include "intrinsics/gemm/cost.h"
#include "tests/bench/gemm_record.h"

namespace {

std::vector<tenon::bench::GemmRecord>& Records() {
  static std::vector<tenon::bench::GemmRecord> records;
  return records;
}

}  // namespace

extern "C" {

size_t constant_count() { return sizeof(tenon::gemm::Costs) / sizeof(double); }

// Returns whether the line is a record of a plan that this version can run.
bool add_record(const char* line) {
  const std::optional record = tenon::bench::GemmRecord::Read(line);
  if (!record || WhyUnsupported(record->problem, record->plan, record->machine)) return false;
  Records().push_back(*record);
  return true;
}

// Writes a time for each record.
void predict(const double* constants, double* microseconds) {
  tenon::gemm::Costs costs;
  std::memcpy(static_cast<void*>(&costs), constants, sizeof(costs));
  for (const auto& [problem, plan, machine] : Records())
    *microseconds++ = Predict(problem, plan, machine, costs);
}
}
