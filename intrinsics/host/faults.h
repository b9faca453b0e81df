// What a kernel fault's message says beyond the driver's own words.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "intrinsics/host/inline_reports.h"
#include "tenon/check_state.h"

namespace tenon::host {

// A copy that lasts as long as the process.
const char* LastingName(const std::string& name);
void NoteGpuLaunch(const char* lasting_name);

// Where a GPU's checked module reports. It is read for as long as it lives.
void WatchReports(const std::shared_ptr<tenon_check_reports>& reports,
                  std::shared_ptr<const Glossary> glossary);

// The first broken rule, or else the waits grouped by place. Empty if no warp has reported.
// Where two modules have had one address, the earlier glossary counts.
std::string DescribeReports(const tenon_check_reports& reports,
                            std::span<const Glossary* const> glossaries);

// The whole message.
std::string ExplainGpuFault(const std::string& drivers_words);

}  // namespace tenon::host
