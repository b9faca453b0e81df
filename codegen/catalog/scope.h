// What the names in a catalog file stand for: axes, definitions and constants.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/catalog/yaml.h"

namespace tenon {

// The catalog's files, parsed but not expanded.
struct Documents {
  std::map<std::string, Yaml, std::less<>> families;
  std::map<std::string, int64_t, std::less<>> constants;  // of every family, without TENON_
};

// Each value is a text, or a map with a `name`. An immediate is an axis that the caller chooses.
struct Axis {
  std::string name;
  std::vector<Yaml> values;
  const Yaml* file = nullptr;  // where the values are written
};

// The value that an axis has in one variant.
struct Binding {
  const Axis* axis;
  const Yaml* value;
};
using Bindings = std::vector<Binding>;

struct Named;

struct Scope {
  const Documents* documents;
  const Yaml* file;  // whose definitions need no `family::`
  const Bindings* bindings;
  int depth = 0;  // of names within names

  // `axis`, `axis.field`, `definition` or `family::definition`. Throws on any other.
  Named Find(std::string_view name) const;
  // `node`, or what it names if it is a text that starts with a letter.
  Named Follow(const Yaml& node) const;
  std::optional<int64_t> Constant(std::string_view name) const;
};

// A node, with the scope of its own text.
struct Named {
  const Yaml* node;
  Scope scope;
};

// `values` is a list, numbers such as 8..256/8, or the name of either.
Axis ReadAxis(std::string name, const Yaml& values, const Scope& scope);
Axis NumberAxis(std::string name, const std::vector<int64_t>& numbers);

}  // namespace tenon
