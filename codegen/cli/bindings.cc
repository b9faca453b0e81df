#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/emit/emitter.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

void Run();

Command command("bindings", "Write the bindings for a language",
                "  tenon bindings --lang c -o include\n"
                "  tenon bindings --lang mojo -o .\n",
                Run);
cl::opt<std::string> language("lang", cl::Required,
                              cl::desc("c, cuda, mojo, triton, numba, rust, zig or julia"),
                              cl::value_desc("language"), cl::sub(command));
cl::opt<std::string> output("o", cl::Required, cl::desc("The folder to write into"),
                            cl::value_desc("folder"), cl::sub(command));

void Run() {
  std::vector<std::string> languages;
  for (const auto& [name, emitter] : Emitter::All()) {
    if (emitter->audience != Audience::kUser) continue;
    if (llvm::StringRef(name).equals_insensitive(language)) {
      return WriteFiles(OutputFolder(output), emitter->emit(BuiltinCatalog()));
    }
    languages.push_back(name);
  }
  Fail("unknown language '", language.getValue(), "'; choose from ", Join(languages, ", "));
}

}  // namespace
}  // namespace tenon
