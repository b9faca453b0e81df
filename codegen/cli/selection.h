// The options with which `emit` and `list` choose functions.
#pragma once

#include <string>
#include <vector>

#include "codegen/catalog/model.h"
#include "codegen/cli/command.h"

namespace tenon {

class Selection {
 public:
  explicit Selection(Command& command);

  // The union of what the options name, or everything. Throws on a name that selects nothing.
  std::vector<const Function*> Select(const Catalog& catalog, const Target* target) const;

 private:
  llvm::cl::list<std::string> libraries_;
  llvm::cl::list<std::string> families_;
  llvm::cl::list<std::string> symbols_;
};

}  // namespace tenon
