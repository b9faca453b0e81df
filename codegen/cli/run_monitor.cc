#include "codegen/cli/run_monitor.h"

#include <llvm/Support/raw_ostream.h>

#include <span>

#include "codegen/cli/run_host.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

namespace json = llvm::json;

json::Array Json(tenon_dim3 index) { return json::Array{index.x, index.y, index.z}; }

json::Object Json(const tenon_sim_place& place) {
  return json::Object{{"role", JsonText(place.role)},
                      {"block", Json(place.block)},
                      {"thread", Json(place.thread)},
                      {"file", JsonText(place.file)},
                      {"line", place.line},
                      {"callers", JsonText(place.callers)},
                      {"function", JsonText(place.function)},
                      {"ptx_line", place.ptx_line},
                      {"instruction", JsonText(place.instruction)}};
}

}  // namespace

void Monitor::Watch(tenon_device* simulator, uint64_t seed) {
  seed_ = seed;
  const auto on_report = [](const tenon_sim_report* report, void* self) {
    static_cast<Monitor*>(self)->Add(*report);
  };
  const auto on_progress = [](const char* kernel, uint64_t finished, uint64_t blocks, void* self) {
    static_cast<Monitor*>(self)->ShowProgress(kernel, finished, blocks);
    return 0;
  };
  Check(HOST(tenon_sim_set_report_handler)(simulator, on_report, this));
  Check(HOST(tenon_sim_set_progress_handler)(simulator, on_progress, this));
}

void Monitor::Add(const tenon_sim_report& report) {
  std::string key = Cat(report.is_error, report.kind);
  json::Array places;
  for (const tenon_sim_place& place : std::span(report.places, report.place_count)) {
    Append(key, ' ', place.ptx_line);
    places.push_back(Json(place));
  }
  if (!seen_.insert(key).second) return;
  if (report.is_error == 0) ++warnings_;
  ClearProgress();
  llvm::errs() << report.text << "\n";
  reports_.push_back(json::Object{{"is_error", report.is_error != 0},
                                  {"kind", JsonText(report.kind)},
                                  {"cause", JsonText(report.cause)},
                                  {"remedy", JsonText(report.remedy)},
                                  {"places", std::move(places)},
                                  {"kernel", JsonText(report.kernel)},
                                  {"seed", report.seed},
                                  {"text", JsonText(report.text)}});
}

// A terminal gets one line that changes, and a log a new line every ten seconds.
void Monitor::ShowProgress(const char* kernel, uint64_t finished, uint64_t blocks) {
  const Clock::time_point now = Clock::now();
  if (now < next_progress_) return;
  has_progress_line_ = llvm::errs().is_displayed();
  if (!has_progress_line_) next_progress_ = now + std::chrono::seconds(10);
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - start_).count();
  llvm::errs() << Cat(has_progress_line_ ? "\r" : "", llvm::StringRef(kernel).take_front(32).str(),
                      ", seed ", seed_, ": ", finished, " of ", blocks, " blocks, ", seconds, " s",
                      has_progress_line_ ? "\33[K" : "\n");
}

void Monitor::ClearProgress() {
  if (std::exchange(has_progress_line_, false)) llvm::errs() << "\r\33[K";
}

}  // namespace tenon::run
