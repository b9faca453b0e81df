// The composites' bitcode, which Clang built for no particular target.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "codegen/catalog/checks.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tenon {

// Loads the composites among `names`, specialised for `sm` if given, and adds what they call to
// `names`. The rest of the module stays unread. The checked build has its routines too.
std::unique_ptr<llvm::Module> LoadComposites(llvm::LLVMContext& context, std::optional<int> sm,
                                             std::set<std::string>& names, Build build);

}  // namespace tenon
