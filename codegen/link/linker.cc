#include "codegen/link/linker.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "codegen/catalog/load.h"
#include "codegen/library/library.h"
#include "codegen/link/arguments.h"
#include "codegen/link/assemble.h"
#include "codegen/link/backend.h"
#include "codegen/link/barriers.h"
#include "codegen/link/block_counts.h"
#include "codegen/link/callers.h"
#include "codegen/link/diagnostics.h"
#include "codegen/link/flush.h"
#include "codegen/link/fragments.h"
#include "codegen/link/globals.h"
#include "codegen/link/import.h"
#include "codegen/link/inlining.h"
#include "codegen/link/kernels.h"
#include "codegen/link/lines.h"
#include "codegen/link/math.h"
#include "codegen/link/normalize.h"
#include "codegen/link/optimize.h"
#include "codegen/link/read.h"
#include "codegen/link/runtime.h"
#include "codegen/support/error.h"
#include "intrinsics/host/checked_ptx.h"

namespace tenon {
namespace {

std::unique_ptr<llvm::Module> Merge(std::span<const LinkInput> inputs, const LinkOptions& options,
                                    llvm::LLVMContext& context, const Diagnostics& diagnostics) {
  std::unique_ptr<llvm::Module> merged;
  std::optional<llvm::Linker> linker;
  Modules modules = ReadModules(inputs, options, context);
  for (auto [input, module] : llvm::zip(inputs, modules)) {
    options.on_read(&input);
    Normalize(*module);
    if (!merged) {
      merged = std::move(module);
      continue;
    }
    if (module->getDataLayout() != merged->getDataLayout()) {
      Fail(inputs.front().name, " and ", input.name, " differ in the width of shared pointers");
    }
    if (!linker) linker.emplace(*merged);
    linker->linkInModule(std::move(module));
    diagnostics.ThrowErrors();
  }
  options.on_read(nullptr);
  ResolveAliases(*merged);
  return merged;
}

std::vector<std::string> UndefinedTenonNames(const llvm::Module& module) {
  std::vector<std::string> names;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration() && !function.use_empty() &&
        function.getName().starts_with("tenon_")) {
      names.push_back(function.getName().str());
    }
  }
  return names;
}

// Returns the PTX version that the linked functions need. Those that the target lacks stay
// undefined: the optimiser may yet find their calls dead.
int LinkTenon(llvm::Module& module, std::vector<std::string> names, const Catalog& catalog,
              const Target& target, Build build) {
  std::erase_if(names, [&](const std::string& name) {
    const Function* function = catalog.Find(name);
    return !(function ? *function : BuiltinCatalog().Require(name, target)).Supports(target);
  });
  Library library = BuildLibrary(module.getContext(), target.name, names, build);
  TrimGridWait(*library.module);
  TagFragmentAccesses(*library.module);
  if (HasLines(module)) GiveLines(*library.module);
  Import(module, std::move(library.module),
         [&](std::string_view name) { return CSignature(*catalog.Find(name)); });
  return library.ptx_version;
}

struct Compiled {
  std::string output;  // for a cubin, the PTX
  std::string target;
};

Compiled Compile(std::span<const LinkInput> inputs, const LinkOptions& options,
                 Warnings& warnings) {
  llvm::LLVMContext context;
  Diagnostics diagnostics(context, warnings);
  const std::unique_ptr<llvm::Module> module = Merge(inputs, options, context, diagnostics);

  const std::vector<std::string> declared = UndefinedTenonNames(*module);
  const Catalog catalog = LoadCatalog(BuiltinSources(), declared);
  const Target& target = catalog.FindTarget(options.arch);
  const bool is_final = options.format == TENON_LINK_PTX || options.format == TENON_LINK_CUBIN;

  ConfigureKernels(*module, options.kernels, target);
  if (!ExportOnlyKernels(*module) && is_final) {
    const char* message = "the input has no kernel. Name one with --kernel";
    if (options.format == TENON_LINK_CUBIN) Fail(message);
    diagnostics.Warn(message);
  }
  TrapPanics(*module);
  DropUnused(*module);
  MarkCallersOfTenon(*module);

  const int own_version = DefaultPtxVersion(*module);
  const int least_version = LinkTenon(*module, UndefinedTenonNames(*module), catalog, target,
                                      options.checked ? Build::kChecked : Build::kPlain);
  if (options.ptx_version != 0 && options.ptx_version < least_version) {
    Fail("PTX version ", PtxVersionName(options.ptx_version), " is too old: on ", target.name,
         " this input needs ", PtxVersionName(least_version));
  }
  CheckLaunchControl(*module, target);
  ClearSharedVariables(*module);
  LinkCLibrary(*module);
  context.setDiscardValueNames(true);  // no more text is parsed
  LinkMath(*module, options.cuda_path);
  if (is_final) NullifyUndefinedWeak(*module);
  KeepCallsBetweenModes(*module);
  ProtectBarriers(*module);
  InlineSoleCalls(*module);

  const Backend backend(
      *module, target,
      options.ptx_version != 0 ? options.ptx_version : std::max(own_version, least_version));
  Optimize(*module, backend.machine(), ArgumentChecks(*module, catalog), diagnostics);
  std::vector<RemovedKernel> left_out;
  if (options.skip_unsupported) {
    left_out = RemoveKernelsCalling(*module, UndefinedTenonNames(*module));
    DropUnused(*module);
  }
  for (const std::string& name : UndefinedTenonNames(*module)) catalog.Require(name, target);
  diagnostics.ThrowErrors();
  RefuseCountingCancelledBlocks(*module);
  RestoreReadOnlyPointers(*module);
  if (is_final) {
    RequireAllDefined(*module);
    PrepareGlobalsForPtx(*module);
  }

  std::string output = backend.Write(*module, options.format);
  diagnostics.ThrowErrors();
  for (const RemovedKernel& kernel : left_out) {
    // Its fragments stayed in memory only because their functions were never linked.
    std::erase_if(warnings,
                  [&](const std::string& text) { return text.starts_with(kernel.name + " "); });
    const std::string note = "left out " + kernel.name + ", which calls " + kernel.callee;
    if (options.format == TENON_LINK_PTX) {
      output += "// " + note + "\n";
    } else {
      diagnostics.Warn(note);
    }
  }
  if (options.checked && is_final) output = host::CompleteChecks(output);
  return {std::move(output), target.name};
}

}  // namespace

void CheckInputSize(std::string_view name, size_t bytes) {
  if (bytes > TENON_LINK_MAX_INPUT_BYTES) {
    Fail(name, " takes the input above the limit of ", TENON_LINK_MAX_INPUT_BYTES >> 20, " MiB");
  }
}

void CheckInputs(std::span<const LinkInput> inputs) {
  if (inputs.empty()) Fail("there is no input");
  size_t bytes = 0;
  for (const LinkInput& input : inputs) CheckInputSize(input.name, bytes += input.contents.size());
}

std::string Link(std::span<const LinkInput> inputs, const LinkOptions& options,
                 Warnings& warnings) {
  CheckInputs(inputs);
  Compiled compiled;
  RunLlvm([&] { compiled = Compile(inputs, options, warnings); });
  if (options.format != TENON_LINK_CUBIN) return std::move(compiled.output);
  if (options.checked) compiled.output = host::WithoutSetmaxnreg(compiled.output);
  return Assemble(compiled.output, compiled.target, options, warnings);
}

}  // namespace tenon
