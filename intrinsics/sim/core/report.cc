#include "intrinsics/sim/core/report.h"

#include <cstdarg>
#include <cstdio>

#include "intrinsics/sim/core/scheduler.h"
#include "intrinsics/sim/core/symbols.h"

namespace tenon::sim {
namespace {

constexpr const char* kFaultNames[] = {
    "deadlock",
    "wrong byte count",
    "buffer in use",
    "missing proxy fence",
    "peer not running",
    "address out of range",
    "misaligned address",
    "accumulator in flight",
    "undefined use",
    "trap",
    "function unavailable",
    "out of resources",
};
constexpr int kMostWaiterLines = 24;

std::string FormatList(const char* format, va_list arguments) {
  char text[1024];
  std::vsnprintf(text, sizeof text, format, arguments);
  return text;
}

std::string Place(const Thread& thread) {
  if (thread.function < 0) return "in the kernel's own code";
  std::string place = std::string("in ") + Symbols()[thread.function].name;
  if (thread.composite >= 0 && thread.composite != thread.function) {
    place += std::string(" under ") + Symbols()[thread.composite].name;
  }
  return place;
}

std::string Activity(const Thread& thread) {
  if (thread.exited) return "have exited";
  if (thread.waits_on == nullptr) return "spin " + Place(thread);
  return "wait " + Place(thread) + " for " + (*thread.waits_for)();
}

std::string Report(Fault fault, const std::string& cause) {
  const Thread& thread = ThisThread();
  return kFaultNames[static_cast<int>(fault)] + (": " + cause) + "\n  at " + Name(thread).text +
         ", " + Place(thread);
}

}  // namespace

std::string Format(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string text = FormatList(format, arguments);
  va_end(arguments);
  return text;
}

void Fail(Fault fault, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string report = Report(fault, FormatList(format, arguments));
  va_end(arguments);
  Scheduler::Running().Abort(std::move(report));
}

Label Name(const Block& block) {
  Label label;
  std::snprintf(label.text, sizeof label.text, "block (%u, %u, %u)", block.id.x, block.id.y,
                block.id.z);
  return label;
}

Label Name(const Thread& thread) {
  Label label = Name(*thread.block);
  const size_t used = std::char_traits<char>::length(label.text);
  std::snprintf(label.text + used, sizeof label.text - used, ", thread (%u, %u, %u)", thread.id.x,
                thread.id.y, thread.id.z);
  return label;
}

std::string DescribeWaiters(const std::vector<std::unique_ptr<Cluster>>& clusters) {
  std::string text;
  int lines = 0;
  for (const std::unique_ptr<Cluster>& cluster : clusters) {
    if (cluster == nullptr) continue;
    for (const Block& block : cluster->blocks) {
      for (size_t first = 0, end = 1; first < block.threads.size(); first = end++) {
        const std::string activity = Activity(block.threads[first]);
        while (end < block.threads.size() && Activity(block.threads[end]) == activity) ++end;
        if (++lines > kMostWaiterLines) return text + "\n  and more";
        text += Format("\n  %s, threads %zu to %zu %s", Name(block).text, first, end - 1,
                       activity.c_str());
      }
    }
  }
  return text;
}

}  // namespace tenon::sim
