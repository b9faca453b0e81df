#include <filesystem>

#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void Run();

Command command("path", "Print where the installed bitcode is",
                "  tenon path --arch sm_90a\n"
                "  tenon path --arch sm_90a --library core\n",
                Run);
cl::opt<std::string> arch("arch", cl::Required, cl::desc("The target, such as sm_90a"),
                          cl::value_desc("target"), cl::sub(command));
cl::opt<std::string> library("library", cl::desc("One library, such as core, instead of the whole"),
                             cl::value_desc("name"), cl::sub(command));

void Run() {
  namespace fs = std::filesystem;
  const std::string target = LoadCatalog(BuiltinSources(), {}).FindTarget(arch.getValue()).name;
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const fs::path file = prefix / "share/tenon" / target /
                        (library.empty() ? "tenon.bc" : "tenon-" + library.getValue() + ".bc");
  if (!fs::exists(file)) {
    Fail(file.string(), " is not installed; `tenon emit` writes any library that ", target, " has");
  }
  WriteOutput("-", file.string() + "\n");
}

}  // namespace
}  // namespace tenon
