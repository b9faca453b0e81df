// abi/targets.yaml: the ABI version, the targets and their named sets.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "codegen/catalog/model.h"
#include "codegen/catalog/yaml.h"

namespace tenon {

class TargetSets {
 public:
  // Fills in the catalog's version and targets.
  TargetSets(const Yaml& file, Catalog& catalog);

  // The union of the named targets and sets, as a bit for each of Catalog::targets.
  uint64_t Mask(std::string_view names) const;

 private:
  std::map<std::string, uint64_t, std::less<>> masks_;
};

// "8.6" gives 86.
int ParsePtxVersion(std::string_view text);

}  // namespace tenon
