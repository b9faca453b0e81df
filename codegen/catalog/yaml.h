// A YAML document as a plain tree.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

struct Yaml {
  enum class Kind { kText, kList, kMap };

  // Throws with the line of the first syntax error.
  static Yaml Parse(std::string_view source);

  const Yaml* Find(std::string_view key) const;
  // These throw when the node is of another kind. An absent key is an empty text, list or map.
  const std::string& Text(std::string_view key) const;
  const std::string& RequiredText(std::string_view key) const;
  const Yaml& List(std::string_view key) const;
  const Yaml& Map(std::string_view key) const;
  bool Flag(std::string_view key) const;
  void AllowOnly(std::initializer_list<std::string_view> allowed) const;

  Kind kind = Kind::kText;
  std::string text;
  std::vector<std::string> keys;  // of a map, in step with `items`
  std::vector<Yaml> items;
};

}  // namespace tenon
