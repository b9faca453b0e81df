#include "codegen/catalog/targets.h"

#include <llvm/ADT/StringExtras.h>

#include "codegen/catalog/expression.h"
#include "codegen/support/error.h"

namespace tenon {

TargetSets::TargetSets(const Yaml& file, Catalog& catalog) {
  file.AllowOnly({"abi_version", "targets", "sets"});
  catalog.abi_version = ParseInteger(file.RequiredText("abi_version"));
  const Yaml& targets = file.Map("targets");
  for (size_t i = 0; i < targets.keys.size(); ++i) {
    const Yaml& target = targets.items[i];
    const std::string& name = targets.keys[i];
    target.AllowOnly({"ptx_version", "shared_bytes"});
    catalog.targets.push_back({
        .name = name,
        .sm = static_cast<int>(ParseInteger(llvm::StringRef(name).trim("sm_af"))),
        .ptx_version = ParsePtxVersion(target.RequiredText("ptx_version")),
        .shared_bytes = static_cast<int>(ParseInteger(target.RequiredText("shared_bytes"))),
    });
    masks_[name] = uint64_t{1} << i;
  }
  const Yaml& sets = file.Map("sets");
  for (const std::string& name : sets.keys) masks_[name] = Mask(sets.RequiredText(name));
}

uint64_t TargetSets::Mask(std::string_view names) const {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(names, words);
  uint64_t mask = 0;
  for (const std::string_view word : words) {
    const auto found = masks_.find(word);
    if (found == masks_.end()) Fail("unknown target or set '", word, "'");
    mask |= found->second;
  }
  return mask;
}

int ParsePtxVersion(std::string_view text) {
  const auto [major, minor] = llvm::StringRef(text).split('.');
  if (minor.size() != 1) Fail("'", text, "' is not a PTX version such as 8.6");
  return ParseInteger(major) * 10 + ParseInteger(minor);
}

}  // namespace tenon
