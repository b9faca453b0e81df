#include "codegen/library/callers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace tenon {
namespace {

llvm::Value* NameParameter(llvm::Function& twin) { return twin.getArg(twin.arg_size() - 1); }

llvm::Function* MoveToTwin(llvm::Function& function) {
  llvm::SmallVector<llvm::Type*> types(function.getFunctionType()->params());
  types.push_back(llvm::PointerType::getUnqual(function.getContext()));
  llvm::Function* twin = llvm::Function::Create(
      llvm::FunctionType::get(function.getReturnType(), types, false),
      llvm::GlobalValue::InternalLinkage, function.getName() + ".named", function.getParent());
  twin->setAttributes(function.getAttributes());
  twin->splice(twin->begin(), &function);
  for (auto [from, to] : llvm::zip(function.args(), twin->args())) from.replaceAllUsesWith(&to);
  return twin;
}

void CallWithOwnName(llvm::Function& function, llvm::Function& twin) {
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "", &function));
  llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(function.args()));
  arguments.push_back(builder.CreateGlobalString(function.getName(), "tenon_check_name"));
  llvm::Value* result = builder.CreateCall(&twin, arguments);
  builder.CreateRet(result->getType()->isVoidTy() ? nullptr : result);
}

}  // namespace

void PassCallerNames(llvm::Module& library) {
  llvm::Function* query = library.getFunction("TenonCaller");
  if (!query) return;
  llvm::SetVector<llvm::Function*> reaching;
  reaching.insert(query);
  for (size_t i = 0; i < reaching.size(); ++i) {
    for (llvm::User* call : reaching[i]->users()) {
      reaching.insert(llvm::cast<llvm::CallInst>(call)->getFunction());
    }
  }
  const auto functions = reaching.getArrayRef().drop_front();
  const auto twins = llvm::map_to_vector(functions, [](auto* f) { return MoveToTwin(*f); });

  for (llvm::User* user : llvm::make_early_inc_range(query->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    call->replaceAllUsesWith(NameParameter(*call->getFunction()));
    call->eraseFromParent();
  }
  query->eraseFromParent();
  for (auto [function, twin] : llvm::zip(functions, twins)) {
    for (llvm::User* user : llvm::make_early_inc_range(function->users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      llvm::SmallVector<llvm::Value*> arguments(call->args());
      arguments.push_back(NameParameter(*call->getFunction()));
      call->replaceAllUsesWith(llvm::CallInst::Create(twin, arguments, "", call->getIterator()));
      call->eraseFromParent();
    }
    CallWithOwnName(*function, *twin);
  }
}

}  // namespace tenon
