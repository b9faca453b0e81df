#include "tests/conformance/runner/pool.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <poll.h>

#include <algorithm>
#include <cstdio>
#include <thread>

namespace tenon::conform {
namespace {

// A race may need the right order of threads, so a twin gets at least this many seeds to break.
constexpr uint64_t kTwinSeeds = 8;

std::unique_ptr<Worker> StartOn(Options& options, const std::string& backend) {
  options.backend = backend;
  if (options.timeout_seconds == 0) options.timeout_seconds = backend == "gpu" ? 10 : 60;
  return std::make_unique<Worker>(options);
}

std::unique_ptr<Worker> StartFirst(Options& options) {
  if (!options.backend.empty()) return StartOn(options, options.backend);
  const Options asked = options;
  try {
    return StartOn(options, "gpu");
  } catch (const host::Error& error) {
    if (error.status() != TENON_ERROR_NO_DEVICE) throw;
    std::fputs("There is no GPU, so the cases run in the simulator.\n", stderr);
    return StartOn(options = asked, "sim");
  }
}

// A twin's result, from that of its kernel.
void Invert(const Case& twin, Result& result) {
  if (result.outcome == Outcome::kPassed) {
    result.outcome = Outcome::kFailed;
    result.message = "nothing caught this broken kernel; expected '" + twin.must_fail + "'";
  } else if (result.outcome == Outcome::kFailed) {
    const std::vector<std::string> signs = absl::StrSplit(twin.must_fail, '|');
    if (std::ranges::any_of(signs, [&](const std::string& sign) {
          return absl::StrContains(result.message, sign);
        })) {
      result.outcome = Outcome::kPassed;
    } else {
      result.message = "expected a failure with '" + twin.must_fail + "', not: " + result.message;
    }
  }
}

}  // namespace

Pool::Pool(Options options) : options_(std::move(options)) {
  std::unique_ptr<Worker> first = StartFirst(options_);
  device_name_ = first->device_name();
  target_ = first->target();
  defined_cases_ = first->defined_cases();
  if (options_.jobs == 0) {
    options_.jobs =
        options_.backend == "gpu" ? 1 : std::max(1u, std::thread::hardware_concurrency());
  }
  slots_.resize(options_.jobs);
  slots_.front().worker = std::move(first);
}

Result Pool::Await(size_t index) {
  while (!results_.contains(index)) {
    StartQueued();
    Finish(NextToFinish());
  }
  return std::move(results_.extract(index).mapped());
}

void Pool::StartQueued() {
  for (Slot& slot : slots_) {
    if (slot.busy || queue_.empty()) continue;
    slot = {.worker = std::move(slot.worker), .index = queue_.front(), .seed = options_.seed};
    queue_.pop_front();
    Start(slot);
  }
}

void Pool::Start(Slot& slot) {
  slot.busy = false;
  if (!slot.worker) slot.worker = std::make_unique<Worker>(options_);
  slot.worker->Start(slot.index, slot.seed);
  slot.busy = true;
}

Pool::Slot& Pool::NextToFinish() {
  std::vector<pollfd> sockets;
  Slot* earliest = nullptr;
  for (Slot& slot : slots_) {
    sockets.push_back({.fd = slot.busy ? slot.worker->socket() : -1, .events = POLLIN});
    if (slot.busy && (!earliest || slot.worker->deadline() < earliest->worker->deadline())) {
      earliest = &slot;
    }
  }
  if (earliest == nullptr) throw std::logic_error("a case was awaited that was never queued");
  poll(sockets.data(), sockets.size(), Worker::MillisecondsUntil(earliest->worker->deadline()));
  const auto ready = std::ranges::find_if(sockets, &pollfd::revents);
  return ready == sockets.end() ? *earliest : slots_[ready - sockets.begin()];
}

void Pool::Finish(Slot& slot) {
  const Case& test = AllCases()[slot.index];
  const bool is_twin = !test.must_fail.empty();
  Result result = slot.worker->Finish();
  slot.seconds += result.seconds;
  if (result.device_lost) slot.worker.reset();
  const uint64_t seeds = std::max(options_.seeds, is_twin ? kTwinSeeds : 1);
  if (result.outcome == Outcome::kPassed && slot.seed - options_.seed + 1 < seeds) {
    ++slot.seed;
    Start(slot);
    return;
  }
  if (is_twin) Invert(test, result);
  result.seed = slot.seed;
  result.seconds = slot.seconds;
  results_[slot.index] = std::move(result);
  slot.busy = false;
}

}  // namespace tenon::conform
