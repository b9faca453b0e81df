#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <filesystem>
#include <set>

#include "codegen/catalog/load.h"
#include "codegen/cli/cache.h"
#include "codegen/cli/command.h"
#include "codegen/library/library.h"
#include "codegen/library/portable.h"
#include "codegen/support/error.h"
#include "codegen/support/installation.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

void Run();

Command command("path", "Print where the bitcode is",
                "  tenon path --arch sm_90a\n"
                "  tenon path --arch sm_90a --library core\n",
                Run);
cl::opt<std::string> arch("arch", cl::Required, cl::desc("The target, such as sm_90a"),
                          cl::value_desc("target"), cl::sub(command));
cl::opt<std::string> library("library", cl::desc("One library, such as core, instead of the whole"),
                             cl::value_desc("name"), cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));

// A wheel has only the core libraries, and no installation has the checked build. The rest is made
// on first use.
fs::path Cached(const std::string& target, const std::string& name) {
  const fs::path folder = CacheFolder(checked ? "checked" : "plain") / target;
  if (fs::exists(folder / name)) return folder / name;

  std::set<std::string> libraries;
  std::vector<std::string> names;
  for (const Function* function :
       BuiltinCatalog().Functions(&BuiltinCatalog().FindTarget(target))) {
    libraries.insert(function->library);
    if (library.empty() || function->library == library) names.push_back(function->name);
  }
  if (names.empty()) {
    Fail(target, " has no library '", library.getValue(), "'; it has ", Join(libraries, ", "));
  }
  llvm::LLVMContext context;
  Library built = BuildLibrary(context, target, names, checked ? Build::kChecked : Build::kPlain);
  WriteFiles(folder.string(), {{name, WritePortable(std::move(built.module), IrFormat::kBitcode)}});
  return folder / name;
}

void Run() {
  const std::string target = LoadCatalog(BuiltinSources(), {}).FindTarget(arch.getValue()).name;
  const std::string name = library.empty() ? "tenon.bc" : "tenon-" + library.getValue() + ".bc";
  const fs::path installed = Installation() / "share/tenon" / target / name;
  const fs::path file = !checked && fs::exists(installed) ? installed : Cached(target, name);
  WriteOutput("-", file.string() + "\n");
}

}  // namespace
}  // namespace tenon
