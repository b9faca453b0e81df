#include <llvm/ADT/SmallString.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include <filesystem>

#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/library/library.h"
#include "codegen/library/portable.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

void Run();

Command command("path", "Print where the installed bitcode is",
                "  tenon path --arch sm_90a\n"
                "  tenon path --arch sm_90a --library core\n",
                Run);
cl::opt<std::string> arch("arch", cl::Required, cl::desc("The target, such as sm_90a"),
                          cl::value_desc("target"), cl::sub(command));
cl::opt<std::string> library("library", cl::desc("One library, such as core, instead of the whole"),
                             cl::value_desc("name"), cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));

// Few need it, so it is not installed. Each build of this program has a folder in the user's cache.
fs::path CheckedTwin(const fs::path& program, const std::string& target, const fs::path& plain) {
  llvm::SmallString<128> cache;
  if (!llvm::sys::path::cache_directory(cache))
    Fail("there is no cache folder: set XDG_CACHE_HOME");
  const std::string build = Cat(program.string(), ":", fs::file_size(program), ":",
                                fs::last_write_time(program).time_since_epoch().count());
  const fs::path folder =
      fs::path(cache.c_str()) / "tenon" / Cat("checked-", std::hash<std::string>()(build)) / target;
  if (fs::exists(folder / plain.filename())) return folder / plain.filename();

  std::vector<std::string> names;
  for (const Function* function :
       BuiltinCatalog().Functions(&BuiltinCatalog().FindTarget(target))) {
    if (library.empty() || function->library == library) names.push_back(function->name);
  }
  llvm::LLVMContext context;
  Library built = BuildLibrary(context, target, names, Build::kChecked);
  WriteFiles(folder.string(), {{plain.filename().string(),
                                WritePortable(std::move(built.module), IrFormat::kBitcode)}});
  return folder / plain.filename();
}

void Run() {
  const std::string target = LoadCatalog(BuiltinSources(), {}).FindTarget(arch.getValue()).name;
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path prefix = program.parent_path().parent_path();
  const fs::path file = prefix / "share/tenon" / target /
                        (library.empty() ? "tenon.bc" : "tenon-" + library.getValue() + ".bc");
  if (!fs::exists(file)) {
    Fail(file.string(), " is not installed; `tenon emit` writes any library that ", target, " has");
  }
  WriteOutput("-", (checked ? CheckedTwin(program, target, file) : file).string() + "\n");
}

}  // namespace
}  // namespace tenon
