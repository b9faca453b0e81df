#include "intrinsics/sim/instructions/control/system_calls.h"

#include <cinttypes>
#include <cstring>

#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/order/access.h"

namespace tenon::sim {
namespace {

constexpr size_t kLongestString = 1 << 16;
constexpr size_t kMostPrinted = 64 << 20;
constexpr uint64_t kLargestMalloc = 8 << 20;  // the driver's whole heap, by default

template <class T>
T ReadValue(Thread thread, uint64_t address) {
  const Span span = Locate(thread, Space::kGeneric, address, sizeof(T), sizeof(T), Use::kRead);
  Access(thread.warp, LaneBit(thread.lane)).Read(span);
  T value;
  std::memcpy(&value, span.data, sizeof value);
  return value;
}

std::string ReadString(Thread thread, uint64_t address) {
  if (address == 0) return "(null)";
  std::string text;
  while (text.size() < kLongestString) {
    const char c = ReadValue<char>(thread, address++);
    if (c == 0) break;
    text += c;
  }
  return text;
}

class Printer {
 public:
  Printer(Thread thread, uint64_t arguments) : thread_(thread), next_(arguments) {}

  std::string Print(const std::string& format) {
    std::string text;
    for (size_t i = 0; i < format.size(); ++i) {
      const size_t end = format[i] == '%'
                             ? format.find_first_not_of("-+ #.*0123456789hlLzjt", i + 1)
                             : std::string::npos;
      if (end == std::string::npos) {
        text += format[i];
      } else {
        text += Convert(format.substr(i, end + 1 - i));
        i = end;
      }
    }
    return text;
  }

  uint32_t count() const { return count_; }

 private:
  template <class T>
  T Next() {
    const uint64_t address = (next_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    next_ = address + sizeof(T);
    ++count_;
    return ReadValue<T>(thread_, address);
  }

  // The kernel's text chooses only flags and widths: the type that reaches Format is chosen here.
  std::string Convert(const std::string& written) {
    const char kind = written.back();
    const bool is_long = written.find_first_of("lzjt") != std::string::npos;
    std::string spec;
    for (const char c : written.substr(0, written.size() - 1)) {
      if (c == '*') {
        spec += std::to_string(Next<int32_t>());
      } else if (std::strchr("lLzjt", c) == nullptr && (c != 'h' || std::strchr("diouxX", kind))) {
        spec += c;
      }
    }
    if (kind == '%') return "%";
    if (kind == 's')
      return Format((spec + kind).c_str(), ReadString(thread_, Next<uint64_t>()).c_str());
    if (kind == 'p') return Format("%#" PRIx64, Next<uint64_t>());
    if (std::strchr("aAeEfFgG", kind) != nullptr)
      return Format((spec + kind).c_str(), Next<double>());
    if (std::strchr("cdiouxX", kind) == nullptr) return written;
    if (is_long && kind != 'c') return Format((spec + "ll" + kind).c_str(), Next<long long>());
    return Format((spec + kind).c_str(), Next<int>());
  }

  Thread thread_;
  uint64_t next_;
  uint32_t count_ = 0;
};

uint64_t Print(Thread thread, std::span<const uint64_t> arguments) {
  if (arguments[0] == 0) return ~uint64_t{0};
  Printer printer(thread, arguments[1]);
  const std::string text = printer.Print(ReadString(thread, arguments[0]));
  std::string& printed = thread.warp.launch->printed;
  if (printed.size() < kMostPrinted) printed += text;
  return printer.count();
}

uint64_t FailAssertion(Thread thread, std::span<const uint64_t> arguments) {
  Fail(thread, Fault::kTrap, "%s:%u: the assertion `%s` failed",
       ReadString(thread, arguments[1]).c_str(), static_cast<uint32_t>(arguments[2]),
       ReadString(thread, arguments[0]).c_str());
}

uint64_t Allocate(Thread thread, std::span<const uint64_t> arguments) {
  if (arguments[0] > kLargestMalloc) return 0;
  Allocation* allocation = thread.warp.launch->setting.allocations.Allocate(arguments[0], true);
  if (allocation == nullptr) return 0;
  allocation->from_malloc = true;
  return allocation->start();
}

uint64_t Free(Thread thread, std::span<const uint64_t> arguments) {
  Allocations& allocations = thread.warp.launch->setting.allocations;
  const Allocation* allocation = allocations.AtOrBelow(arguments[0]);
  if (arguments[0] == 0) return 0;
  if (allocation == nullptr || allocation->start() != arguments[0] || !allocation->from_malloc) {
    Fail(thread, Fault::kUndefined, "it frees %#" PRIx64 ", which malloc did not give",
         arguments[0]);
  }
  allocations.Free(allocation->region.data);
  return 0;
}

constexpr SystemCall kSystemCalls[] = {{"vprintf", 2, Print},
                                       {"__assertfail", 5, FailAssertion},
                                       {"malloc", 1, Allocate},
                                       {"free", 1, Free}};

}  // namespace

const SystemCall* FindSystemCall(std::string_view name) {
  for (const SystemCall& call : kSystemCalls) {
    if (call.name == name) return &call;
  }
  return nullptr;
}

}  // namespace tenon::sim
