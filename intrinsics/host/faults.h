// What a kernel fault's message says beyond the driver's own words.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "tenon/check_state.h"

namespace tenon::host {

// A copy that lasts as long as the process.
const char* LastingName(const std::string& name);
void NoteGpuLaunch(const char* lasting_name);

// Where a GPU's checked kernels report. It is read for as long as it lives.
void WatchReports(const std::shared_ptr<tenon_check_report>& reports);

// The first broken rule, or else the waits grouped by place. Empty if no warp has reported.
std::string DescribeReports(std::span<const tenon_check_report> reports);

// Lines to follow the driver's message, each after a newline.
std::string ExplainGpuFault();

}  // namespace tenon::host
