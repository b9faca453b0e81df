// The waits that a checked module records, as a timeline for Perfetto and as a table.
#pragma once

#include <filesystem>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/inline_reports.h"
#include "tenon/check_state.h"

namespace tenon::host {

class WaitTrace {
 public:
  WaitTrace(tenon_device& device, const std::filesystem::path& folder, BlockRange blocks);
  ~WaitTrace();
  WaitTrace(const WaitTrace&) = delete;
  WaitTrace& operator=(const WaitTrace&) = delete;

  BlockRange blocks() const { return blocks_; }
  tenon_traced_wait* buffer() const { return buffer_; }

  // Writes the last launch that waited to <folder>/<kernel>.json, and its table to stderr.
  void Write(const std::string& kernel, const Glossary& glossary) const;

 private:
  size_t slots() const { return size_t{blocks_.count} * TENON_TRACE_WARPS * TENON_TRACE_SLOTS; }

  tenon_device& device_;
  std::filesystem::path folder_;
  BlockRange blocks_;
  tenon_traced_wait* buffer_ = nullptr;
};

}  // namespace tenon::host
