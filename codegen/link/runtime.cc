#include "codegen/link/runtime.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/import.h"
#include "codegen/support/embedded.h"
#include "codegen/support/error.h"

namespace tenon {
namespace embedded {
std::span<const EmbeddedFile> CLibrary();
}

namespace {

constexpr llvm::StringLiteral kDriverFunctions[] = {"vprintf", "malloc", "free", "__assertfail"};

bool IsPanic(const llvm::Function& function) {
  const llvm::StringRef name = function.getName();
  if (function.isIntrinsic() || name.starts_with("tenon_")) return false;
  // Replacing these when `core` is among the inputs drops its formatting code too.
  if (name.contains("4core9panicking") && function.doesNotReturn()) return true;
  if (name.ends_with("rust_begin_unwind")) return true;
  return function.isDeclaration() && function.doesNotReturn() &&
         !llvm::is_contained(kDriverFunctions, name);
}

}  // namespace

void TrapPanics(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_filter_range(module, IsPanic)) {
    function.deleteBody();
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::User* user : function.users()) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
        call->removeFnAttr(llvm::Attribute::NoInline);
      }
    }
    auto* body = llvm::BasicBlock::Create(module.getContext(), "", &function);
    llvm::CallInst::Create(llvm::Intrinsic::getOrInsertDeclaration(&module, llvm::Intrinsic::trap),
                           "", body);
    new llvm::UnreachableInst(module.getContext(), body);
  }
}

void LinkCLibrary(llvm::Module& module) {
  if (llvm::none_of(module, [](const llvm::Function& function) {
        return function.isDeclaration() && !function.isIntrinsic();
      })) {
    return;
  }
  std::unique_ptr<llvm::Module> library = llvm::cantFail(llvm::parseBitcodeFile(
      {embedded::CLibrary().front().contents, "C library"}, module.getContext()));
  while (!library->named_metadata_empty()) library->named_metadata_begin()->eraseFromParent();
  for (llvm::Function& function : *library) {
    if (function.isDeclaration()) continue;
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    function.setDoesNotThrow();
    if (!function.isVarArg()) function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  Import(module, std::move(library));
}

void RequireAllDefined(const llvm::Module& module) {
  std::vector<std::string> missing;
  for (const llvm::GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() || object.use_empty()) continue;
    const auto* function = llvm::dyn_cast<llvm::Function>(&object);
    const bool provided = function
                              ? function->getIntrinsicID() != llvm::Intrinsic::not_intrinsic ||
                                    llvm::is_contained(kDriverFunctions, function->getName())
                              : object.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_SHARED;
    if (!provided) missing.push_back("no input defines " + SourceName(object) + UsedIn(object));
  }
  if (!missing.empty()) Fail(llvm::join(missing, "\n"));
}

}  // namespace tenon
