#include "codegen/cli/selection.h"

#include <algorithm>
#include <set>

#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void RequireGroup(const Catalog& catalog, const Target* target, const char* what,
                  std::string Function::* field, const std::string& name) {
  std::set<std::string> known;
  std::set<const Target*> homes;
  for (const Function* function : catalog.Functions()) {
    known.insert(function->*field);
    if (function->*field == name) homes.insert(function->targets.begin(), function->targets.end());
  }
  if (homes.empty()) Fail("unknown ", what, " '", name, "'; choose from ", Join(known, ", "));
  if (target && !homes.contains(target)) {
    Fail(what, " ", name, " is not available on ", target->name, "; it needs one of ",
         Join(homes, ", ", &Target::name));
  }
}

}  // namespace

Selection::Selection(Command& command)
    : libraries_("library", cl::CommaSeparated, cl::desc("Only these libraries, such as core"),
                 cl::value_desc("name,..."), cl::sub(command)),
      families_("family", cl::CommaSeparated, cl::desc("Only these families, such as mbarrier"),
                cl::value_desc("name,..."), cl::sub(command)),
      symbols_("symbol", cl::CommaSeparated, cl::desc("Only these functions"),
               cl::value_desc("name,..."), cl::sub(command)) {}

std::vector<const Function*> Selection::Select(const Catalog& catalog, const Target* target) const {
  std::vector<const Function*> functions = catalog.Functions(target);
  if (libraries_.empty() && families_.empty() && symbols_.empty()) return functions;
  for (const std::string& name : libraries_)
    RequireGroup(catalog, target, "library", &Function::library, name);
  for (const std::string& name : families_)
    RequireGroup(catalog, target, "family", &Function::family, name);
  for (const std::string& name : symbols_) {
    if (target || !catalog.Find(name))
      catalog.Require(name, target ? *target : catalog.targets.front());
  }
  std::erase_if(functions, [&](const Function* function) {
    return !llvm::is_contained(libraries_, function->library) &&
           !llvm::is_contained(families_, function->family) &&
           !llvm::is_contained(symbols_, function->name);
  });
  return functions;
}

}  // namespace tenon
