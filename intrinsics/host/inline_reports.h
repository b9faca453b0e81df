// The checked build as Tenon's launcher runs it. In place of a call, which would serialise wgmma,
// each check stores a few numbers for the host to put in words.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/check_state.h"

namespace tenon::host {

struct BlockRange {
  uint32_t first = 0, count = 0;
};

struct InlineOptions {
  bool is_simulated = false;
  bool checks_arguments = true;  // and lanes
  BlockRange traced;
};

// An array of the addresses of InlinedReports::texts.
inline constexpr const char* kTextsVariable = "tenon_check_texts";
// Laid out as tenon_check_reports::barriers.
inline constexpr const char* kBarriersVariable = "tenon_check_barriers";

// TENON_TRACE_SLOTS of tenon_traced_wait for each warp of each traced block.
inline constexpr const char* kTraceVariable = "tenon_check_trace";
inline size_t TraceBytes(BlockRange traced) {
  return sizeof(tenon_traced_wait) * TENON_TRACE_SLOTS * TENON_TRACE_WARPS * traced.count;
}

struct InlinedReports {
  std::string ptx;
  std::vector<std::string> texts;
  std::vector<std::string> barriers;  // what and where each is
  std::vector<std::string> kernels;   // of traced waits; empty for those in a function
};

// What a module's numbers stand for.
struct Glossary {
  std::map<uint32_t, std::string> texts;  // by the low half of their addresses
  std::vector<std::string> barriers, kernels;

  // Empty if there is none.
  std::string Text(uint32_t address) const;
};

// Whether the PTX has checks for InlineReports to work on.
bool CallsReporter(std::string_view ptx);

InlinedReports InlineReports(std::string_view ptx, const InlineOptions& options);

}  // namespace tenon::host
