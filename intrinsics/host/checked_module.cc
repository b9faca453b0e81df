#include "intrinsics/host/checked_module.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "intrinsics/host/checked_ptx.h"
#include "intrinsics/host/faults.h"

namespace tenon::host {
namespace {

constexpr const char* kVariable = "tenon_checks";
constexpr size_t kHeadBytes = offsetof(tenon_check_state, pulses);
constexpr size_t kReportBytes = TENON_CHECK_REPORTS * sizeof(tenon_check_report);

std::string_view Setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::optional<uint32_t> Number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number > INT32_MAX) return std::nullopt;
  return number;
}

std::unique_ptr<WaitTrace> RequestedTrace(tenon_device& device) {
  constexpr uint32_t kMostBlocks = 16;
  const std::string_view folder = Setting("TENON_TRACE");
  if (folder.empty()) return nullptr;
  const std::string_view setting = Setting("TENON_TRACE_BLOCKS");
  const std::string_view blocks = setting.empty() ? "0" : setting;
  const size_t dash = blocks.find('-');
  const auto first = Number(blocks.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : Number(blocks.substr(dash + 1));
  if (!first || !last || *last - *first >= kMostBlocks) {
    Fail(TENON_ERROR_INVALID_ARGUMENT, "TENON_TRACE_BLOCKS is '", blocks,
         "'; it must be a block's number, or a range of up to ", kMostBlocks, " such as 4-7");
  }
  return std::make_unique<WaitTrace>(device, folder, *first, *last - *first + 1);
}

// The default stream would wait for every other, and is illegal during a capture.
void CopyApart(tenon_device& device, void* destination, const void* source, size_t bytes) {
  const auto destroy = [&](tenon_stream stream) { device.DestroyStream(stream); };
  const std::unique_ptr<void, decltype(destroy)> stream(device.CreateStream(), destroy);
  device.Copy(destination, source, bytes, stream.get());
}

tenon_check_report* ReportsOf(tenon_device& device) {
  std::call_once(device.check_reports_once, [&] {
    device.check_reports = device.AllocateHostVisible(kReportBytes);
    std::memset(device.check_reports.get(), 0, kReportBytes);
    if (device.info.is_simulator == 0) {
      WatchReports(std::static_pointer_cast<tenon_check_report>(device.check_reports));
    }
  });
  return static_cast<tenon_check_report*>(device.check_reports.get());
}

}  // namespace

std::unique_ptr<tenon_module> CheckedModule::Load(tenon_device& device, std::string_view image) {
  if (image.find(kVariable) == std::string_view::npos) return device.LoadModule(image);
  std::unique_ptr<WaitTrace> trace;
  std::string ptx;
  // A binary may hold PTX too, but has a zero near its start.
  if (image.substr(0, image.size() - 1).find('\0') == std::string_view::npos) {
    ptx = InlineReporter(SetMarkedConstant(LocateChecks(image), "print", 0),
                         /*for_ptxas=*/device.info.is_simulator == 0);
    trace = RequestedTrace(device);
    if (trace) {
      ptx = SetMarkedConstant(ptx, "first_block", trace->first_block());
      ptx = SetMarkedConstant(ptx, "blocks", trace->blocks());
    }
    image = ptx;
  }
  std::unique_ptr<tenon_module> module = device.LoadModule(image);
  if (void* variable = module->FindVariable(kVariable, sizeof(tenon_check_state))) {
    if (!trace && !Setting("TENON_TRACE").empty()) {
      std::fputs("tenon: TENON_TRACE is set, but only a module loaded as PTX is traced\n", stderr);
    }
    module->checks = std::make_shared<CheckedModule>(device, variable, std::move(trace));
  } else if (trace) {
    Fail(TENON_ERROR_INVALID_MODULE, "cannot trace a module that has no variable ", kVariable);
  }
  return module;
}

CheckedModule::CheckedModule(tenon_device& device, void* variable, std::unique_ptr<WaitTrace> trace)
    : device_(device), variable_(variable), trace_(std::move(trace)) {
  CopyApart(device, &state_, variable, kHeadBytes);
  if (state_.version != TENON_CHECK_VERSION) {
    Fail(TENON_ERROR_INVALID_MODULE,
         "the module has another release's checked build: build it again");
  }
  if (const std::string_view limit = Setting("TENON_WAIT_LIMIT_MS"); !limit.empty()) {
    Require(Number(limit).has_value(), "TENON_WAIT_LIMIT_MS is '", limit,
            "'; it must be a whole number of milliseconds, or 0 for no limit");
    state_.wait_limit_ms = Number(limit).value_or(0);
  }
  state_.reports = ReportsOf(device);
  state_.trace = trace_ ? trace_->buffer() : nullptr;
  WriteState();
}

void CheckedModule::WriteState() const { CopyApart(device_, variable_, &state_, kHeadBytes); }

void CheckedModule::Launch(tenon_kernel& kernel, const tenon_launch_config& config,
                           std::span<const tenon_arg> args) try {
  last_kernel_ = kernel.name.c_str();
  kernel.Launch(config, args);
} catch (const Error& error) {
  // A GPU's fault comes later, and for good. The simulator goes on.
  if (device_.info.is_simulator == 0) throw;
  const std::string report = DescribeReports({state_.reports, TENON_CHECK_REPORTS});
  std::memset(state_.reports, 0, kReportBytes);
  WriteState();
  if (report.empty()) throw;
  // The simulator's own places are the reporter's. Its last line has the kernel and the seed.
  const std::string_view own = error.what();
  Fail(error.status(), report, "\n", own.substr(0, own.find('\n')), "\n",
       own.substr(own.rfind('\n') + 1));
}

void CheckedModule::BeforeUnload() noexcept try {
  const char* kernel = last_kernel_;
  if (trace_) trace_->Write(kernel != nullptr ? kernel : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "tenon: no trace was written: %s\n", error.what());
}

}  // namespace tenon::host
