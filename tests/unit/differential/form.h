// A form is a few PTX instructions in which `$f32` stands for an input and `=f32` for a result:
//
//   add.rz.f32 =f32, $f32, $f32
//
// A pattern is a form with choices. In `add<.rn|.rz|>.<T:f32|f64> =T, $T, $T`, a choice that has a
// capital letter before it also replaces that letter after it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::differential {

// Each form runs on so many sets of inputs, one in each thread.
constexpr uint32_t kSamples = 2048;

// These threads branch around the form, so their results must stay as they were.
constexpr bool IsSkipped(uint32_t sample) { return sample >= kSamples - 32 && sample % 2 == 1; }

// One operand in every thread.
using Column = std::vector<uint64_t>;

struct Form {
  // The text's inputs are drawn from `seed`, or else from the text itself.
  explicit Form(std::string text, std::string_view seed = "");

  std::vector<Column> Inputs() const;

  std::string text;
  uint64_t seed;
  std::vector<std::string> inputs, results;  // their kinds
};

std::vector<std::string> Expand(const std::string& pattern);

// Calls `replace` for each `$kind` or `=kind` in order.
template <class Replace>
std::string Substitute(std::string_view text, Replace replace) {
  std::string result;
  for (size_t at; (at = text.find_first_of("$=")) != text.npos;) {
    const size_t end = std::min(text.find_first_of(" ,;.|}]", at), text.size());
    result += text.substr(0, at);
    result += replace(text[at] == '=', text.substr(at + 1, end - at - 1));
    text.remove_prefix(end);
  }
  return result.append(text);
}

// A kernel `run(inputs, results, scratch)` that runs each form. They may use the registers %t0 to
// %t7 and %w0 to %w3, of 32 and 64 bits, and 16 bytes at each of [%global] and [%shared].
std::string KernelFor(std::span<const Form> forms, std::string_view target);

// For each form, its results.
std::vector<std::vector<Column>> Run(tenon_device* device, std::span<const Form> forms,
                                     std::string_view target = "sm_90a");

// Such as "0x3f800000, 0x1".
std::string Describe(const std::vector<Column>& columns, uint32_t sample);

}  // namespace tenon::differential
