#include "codegen/library/composites.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>

#include "codegen/library/library.h"
#include "codegen/support/embedded.h"

namespace tenon {
namespace embedded {
std::span<const EmbeddedFile> Composites();
}

namespace {

template <typename Accept>
std::vector<llvm::CallBase*> CallsTo(llvm::Function& function, const Accept& accept) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call && call->getCalledFunction() && accept(*call->getCalledFunction()))
      calls.push_back(call);
  }
  return calls;
}

bool IsPublic(const llvm::Function& function) { return function.getName().starts_with("tenon_"); }

bool IsReporter(const llvm::Function& function) {
  return function.getName().contains("TenonReport");
}

bool IsHelper(const llvm::Function& function) {
  return !IsPublic(function) && !IsReporter(function) && !function.isDeclaration();
}

// Lambdas and constexpr functions are not marked always_inline. With them gone, only ABI functions
// remain, whose calls need no parameter attributes.
void InlineHelpers(llvm::Function& function) {
  for (auto calls = CallsTo(function, IsHelper); !calls.empty();
       calls = CallsTo(function, IsHelper)) {
    for (llvm::CallBase* call : calls) {
      llvm::cantFail(call->getCalledFunction()->materialize());
      llvm::InlineFunctionInfo info;
      llvm::InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr,
                           /*InsertLifetime=*/false);
    }
  }
}

// Removes the arms of `if (TENON_SM ...)` that this target does not take.
void FoldTarget(llvm::Function& function, int sm) {
  const auto calls = CallsTo(
      function, [](const llvm::Function& callee) { return callee.getName() == "tenon_target_sm"; });
  for (llvm::CallBase* call : calls) {
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), sm));
    call->eraseFromParent();
  }
  for (bool changed = !calls.empty(); changed;) {
    changed = false;
    for (llvm::BasicBlock& block : function) changed |= llvm::SimplifyInstructionsInBlock(&block);
    changed |= llvm::removeUnreachableBlocks(function);
  }
}

}  // namespace

std::unique_ptr<llvm::Module> LoadComposites(llvm::LLVMContext& context, std::optional<int> sm,
                                             std::set<std::string>& names, Build build) {
  const auto file =
      std::ranges::find(embedded::Composites(),
                        build == Build::kChecked ? "checked.bc" : "plain.bc", &EmbeddedFile::name);
  const llvm::MemoryBufferRef bitcode(file->contents, "composites");
  std::unique_ptr<llvm::Module> module =
      llvm::cantFail(llvm::getLazyBitcodeModule(bitcode, context));
  llvm::cantFail(module->materializeMetadata());
  module->setDataLayout(kDataLayout);
  // These would keep every composite, and would carry Clang's settings into the caller.
  if (auto* used = module->getNamedGlobal("llvm.compiler.used")) used->eraseFromParent();
  while (!module->named_metadata_empty())
    module->eraseNamedMetadata(&*module->named_metadata_begin());

  std::vector<std::string> pending(names.begin(), names.end());
  if (build == Build::kChecked) {
    llvm::find_if(*module, IsReporter)->setName("TenonReport");
    pending.emplace_back("TenonReport");
    for (const char* routine : kCheckRoutines)
      pending.push_back(std::string("TenonCheck") + routine);
  }
  const auto need = [&](llvm::StringRef name) {
    if (names.insert(name.str()).second) pending.push_back(name.str());
  };
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    llvm::Function* function = module->getFunction(name);
    if (function && !function->isDeclaration()) {
      llvm::cantFail(function->materialize());
      InlineHelpers(*function);
      if (sm) FoldTarget(*function, *sm);
      for (llvm::CallBase* call : CallsTo(*function, IsPublic))
        need(call->getCalledFunction()->getName());
    } else if (llvm::StringRef guarded = name; guarded.consume_back("_if")) {
      need(guarded);
    }
  }
  return module;
}

}  // namespace tenon
