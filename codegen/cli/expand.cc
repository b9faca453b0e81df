#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/emit/expansion.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void Run();

Command command("expand", "Print what a catalog entry becomes, with each variant's PTX or C++",
                "  tenon expand tenon_cp_async_ca_4\n"
                "  tenon expand --only tenon_wgmma_mma_async_m64n8k16_f32_bf16_bf16_ss\n",
                Run);
cl::opt<std::string> name(cl::Positional, cl::Required, cl::desc("FUNCTION"), cl::sub(command));
cl::opt<bool> only("only", cl::desc("Leave out the entry's other variants"), cl::sub(command));

void Run() {
  const Catalog& catalog = BuiltinCatalog();
  const std::string symbol = name.starts_with("tenon_") ? name.getValue() : "tenon_" + name;
  const Function* chosen = catalog.Find(symbol);
  if (!chosen) chosen = &catalog.Require(symbol, catalog.targets.front());
  std::string out =
      Cat("# abi/catalog/", chosen->family, ".yaml: ", chosen->entry.substr(sizeof("tenon")), "\n");
  for (const Family& family : catalog.families) {
    for (const Function& function : family.functions) {
      const bool is_variant = family.name == chosen->family && function.entry == chosen->entry;
      if (only ? &function == chosen : is_variant) Append(out, "\n", Expansion(function));
    }
  }
  WriteOutput("-", out);
}

}  // namespace
}  // namespace tenon
