#include "codegen/catalog/scope.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "codegen/catalog/expression.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

constexpr int kMostDepth = 32;

// A field that only other values of the axis have is empty.
const Yaml& Field(const Binding& binding, std::string_view field) {
  static const Yaml kEmpty;
  if (field.empty() && binding.value->kind == Yaml::Kind::kText) return *binding.value;
  if (field.empty()) field = "name";
  if (const Yaml* found = binding.value->Find(field)) return *found;
  const auto has_field = [&](const Yaml& value) { return value.Find(field) != nullptr; };
  if (field != "name" && llvm::any_of(binding.axis->values, has_field)) return kEmpty;
  Fail("a value of axis '", binding.axis->name, "' has no field '", field, "'");
}

}  // namespace

Named Scope::Find(std::string_view name) const {
  if (depth == kMostDepth) Fail("'", name, "' is defined by itself");
  const auto within = [&](const Yaml* home) { return Scope{documents, home, bindings, depth + 1}; };
  const auto [axis, field] = llvm::StringRef(name).split('.');
  for (const Binding& binding : *bindings) {
    if (axis == binding.axis->name) return {&Field(binding, field), within(binding.axis->file)};
  }
  const Yaml* home = file;
  std::string_view key = name;
  if (const auto [family, rest] = llvm::StringRef(name).split("::"); !rest.empty()) {
    const auto found = documents->families.find(std::string_view(family));
    if (found == documents->families.end()) Fail("no family is named '", family.str(), "'");
    home = &found->second;
    key = rest;
  }
  if (const Yaml* definition = home->Map("define").Find(key)) return {definition, within(home)};
  Fail("no axis, definition or constant is named '", axis.str(), "'");
}

Named Scope::Follow(const Yaml& node) const {
  const bool is_name = node.kind == Yaml::Kind::kText && llvm::isAlpha(node.text[0]);
  return is_name ? Find(node.text) : Named{&node, *this};
}

std::optional<int64_t> Scope::Constant(std::string_view name) const {
  const auto found = documents->constants.find(name);
  return found == documents->constants.end() ? std::nullopt : std::optional(found->second);
}

Axis ReadAxis(std::string name, const Yaml& values, const Scope& scope) {
  const Named list = scope.Follow(values);
  if (list.node->kind == Yaml::Kind::kMap) Fail("the values of '", name, "' must be a list");
  if (list.node->kind == Yaml::Kind::kText) {
    return NumberAxis(std::move(name), ParseIntegers(list.node->text));
  }
  return {std::move(name), list.node->items, list.scope.file};
}

Axis NumberAxis(std::string name, const std::vector<int64_t>& numbers) {
  Axis axis{std::move(name)};
  for (const int64_t number : numbers) axis.values.push_back({.text = std::to_string(number)});
  return axis;
}

}  // namespace tenon
