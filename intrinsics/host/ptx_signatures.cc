#include "intrinsics/host/ptx_signatures.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::host {
namespace {

bool IsWordLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c == '%';
}

// Words, directives with their dot, and single marks. Comments and strings are passed over.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view Next() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        SkipPast("\n", 2);
      } else if (rest_.starts_with("/*")) {
        SkipPast("*/", 2);
      } else if (rest_[0] == '"') {
        SkipPast("\"", 1);
      } else if (static_cast<unsigned char>(rest_[0]) <= ' ') {
        rest_.remove_prefix(1);
      } else {
        size_t size = 1;
        if (rest_[0] == '.' || IsWordLetter(rest_[0])) {
          while (size < rest_.size() && IsWordLetter(rest_[size])) ++size;
        }
        const std::string_view token = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return token;
      }
    }
    return {};
  }

 private:
  void SkipPast(std::string_view end, size_t from) {
    rest_.remove_prefix(std::min(rest_.find(end, from), rest_.size() - end.size()) + end.size());
  }

  std::string_view rest_;
};

// The size is zero unless this is a type such as ".u32".
tenon_param TypeOf(std::string_view token) {
  if (token.size() < 3 || token[0] != '.') return {};
  for (const auto& [bits, size] :
       {std::pair{"8", 1U}, {"16", 2}, {"32", 4}, {"64", 8}, {"128", 16}}) {
    if (token.substr(2) != bits) continue;
    if (token[1] == 'u' || token[1] == 's') return {size, TENON_ARG_INTEGER};
    // Few languages have a 16-bit float, so its bits may come as an integer.
    if (token[1] == 'f' && size > 2) return {size, TENON_ARG_FLOAT};
    if (token[1] == 'f' || token[1] == 'b') return {size, TENON_ARG_STRUCT};
  }
  return {};
}

// Reads on from the opening parenthesis.
std::optional<std::vector<tenon_param>> ReadParams(Tokens& tokens) {
  std::vector<tenon_param> params;
  for (std::string_view token = tokens.Next(); token != ")"; token = tokens.Next()) {
    if (token == ".param") {
      params.push_back({});
    } else if (token.empty() || params.empty() || token.starts_with(".v")) {
      return std::nullopt;
    } else if (const tenon_param type = TypeOf(token); type.size != 0) {
      params.back() = type;
    } else if (token == "[") {
      const uint32_t length = std::strtoul(std::string(tokens.Next()).c_str(), nullptr, 0);
      params.back() = {params.back().size * length, TENON_ARG_STRUCT};
    }
  }
  if (std::ranges::count(params, 0, &tenon_param::size) != 0) return std::nullopt;
  return params;
}

}  // namespace

Signatures ReadPtxSignatures(std::string_view image) {
  if (image.starts_with("\xEF\xBB\xBF")) image.remove_prefix(3);
  Tokens tokens(image.substr(0, image.find('\0')));
  if (tokens.Next() != ".version") return {};
  Signatures signatures;
  std::string_view before;
  for (std::string_view token; !(token = tokens.Next()).empty(); before = token) {
    if (token != ".entry" || before == ".extern") continue;
    auto& params = signatures[std::string(tokens.Next())];
    params = tokens.Next() == "(" ? ReadParams(tokens) : std::vector<tenon_param>();
  }
  return signatures;
}

}  // namespace tenon::host
