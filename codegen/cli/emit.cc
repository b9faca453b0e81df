#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/cli/ltoir.h"
#include "codegen/cli/selection.h"
#include "codegen/emit/manifest.h"
#include "codegen/library/library.h"
#include "codegen/library/portable.h"
#include "codegen/support/output.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void Run();

Command command("emit", "Write the library, or a part of it, as bitcode, IR or LTO-IR",
                "  tenon emit --arch sm_90a -o tenon.bc\n"
                "  tenon emit --arch sm_90a --family cluster,mbarrier -o some.ll\n"
                "  tenon emit --arch sm_90a --library core -o core.ltoir\n"
                "  tenon emit --arch sm_100a --symbol tenon_cluster_sync -o -\n",
                Run);
cl::opt<std::string> arch("arch", cl::Required, cl::desc("The target, such as sm_90a"),
                          cl::value_desc("target"), cl::sub(command));
cl::opt<std::string> output("o", cl::Required,
                            cl::desc("A .bc, .ll or .ltoir file, or - for IR on standard output"),
                            cl::value_desc("file"), cl::sub(command));
cl::opt<bool> split("split",
                    cl::desc("Make -o a folder, with the whole, each library and the manifest"),
                    cl::sub(command));
cl::opt<std::string> cuda_path("cuda-path", cl::desc("The CUDA Toolkit, whose NVRTC makes LTO-IR"),
                               cl::value_desc("folder"), cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));
Selection selection(command);

Build ChosenBuild() { return checked ? Build::kChecked : Build::kPlain; }

std::string Serialise(const Target& target, std::span<const Function* const> functions,
                      IrFormat format) {
  std::vector<std::string> names;
  for (const Function* function : functions) names.push_back(function->name);
  llvm::LLVMContext context;
  return WritePortable(BuildLibrary(context, target.name, names, ChosenBuild()).module, format);
}

Files SplitFiles(const Catalog& catalog, const Target& target,
                 const std::vector<const Function*>& functions) {
  Files files = {{"tenon.bc", Serialise(target, functions, IrFormat::kBitcode)},
                 {"manifest.json", FunctionsJson(functions)},
                 {"constants.json", ConstantsJson(catalog)}};
  for (const std::string& library : catalog.Libraries()) {
    std::vector<const Function*> part = functions;
    std::erase_if(part, [&](const Function* function) { return function->library != library; });
    if (!part.empty())
      files["tenon-" + library + ".bc"] = Serialise(target, part, IrFormat::kBitcode);
  }
  return files;
}

void Run() {
  const Catalog& catalog = BuiltinCatalog();
  const Target& target = catalog.FindTarget(arch.getValue());
  const std::vector<const Function*> functions = selection.Select(catalog, &target);
  if (split) return WriteFiles(OutputFolder(output), SplitFiles(catalog, target, functions));
  if (output.ends_with(".ltoir")) {
    return WriteOutput(output, CompileLtoIr(catalog, target, functions, cuda_path, ChosenBuild()));
  }
  const bool text = output == "-" || output.ends_with(".ll");
  if (!text && !output.ends_with(".bc")) {
    throw UsageError("cannot tell what to write to " + output +
                     ": end its name in .bc, .ll or .ltoir");
  }
  WriteOutput(output, Serialise(target, functions, text ? IrFormat::kText : IrFormat::kBitcode));
}

}  // namespace
}  // namespace tenon
