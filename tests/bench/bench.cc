#include "tests/bench/bench.h"

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>

#include "absl/flags/flag.h"
#include "codegen/support/embedded.h"
#include "intrinsics/host/driver.h"
#include "tests/bench/report.h"

ABSL_FLAG(std::vector<std::string>, filter, {},
          "Run only the comparisons whose name contains one of these comma-separated words");
ABSL_FLAG(double, milliseconds, 40, "About how long to repeat each comparison");
ABSL_FLAG(double, rest, 1, "Idle time after each long launch, as a multiple of the mean launch");

namespace tenon::embedded {
std::span<const EmbeddedFile> BenchKernels();
}

namespace tenon::bench {
namespace {

constexpr int kLeastRounds = 7;
constexpr int kMostRounds = 200;

class Event {
 public:
  Event() {
    host::CheckDriver(TENON_DRIVER_FUNCTION(cuEventCreate)(&event_, 0), "creating an event");
  }
  ~Event() { destroy_(event_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  void Record() const {
    static const auto record = TENON_DRIVER_FUNCTION(cuEventRecord);
    host::CheckDriver(record(event_, nullptr), "recording an event");
  }

  double MicrosecondsSince(const Event& start) const {
    static const auto elapsed = TENON_DRIVER_FUNCTION(cuEventElapsedTime);
    float milliseconds = 0;
    host::CheckDriver(elapsed(&milliseconds, start.event_, event_), "reading an event");
    return 1e3 * milliseconds;
  }

 private:
  decltype(&cuEventDestroy) destroy_ = TENON_DRIVER_FUNCTION(cuEventDestroy);
  CUevent event_ = nullptr;
};

// Events and peer libraries use the thread's current context, which the host API leaves alone.
host::Device OpenCurrentDevice() {
  host::Device device = host::OpenDevice(0);
  CUcontext context = nullptr;
  host::CheckDriver(host::Driver().cuDevicePrimaryCtxRetain(&context, 0), "opening the GPU");
  host::CheckDriver(host::Driver().cuCtxPushCurrent(context), "selecting the GPU");
  return device;
}

}  // namespace

std::map<std::string, Suite>& Suites() {
  static std::map<std::string, Suite> suites;
  return suites;
}

// The flush also takes longer than a launch takes the CPU, so no timed span waits for the host.
Bench::Bench()
    : device_(OpenCurrentDevice()),
      flush_bytes_(4 * host::GetInfo(device()).l2_bytes),
      flush_(host::Allocate<char>(device(), flush_bytes_)) {}

bool Bench::Selected(std::string_view name) const {
  const std::vector<std::string> words = absl::GetFlag(FLAGS_filter);
  return words.empty() || std::ranges::any_of(words, [&](const std::string& word) {
           return name.find(word) != std::string_view::npos;
         });
}

tenon_kernel* Bench::GetKernel(const std::string& file, const std::string& name) {
  host::Module& module = modules_[file];
  if (!module) {
    const std::span files = embedded::BenchKernels();
    const auto found = std::ranges::find(files, file + ".cubin", &EmbeddedFile::name);
    if (found == files.end()) throw std::runtime_error("tests/bench/kernels has no " + file);
    module = host::LoadModule(device(), found->contents);
  }
  return host::GetKernel(module.get(), name);
}

void Bench::Compare(const Comparison& comparison) {
  if (!Selected(comparison.name)) return;
  for (const Contestant& contestant : comparison.contestants) {
    try {
      if (contestant.check) contestant.check();
    } catch (const std::exception& error) {
      throw std::runtime_error(comparison.name + ": " + contestant.name + ": " + error.what());
    }
  }
  const std::vector<double> times =
      Time(comparison.contestants, kLeastRounds, absl::GetFlag(FLAGS_milliseconds));
  Result result{comparison.name, {}, comparison.flops, comparison.bytes};
  for (size_t i = 0; i < times.size(); ++i) {
    const Contestant& contestant = comparison.contestants[i];
    result.timings.push_back({contestant.name, contestant.note, times[i]});
  }
  std::cerr << FormatResult(result);
  results_.push_back(std::move(result));
}

std::vector<double> Bench::Time(std::span<const Contestant> contestants, int least_rounds,
                                double milliseconds) {
  constexpr double kFlushMicroseconds = 70;
  // The first round loads modules and grows workspaces, so the second tells the pace.
  const std::vector<double> warm_up = TimeRounds(contestants, 2, 0);
  const auto count = static_cast<double>(contestants.size());
  const double mean = std::reduce(warm_up.begin(), warm_up.end()) / count;
  // Long launches back to back reach the power limit, and the clock then swings by a fifth.
  const double rest = mean > 2 * kFlushMicroseconds ? mean * absl::GetFlag(FLAGS_rest) : 0;
  const double rounds = 1e3 * milliseconds / (count * (kFlushMicroseconds + mean + rest));
  return TimeRounds(contestants,
                    std::max(least_rounds, static_cast<int>(std::min<double>(rounds, kMostRounds))),
                    rest);
}

std::vector<double> Bench::TimeRounds(std::span<const Contestant> contestants, int rounds,
                                      double rest_microseconds) {
  struct Span {
    Event start, end;
  };
  const size_t count = contestants.size();
  // Round by round, since runs of neighbouring events can read half a microsecond apart.
  const std::vector<Span> spans(count * rounds);
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand engine;
  for (int round = 0; round < rounds; ++round) {
    // Nobody always inherits the same rival's heat.
    std::shuffle(order.begin(), order.end(), engine);
    for (const size_t index : order) {
      const Contestant& contestant = contestants[index];
      host::Check(tenon_memory_fill(device(), flush_.get(), 0, flush_bytes_, nullptr));
      if (contestant.prepare) contestant.prepare();
      spans[round * count + index].start.Record();
      contestant.launch();
      spans[round * count + index].end.Record();
      if (rest_microseconds > 0) {
        host::Check(tenon_device_synchronize(device()));
        std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(rest_microseconds));
      }
    }
  }
  host::Check(tenon_device_synchronize(device()));
  std::vector<double> medians;
  for (size_t index = 0; index < count; ++index) {
    std::vector<double> times;
    for (size_t i = index; i < spans.size(); i += count)
      times.push_back(spans[i].end.MicrosecondsSince(spans[i].start));
    std::ranges::sort(times);
    medians.push_back(times[(rounds - 1) / 2]);
  }
  return medians;
}

}  // namespace tenon::bench
