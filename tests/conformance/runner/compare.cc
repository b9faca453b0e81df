// How a case ends, and how a difference is put into words.
#include <absl/strings/str_format.h>

#include <algorithm>

#include "tests/conformance/runner/suite.h"

namespace tenon::conform {
namespace {

template <typename T>
T As(std::span<const std::byte> element) {
  T value = 0;
  std::memcpy(&value, element.data(), std::min(sizeof(T), element.size()));
  return value;
}

std::string Describe(std::span<const std::byte> element, char kind) {
  const size_t bytes = element.size();
  std::string hex = "0x";
  for (size_t i = bytes; i-- > 0;)
    absl::StrAppendFormat(&hex, "%02x", static_cast<int>(element[i]));
  if (std::ranges::all_of(element, [](std::byte byte) { return byte == std::byte{kMarkerByte}; })) {
    return hex + " (the marker)";
  }
  if (bytes > 8) return hex;
  if (kind == 'f') {
    return absl::StrFormat("%.9g (%s)", bytes == 4 ? As<float>(element) : As<double>(element), hex);
  }
  const int unused = 64 - 8 * bytes;
  if (kind == 'i') return absl::StrFormat("%d (%s)", As<int64_t>(element) << unused >> unused, hex);
  return absl::StrFormat("%d (%s)", As<uint64_t>(element), hex);
}

}  // namespace

void Context::Fail(const std::string& message) { throw Verdict{Outcome::kFailed, message}; }
void Context::Skip(const std::string& reason) { throw Verdict{Outcome::kSkipped, reason}; }

void Context::Compare(std::span<const std::byte> actual, std::span<const std::byte> expected,
                      size_t element_bytes, char kind, const std::string& what, size_t columns) {
  const size_t count = actual.size() / element_bytes;
  if (actual.size() != expected.size()) {
    Fail(Text(what, " has ", count, " elements; expected ", expected.size() / element_bytes));
  }
  if (count == 0 || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return;
  const auto element = [&](std::span<const std::byte> all, size_t i) {
    return all.subspan(i * element_bytes, element_bytes);
  };
  size_t first = 0;
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!std::ranges::equal(element(actual, i), element(expected, i)) && wrong++ == 0) first = i;
  }
  const std::string place = columns == 0
                                ? Text("element ", first)
                                : Text("row ", first / columns, ", column ", first % columns);
  Fail(Text(what, " differs in ", wrong, " of ", count, " elements. First at ", place, ": got ",
            Describe(element(actual, first), kind), ", expected ",
            Describe(element(expected, first), kind)));
}

}  // namespace tenon::conform
