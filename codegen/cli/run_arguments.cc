#include "codegen/cli/run_arguments.h"

#include <llvm/ADT/StringExtras.h>

#include <map>

#include "codegen/cli/command.h"
#include "codegen/cli/input.h"
#include "codegen/cli/run_npy.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

using llvm::StringRef;

constexpr size_t kMostRank = 5;
constexpr const char* kForms =
    "an argument is a number, a buffer such as zeros:f32:64 or a.npy, same:N or state";
// Those that take a value end in "=".
constexpr StringRef kOptions[] = {"save=",    "print",    "type=",     "by-value",
                                  "box=",     "swizzle=", "load-only", "nan-fill",
                                  "strides=", "im2col=",  "lower=",    "upper="};

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw UsageError(Cat(parts...));
}

std::string Describe(tenon_param param) {
  if (param.kind == TENON_ARG_STRUCT) return Cat(param.size, " untyped bytes");
  if (param.kind == TENON_ARG_FLOAT) return Cat("f", 8 * param.size);
  return param.size == 8 ? "a pointer or i64" : Cat("i", 8 * param.size);
}

const Type& TypeNamed(StringRef name) {
  const Type* type = FindType(name);
  if (type == nullptr) Refuse("there is no type \"", name.str(), "\"; choose from ", TypeNames());
  return *type;
}

// A word's first part, and the options after it. Any other comma belongs to a file's name.
class Parts {
 public:
  explicit Parts(StringRef word) {
    std::string* last = &source;
    bool is_first = true;
    for (const StringRef part : llvm::split(word, ',')) {
      const size_t equals = part.find('=');
      const StringRef key = equals == StringRef::npos ? part : part.take_front(equals + 1);
      if (std::exchange(is_first, false)) {
        source = part;
      } else if (llvm::is_contained(kOptions, key)) {
        if (options_.contains(key)) Refuse(key.str(), " is given twice");
        last = &(options_[key] = part.drop_front(key.size()));
      } else if (IsOpenPath(last)) {
        Append(*last, ',', part.str());
      } else {
        Refuse("there is no option \"", key.str(), "\"; the options are ",
               Join(kOptions, " ", &StringRef::str));
      }
    }
  }

  std::optional<StringRef> Take(StringRef key) {
    const auto found = options_.find(key);
    if (found == options_.end()) return std::nullopt;
    taken_.push_back(key);
    return found->second;
  }

  void RefuseTheRest() const {
    for (const auto& [key, value] : options_) {
      if (!llvm::is_contained(taken_, key)) Refuse(key.str(), " does not apply to it");
    }
  }

  std::string source;

 private:
  bool IsOpenPath(const std::string* text) const {
    if (StringRef(*text).ends_with_insensitive(".npy")) return false;
    const auto save = options_.find("save=");
    return text == &source ? !StringRef(source).contains(':')
                           : save != options_.end() && text == &save->second;
  }

  std::map<StringRef, std::string> options_;
  std::vector<StringRef> taken_;
};

Array Number(StringRef text, tenon_param param) {
  const Type* type = FindNumPyType(param.kind == TENON_ARG_FLOAT ? 'f' : 'u', param.size);
  if (const auto [name, value] = text.split(':'); text.contains(':')) {
    type = FindType(name);
    if (type == nullptr) Refuse(kForms, "; a number's type is one of ", TypeNames());
    const auto kind = type->kind == 'f' ? TENON_ARG_FLOAT : TENON_ARG_INTEGER;
    if (type->bytes != param.size || (param.kind != TENON_ARG_STRUCT && param.kind != kind)) {
      Refuse("the kernel takes ", Describe(param), " there");
    }
    text = value;
  } else if (!ParseNumber(*FindType("f64"), text) && !ParseNumber(*FindType("u64"), text)) {
    Refuse(kForms);
  } else if (type == nullptr) {
    Refuse("the kernel takes ", Describe(param),
           " there: a tensor map, or a buffer with ,by-value");
  } else if (param.kind == TENON_ARG_STRUCT && text != "0") {
    Refuse("the module does not say whether these ", param.size,
           " bytes are a float; name the type, ", "as in i", 8 * param.size, ":", text.str());
  } else if (type->kind == 'u' && text.starts_with("-")) {
    type = FindNumPyType('i', param.size);  // PTX does not tell signed from unsigned
  }
  const std::optional<uint64_t> bits = ParseNumber(*type, text);
  if (!bits) Refuse("\"", text.str(), "\" does not fit ", type->name.str());
  Array array = {type};
  Fill(array, *bits);
  return array;
}

// FILL:TYPE:SHAPE, where FILL is a word or a number.
Array Filled(StringRef source, uint64_t seed) {
  llvm::SmallVector<StringRef> fields;
  source.split(fields, ':');
  if (fields.size() != 3) Refuse("a buffer is FILL:TYPE:SHAPE, as in zeros:f32:64x128");
  Array array = {&TypeNamed(fields[1])};
  const auto shape = ParseSizes(fields[2], 0, INT64_MAX);
  if (!shape) Refuse("\"", fields[2].str(), "\" is no shape such as 1024 or 64x128");
  array.shape.assign(shape->begin(), shape->end());
  if (fields[0] == "empty") {
    array.bytes();
  } else if (fields[0] == "iota") {
    FillWithIndices(array);
  } else if (fields[0] == "random") {
    FillAtRandom(array, seed);
  } else if (const auto bits = fields[0] == "zeros" ? 0 : ParseNumber(*array.type, fields[0])) {
    Fill(array, *bits);
  } else {
    Refuse("a fill is zeros, iota, random, empty or a number that fits ", fields[1].str(),
           ", not \"", fields[0].str(), "\"");
  }
  return array;
}

Array FromFile(const std::string& path, Parts& parts) {
  const std::optional<StringRef> type = parts.Take("type=");
  const Type* wanted = type ? &TypeNamed(*type) : nullptr;
  const auto check_size = [](size_t bytes) {
    if (bytes > kMostArrayBytes) Fail("it is larger than the limit of 4 GiB");
  };
  return ParseNpy(ReadInput(path, check_size), wanted);
}

// From NumPy's order of dimensions to TMA's.
template <typename T>
bool TakeReversed(Parts& parts, StringRef key, size_t count, T* values) {
  const std::optional<StringRef> text = parts.Take(key);
  if (!text) return false;
  const auto sizes =
      ParseSizes(*text, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  if (!sizes || sizes->size() != count) {
    Refuse(key.str(), " takes ", count, count == 1 ? " number" : " numbers joined by x", " here");
  }
  std::ranges::reverse_copy(*sizes, values);
  return true;
}

std::optional<tenon_tensor_map_desc> TensorMap(Parts& parts, const Array& array) {
  const bool is_tiled = parts.Take("box=").has_value();
  if (!is_tiled && !parts.Take("im2col=")) return std::nullopt;
  const size_t rank = array.shape.size();
  const size_t least = is_tiled ? 1 : 3;
  if (rank < least || rank > kMostRank) {
    Refuse("this tensor map needs ", least, " to 5 dimensions, and the buffer has ", rank);
  }
  tenon_tensor_map_desc desc = {.element = array.type->element,
                                .rank = static_cast<uint32_t>(rank)};
  std::ranges::reverse_copy(array.shape, desc.sizes);
  for (uint64_t i = 0, pitch = array.type->bytes; i + 1 < rank; ++i) {
    desc.pitches[i] = pitch *= desc.sizes[i];
  }
  if (is_tiled) {
    TakeReversed(parts, "box=", rank, desc.box);
  } else {
    uint32_t window[2] = {};
    TakeReversed(parts, "im2col=", 2, window);
    desc.im2col = {.channels = window[0], .pixels = window[1]};
    TakeReversed(parts, "lower=", rank - 2, desc.im2col.lower_corner);
    TakeReversed(parts, "upper=", rank - 2, desc.im2col.upper_corner);
  }
  TakeReversed(parts, "swizzle=", 1, &desc.swizzle_bytes);
  TakeReversed(parts, "strides=", rank, desc.element_strides);
  desc.load_only = parts.Take("load-only") ? 1 : 0;
  desc.nan_fill = parts.Take("nan-fill") ? 1 : 0;
  return desc;
}

void TakeBufferOptions(Parts& parts, Argument& argument) {
  argument.map = TensorMap(parts, argument.array);
  const uint32_t size = argument.param.size;
  if (argument.map) {
    argument.by_value = size == sizeof(tenon_tensor_map);
  } else if (argument.kind == Argument::kBuffer && parts.Take("by-value")) {
    argument.by_value = true;
    if (argument.array.data.size() == size) return;
    Refuse("it holds ", argument.array.data.size(), " bytes, and the kernel takes ", size,
           " there");
  }
  argument.print = parts.Take("print").has_value();
  if (const std::optional<StringRef> path = parts.Take("save=")) {
    if (!path->ends_with_insensitive(".npy")) Refuse("save= takes the name of a .npy file");
    argument.save_path = *path;
  }
}

void Parse(StringRef word, std::span<const Argument> earlier, Argument& argument) {
  Parts parts(word);
  StringRef source = parts.source;
  if (source.ends_with_insensitive(".npy")) {
    argument.kind = Argument::kBuffer;
    argument.array = FromFile(parts.source, parts);
  } else if (source == "state") {
    argument.kind = Argument::kState;
  } else if (source.consume_front("same:")) {
    if (source.getAsInteger(10, argument.same) || argument.same >= earlier.size() ||
        earlier[argument.same].kind != Argument::kBuffer ||
        (earlier[argument.same].by_value && !earlier[argument.same].map)) {
      Refuse("same: takes the number of an earlier buffer argument, counted from 0");
    }
    argument.kind = Argument::kSame;
    argument.array = {earlier[argument.same].array.type, earlier[argument.same].array.shape};
  } else if (source.count(':') > 1 ||
             (source.contains(':') && !FindType(source.split(':').first))) {
    argument.kind = Argument::kBuffer;
    argument.array = Filled(source, earlier.size());
  } else {
    argument.array = Number(source, argument.param);
  }
  if (argument.kind == Argument::kBuffer || argument.kind == Argument::kSame) {
    TakeBufferOptions(parts, argument);
  }
  parts.RefuseTheRest();
  const tenon_param param = argument.param;
  if (argument.kind != Argument::kNumber && !argument.by_value &&
      (param.size != sizeof(void*) || param.kind == TENON_ARG_FLOAT)) {
    Refuse("that is a pointer, and the kernel takes ", Describe(param), " there",
           param.size == sizeof(tenon_tensor_map) ? "; add ,box= to make a tensor map" : "");
  }
}

}  // namespace

std::optional<std::vector<int64_t>> ParseSizes(StringRef text, int64_t min, int64_t max) {
  llvm::SmallVector<StringRef> fields;
  text.split(fields, text.contains(',') ? ',' : 'x');
  std::vector<int64_t> sizes;
  for (const StringRef field : fields) {
    int64_t& size = sizes.emplace_back();
    if (field.trim().getAsInteger(10, size) || size < min || size > max) return std::nullopt;
  }
  return sizes;
}

std::vector<Argument> ParseArguments(const std::string& kernel, std::span<const tenon_param> params,
                                     std::span<const std::string> words) {
  if (words.size() != params.size()) {
    Refuse(kernel, " takes ", params.size(), params.size() == 1 ? " argument (" : " arguments (",
           Join(params, ", ", Describe), "), and got ", words.size());
  }
  std::vector<Argument> arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    Argument argument = {.label = Cat("argument ", i, " (", words[i], ")"), .param = params[i]};
    try {
      Parse(words[i], arguments, argument);
      if (!argument.save_path.empty() &&
          std::ranges::count(arguments, argument.save_path, &Argument::save_path) != 0) {
        Refuse("an earlier argument is saved to the same file");
      }
    } catch (const UsageError& error) {
      Refuse(argument.label, ": ", error.what());
    } catch (const Error& error) {
      Fail(argument.label, ": ", error.what());
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace tenon::run
