// The waits that a checked module records, as a timeline for Perfetto and as a table.
#pragma once

#include <filesystem>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/inline_reports.h"
#include "tenon/check_state.h"

namespace tenon::host {

class WaitTrace {
 public:
  WaitTrace(const std::filesystem::path& folder, BlockRange blocks);

  BlockRange blocks() const { return blocks_; }

  // Writes the last launch that waited to <folder>/<kernel>.json, and its table to stderr.
  void Write(tenon_module& module, const std::string& kernel, const Glossary& glossary) const;

 private:
  std::filesystem::path folder_;
  BlockRange blocks_;
};

}  // namespace tenon::host
