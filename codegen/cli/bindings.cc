#include "codegen/bindings/mojo.h"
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
cl::opt<std::string> language(
    "lang", cl::Required,
    cl::desc("c, cuda, mojo, rust, zig, julia, python, triton, numba, cute, tilelang or warp"),
    cl::value_desc("language"), cl::sub(command));
cl::opt<std::string> output("o", cl::Required, cl::desc("The folder to write into"),
                            cl::value_desc("folder"), cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));
cl::opt<uint32_t> wait_limit("wait-limit-ms", cl::value_desc("number"),
                             cl::desc("With --checked, how long a wait may last; 0 is for ever"),
                             cl::sub(command));

void Run() {
  const bool has_limit = wait_limit.getNumOccurrences() != 0;
  if (has_limit && (!checked || wait_limit > INT32_MAX))
    throw UsageError("--wait-limit-ms needs --checked, and a number below 2^31");
  if (checked) {
    if (!llvm::StringRef(language).equals_insensitive("mojo")) {
      throw UsageError(
          "only Mojo has checked bindings: other languages choose when they build a kernel");
    }
    const auto limit = has_limit ? std::optional<uint32_t>(wait_limit) : std::nullopt;
    return WriteFiles(
        OutputFolder(output),
        MojoPackage(BuiltinCatalog(), {.build = Build::kChecked, .wait_limit_ms = limit}));
  }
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
