#include "intrinsics/host/checked_module.h"

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "intrinsics/host/faults.h"

namespace tenon::host {
namespace {

constexpr const char* kVariable = "tenon_checks";
constexpr size_t kHeadBytes = offsetof(tenon_check_state, pulses);
constexpr size_t kBarrierBytes = sizeof(tenon_check_reports::barriers);
constexpr size_t kReportBytes = sizeof(tenon_check_reports);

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

std::optional<WaitTrace> RequestedTrace() {
  constexpr uint32_t kMostBlocks = 16;
  const std::string_view folder = Setting("TENON_TRACE");
  if (folder.empty()) return std::nullopt;
  const std::string_view setting = Setting("TENON_TRACE_BLOCKS");
  const std::string_view blocks = setting.empty() ? "0" : setting;
  const size_t dash = blocks.find('-');
  const auto first = Number(blocks.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : Number(blocks.substr(dash + 1));
  if (!first || !last || *last - *first >= kMostBlocks) {
    Fail(TENON_ERROR_INVALID_ARGUMENT, "TENON_TRACE_BLOCKS is '", blocks,
         "'; it must be a block's number, or a range of up to ", kMostBlocks, " such as 4-7");
  }
  return WaitTrace(folder, {*first, *last - *first + 1});
}

// A trace is of little use where the checks have changed the timing.
bool ChecksArguments(bool is_traced) {
  const std::string_view checks = Setting("TENON_CHECKS");
  Require(checks.empty() || checks == "all" || checks == "waits", "TENON_CHECKS is '", checks,
          "'; it must be all or waits");
  return checks.empty() ? !is_traced : checks == "all";
}

// The default stream would wait for every other, and is illegal during a capture.
void CopyApart(tenon_device& device, void* destination, const void* source, size_t bytes) {
  const auto destroy = [&](tenon_stream stream) { device.DestroyStream(stream); };
  const std::unique_ptr<void, decltype(destroy)> stream(device.CreateStream(), destroy);
  device.Copy(destination, source, bytes, stream.get());
}

std::shared_ptr<tenon_check_reports> ReportsOf(tenon_device& device) {
  std::call_once(device.check_reports_once, [&] {
    device.check_reports = device.AllocateHostVisible(kReportBytes);
    std::memset(device.check_reports.get(), 0, kReportBytes);
  });
  return std::static_pointer_cast<tenon_check_reports>(device.check_reports);
}

// After a fault it would be too late.
Glossary ReadGlossary(tenon_device& device, tenon_module& module, const InlinedReports& inlined) {
  Glossary glossary = {.barriers = inlined.barriers, .kernels = inlined.kernels};
  std::vector<uint64_t> addresses(inlined.texts.size() + 1);
  const size_t bytes = addresses.size() * sizeof addresses[0];
  if (void* table = module.FindVariable(kTextsVariable, bytes)) {
    CopyApart(device, addresses.data(), table, bytes);
    for (size_t i = 0; i < inlined.texts.size(); ++i) {
      glossary.texts[static_cast<uint32_t>(addresses[i])] = inlined.texts[i];
    }
  }
  return glossary;
}

}  // namespace

std::unique_ptr<tenon_module> CheckedModule::Load(tenon_device& device, std::string_view image) {
  if (image.find(kVariable) == std::string_view::npos) return device.LoadModule(image);
  std::optional<WaitTrace> trace;
  InlinedReports inlined;
  // A binary may hold PTX too, but has a zero near its start.
  const bool inlines = image.substr(0, image.size() - 1).find('\0') == std::string_view::npos &&
                       CallsReporter(image);
  if (inlines) {
    trace = RequestedTrace();
    inlined = InlineReports(image, {.is_simulated = device.info.is_simulator != 0,
                                    .checks_arguments = ChecksArguments(trace.has_value()),
                                    .traced = trace ? trace->blocks() : BlockRange()});
  }
  std::unique_ptr<tenon_module> module = device.LoadModule(inlines ? inlined.ptx : image);
  void* variable = module->FindVariable(kVariable, sizeof(tenon_check_state));
  if (variable == nullptr) {
    if (!inlines) return module;
    Fail(TENON_ERROR_INVALID_MODULE, "the module has checks, but not this release's variable ",
         kVariable, ": build it again");
  }
  if (!inlines && !Setting("TENON_TRACE").empty()) {
    std::fputs("tenon: TENON_TRACE is set, but only PTX that has waits is traced\n", stderr);
  }
  module->checks = std::make_shared<CheckedModule>(
      device, variable, std::move(trace),
      inlines ? ReadGlossary(device, *module, inlined) : Glossary(),
      inlines ? module->FindVariable(kBarriersVariable, kBarrierBytes) : nullptr);
  return module;
}

CheckedModule::CheckedModule(tenon_device& device, void* variable, std::optional<WaitTrace> trace,
                             Glossary glossary, void* barriers)
    : device_(device),
      variable_(variable),
      barriers_(barriers),
      glossary_(std::make_shared<Glossary>(std::move(glossary))),
      trace_(std::move(trace)) {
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
  state_.reports = ReportsOf(device).get();
  if (device.info.is_simulator == 0) WatchReports(ReportsOf(device), glossary_);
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
  const std::string report = DescribeReports(*state_.reports, std::array{glossary_.get()});
  if (barriers_ != nullptr) device_.Fill(barriers_, 0, kBarrierBytes, nullptr);
  std::memset(state_.reports, 0, kReportBytes);
  WriteState();
  if (report.empty()) throw;
  // The simulator's own places are the reporter's. Its last line has the kernel and the seed.
  const std::string_view own = error.what();
  Fail(error.status(), report, "\n", own.substr(0, own.find('\n')), "\n",
       own.substr(own.rfind('\n') + 1));
}

void CheckedModule::BeforeUnload(tenon_module& module) noexcept try {
  const char* kernel = last_kernel_;
  if (trace_) trace_->Write(module, kernel != nullptr ? kernel : "", *glossary_);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tenon: no trace was written: %s\n", error.what());
}

}  // namespace tenon::host
