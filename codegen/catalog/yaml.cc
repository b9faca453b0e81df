#include "codegen/catalog/yaml.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Casting.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>

#include <algorithm>

#include "codegen/support/error.h"

namespace tenon {
namespace {

Yaml Convert(llvm::yaml::Node* node) {
  Yaml result;
  if (node == nullptr) return result;
  if (!node->getAnchor().empty() || llvm::isa<llvm::yaml::AliasNode>(node)) {
    Fail("YAML's anchors and aliases are not used here: name the value under 'define'");
  }
  if (auto* scalar = llvm::dyn_cast<llvm::yaml::ScalarNode>(node)) {
    llvm::SmallString<128> storage;
    result.text = scalar->getValue(storage);
  } else if (auto* block = llvm::dyn_cast<llvm::yaml::BlockScalarNode>(node)) {
    result.text = block->getValue().rtrim();
  } else if (auto* list = llvm::dyn_cast<llvm::yaml::SequenceNode>(node)) {
    result.kind = Yaml::Kind::kList;
    for (llvm::yaml::Node& item : *list) result.items.push_back(Convert(&item));
  } else if (auto* map = llvm::dyn_cast<llvm::yaml::MappingNode>(node)) {
    result.kind = Yaml::Kind::kMap;
    for (llvm::yaml::KeyValueNode& pair : *map) {
      std::string key = Convert(pair.getKey()).text;
      if (result.Find(key)) Fail("the key '", key, "' appears twice");
      Yaml value = Convert(pair.getValue());
      result.keys.push_back(std::move(key));
      result.items.push_back(std::move(value));
    }
  }
  return result;
}

const Yaml& Child(const Yaml& parent, std::string_view key, Yaml::Kind kind, const char* what) {
  static const Yaml kAbsent;
  const Yaml* child = parent.Find(key);
  if (child && child->kind != kind) Fail("'", key, "' must be ", what);
  return child ? *child : kAbsent;
}

}  // namespace

Yaml Yaml::Parse(std::string_view source) {
  std::string problem;
  llvm::SourceMgr sources;
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic& diagnostic, void* context) {
        *static_cast<std::string*>(context) =
            "line " + std::to_string(diagnostic.getLineNo()) + ": " + diagnostic.getMessage().str();
      },
      &problem);
  llvm::yaml::Stream stream(source, sources);
  Yaml root = Convert(stream.begin()->getRoot());
  if (!problem.empty()) Fail(problem);
  return root;
}

const Yaml* Yaml::Find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

const std::string& Yaml::Text(std::string_view key) const {
  return Child(*this, key, Kind::kText, "text").text;
}

const std::string& Yaml::RequiredText(std::string_view key) const {
  const std::string& value = Text(key);
  if (value.empty()) Fail("'", key, "' is missing or empty");
  return value;
}

const Yaml& Yaml::List(std::string_view key) const {
  return Child(*this, key, Kind::kList, "a list");
}

const Yaml& Yaml::Map(std::string_view key) const { return Child(*this, key, Kind::kMap, "a map"); }

bool Yaml::Flag(std::string_view key) const {
  const std::string& value = Text(key);
  if (!value.empty() && value != "true") Fail("'", key, "' must be true or absent");
  return !value.empty();
}

void Yaml::AllowOnly(std::initializer_list<std::string_view> allowed) const {
  if (kind != Kind::kMap) Fail("expected a map");
  for (const std::string& key : keys) {
    if (std::ranges::find(allowed, key) == allowed.end()) Fail("unknown key '", key, "'");
  }
}

}  // namespace tenon
