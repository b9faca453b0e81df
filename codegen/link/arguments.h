// Rules on arguments that only the optimiser can decide: legal immediates, and tensor maps that
// are not on the stack.
#pragma once

#include <utility>
#include <vector>

#include "codegen/catalog/model.h"

namespace llvm {
class Module;
}

namespace tenon {

class Diagnostics;

// Each argument is also passed to a marker function, which outlives the inlined call.
class ArgumentChecks {
 public:
  // Adds the markers to every call of a function in the catalog, which must outlive this object.
  ArgumentChecks(llvm::Module& module, const Catalog& catalog);

  // Judges the markers that are still reachable, and removes them.
  void Finish(llvm::Module& module, Diagnostics& diagnostics) const;

 private:
  std::vector<std::pair<const Function*, const Param*>> watched_;
};

}  // namespace tenon
