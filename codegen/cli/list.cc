#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/cli/selection.h"
#include "codegen/emit/manifest.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void Run();

Command command("list", "Print the functions and their signatures",
                "  tenon list --arch sm_90a --family mbarrier\n"
                "  tenon list --arch sm_100a --json\n"
                "  tenon list --symbol tenon_cluster_sync --contracts\n",
                Run);
cl::opt<std::string> arch("arch", cl::desc("Only what this target has"), cl::value_desc("target"),
                          cl::sub(command));
cl::opt<bool> json("json", cl::desc("Print the manifest"), cl::sub(command));
cl::opt<bool> contracts("contracts", cl::desc("Print each function's contract too"),
                        cl::sub(command));
cl::opt<bool> constants("constants", cl::desc("Print the named constants instead, as JSON"),
                        cl::sub(command));
Selection selection(command);

void Run() {
  const Catalog& catalog = BuiltinCatalog();
  const Target* target = arch.getNumOccurrences() ? &catalog.FindTarget(arch.getValue()) : nullptr;
  if (constants) return WriteOutput("-", ConstantsJson(catalog));
  const std::vector<const Function*> functions = selection.Select(catalog, target);
  if (json) return WriteOutput("-", FunctionsJson(functions));
  WriteOutput("-", Join(functions, "", [&](const Function* function) {
                return Cat(CSignature(*function), "\n",
                           contracts ? Wrap(Documentation(catalog, *function), "    ") : "");
              }));
}

}  // namespace
}  // namespace tenon
