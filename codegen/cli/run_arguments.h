// A kernel's arguments, from the words of a command line. docs/cli.md has their forms.
#pragma once

#include <span>

#include "codegen/cli/run_array.h"

namespace tenon::run {

struct Argument {
  enum Kind : char { kNumber, kBuffer, kSame, kState };

  Kind kind = kNumber;
  std::string label;  // names it in a message
  tenon_param param = {};
  Array array;      // a number is one element; an `empty` buffer has no data
  size_t same = 0;  // the argument whose buffer a kSame one shares
  bool by_value = false;
  std::optional<tenon_tensor_map_desc> map;  // all but its base
  std::string save_path;
  bool print = false;

  bool is_output() const { return print || !save_path.empty(); }
};

// Reads the files too. Throws UsageError for a word that is wrong or does not fit its parameter.
std::vector<Argument> ParseArguments(const std::string& kernel, std::span<const tenon_param> params,
                                     std::span<const std::string> words);

// "64x128", with numbers from `min` to `max`.
std::optional<std::vector<int64_t>> ParseSizes(llvm::StringRef text, int64_t min, int64_t max);

}  // namespace tenon::run
