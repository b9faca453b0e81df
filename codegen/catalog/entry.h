// Expands one catalog entry into its functions.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "codegen/catalog/model.h"
#include "codegen/catalog/scope.h"
#include "codegen/catalog/targets.h"
#include "codegen/catalog/yaml.h"

namespace tenon {

using NameSet = std::set<std::string, std::less<>>;

// Appends the entry's variants to `family`: those in `wanted`, or all when that is null.
void ExpandEntry(const Yaml& entry, const Documents& documents, const Catalog& catalog,
                 const TargetSets& sets, const NameSet* wanted, Family& family);

}  // namespace tenon
