#include "codegen/link/import.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "codegen/link/diagnostics.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// What the call really passes, even through a variadic prototype or a struct in memory.
llvm::FunctionType* CalledType(const llvm::CallBase& call) {
  llvm::SmallVector<llvm::Type*> types;
  for (unsigned i = 0; i < call.arg_size(); ++i) {
    llvm::Type* by_value = call.getParamByValType(i);
    types.push_back(by_value ? by_value : call.getArgOperand(i)->getType());
  }
  return llvm::FunctionType::get(call.getType(), types, /*isVarArg=*/false);
}

llvm::FunctionType* DefinedType(const llvm::Function& definition) {
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Argument& argument : definition.args()) {
    types.push_back(argument.hasByValAttr() ? argument.getParamByValType() : argument.getType());
  }
  return llvm::FunctionType::get(definition.getReturnType(), types, definition.isVarArg());
}

// A pointer into any address space converts to a generic one.
bool Accepts(const llvm::FunctionType& defined, const llvm::FunctionType& called) {
  const auto fixed =
      defined.isVarArg() ? called.params().take_front(defined.getNumParams()) : called.params();
  return defined.getReturnType() == called.getReturnType() &&
         llvm::equal(defined.params(), fixed, [](llvm::Type* wanted, llvm::Type* given) {
           return wanted == given || (wanted->isPointerTy() && given->isPointerTy());
         });
}

// The frontend only guessed at the calling convention and the effects.
void Conform(llvm::CallBase& call, const llvm::Function& definition) {
  call.mutateFunctionType(definition.getFunctionType());
  call.setCallingConv(definition.getCallingConv());
  const llvm::AttributeList guessed = call.getAttributes();
  call.setAttributes({});
  for (const llvm::Argument& parameter : definition.args()) {
    const unsigned index = parameter.getArgNo();
    llvm::Use& argument = call.getArgOperandUse(index);
    if (parameter.hasByValAttr()) {
      call.addParamAttrs(index, {call.getContext(), guessed.getParamAttrs(index)});
    } else if (argument->getType() != parameter.getType()) {
      argument.set(
          new llvm::AddrSpaceCastInst(argument, parameter.getType(), "", call.getIterator()));
    }
  }
}

// Returns the signature of a use that does not fit, or null.
llvm::FunctionType* ConformUses(llvm::Function& declaration, const llvm::Function& definition) {
  for (const llvm::Use& use : declaration.uses()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call && call->isCallee(&use)) {
      if (!Accepts(*DefinedType(definition), *CalledType(*call))) return CalledType(*call);
      Conform(*call, definition);
    } else if (declaration.getFunctionType() != definition.getFunctionType()) {
      return declaration.getFunctionType();
    }
  }
  return nullptr;
}

}  // namespace

void Import(llvm::Module& module, std::unique_ptr<llvm::Module> library,
            const std::function<std::string(std::string_view)>& source_signature) {
  for (llvm::Function& definition : *library) {
    llvm::Function* declaration = module.getFunction(definition.getName());
    if (definition.isDeclaration() || !declaration || !declaration->isDeclaration()) continue;
    // LLVM's linker brings nothing in for a weak declaration.
    declaration->setLinkage(llvm::GlobalValue::ExternalLinkage);
    if (const llvm::FunctionType* wrong = ConformUses(*declaration, definition)) {
      Fail("wrong signature for ", SourceName(definition), UsedIn(*declaration),
           "\n  called as:  ", TypeName(*wrong),
           "\n  defined as: ", TypeName(*DefinedType(definition)),
           source_signature ? "\n  in C:       " + source_signature(definition.getName()) : "");
    }
  }
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  const auto internalize = [](llvm::Module& linked, const llvm::StringSet<>& names) {
    for (const llvm::StringRef name : names.keys()) {
      llvm::GlobalValue* value = linked.getNamedValue(name);
      if (value && !value->isDeclaration()) value->setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  };
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded,
                                internalize)) {
    Fail("the input conflicts with a symbol of the library");
  }
}

}  // namespace tenon
