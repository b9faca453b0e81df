#include "codegen/link/arguments.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "codegen/link/diagnostics.h"
#include "codegen/link/kernels.h"

namespace tenon {
namespace {

std::string MarkerName(const Function& function, const Param& param) {
  return "tenon.check." + function.name + "." + param.name;
}

bool IsTensorMap(const Param& param) { return param.type->role == Role::kTensorMap; }

bool IsLegal(const Param& param, const llvm::ConstantInt& value) {
  return llvm::is_contained(param.immediates, value.getSExtValue()) ||
         (param.rounds_down && value.getValue().ugt(param.immediates.back()));
}

// "0 to 7", "24 to 256 in steps of 8" or "0, 2, 8"
std::string LegalValues(const Param& param) {
  const std::vector<int64_t>& values = param.immediates;
  const int64_t step = values.size() > 3 ? values[1] - values[0] : 0;
  const auto uneven = [&](int64_t a, int64_t b) { return b - a != step; };
  if (step == 0 || std::ranges::adjacent_find(values, uneven) != values.end()) {
    return llvm::join(llvm::map_range(values, llvm::itostr), ", ");
  }
  return llvm::itostr(values.front()) + " to " + llvm::itostr(values.back()) +
         (step == 1 ? "" : " in steps of " + llvm::itostr(step));
}

llvm::SmallVector<llvm::CallBase*> CallsOf(const llvm::Function* callee) {
  llvm::SmallVector<llvm::CallBase*> calls;
  if (!callee) return calls;
  for (const llvm::Use& use : callee->uses()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
    if (call && call->isCallee(&use) && call->arg_size() == callee->arg_size()) {
      calls.push_back(call);
    }
  }
  return calls;
}

llvm::Function* DeclareMarker(llvm::Module& module, const std::string& name, llvm::Type* type) {
  auto* marker = llvm::cast<llvm::Function>(
      module.getOrInsertFunction(name, llvm::Type::getVoidTy(module.getContext()), type)
          .getCallee());
  marker->setOnlyAccessesInaccessibleMemory();
  marker->setDoesNotThrow();
  marker->setWillReturn();
  marker->setNoSync();
  marker->setDoesNotFreeMemory();
  marker->addFnAttr(llvm::Attribute::NoCallback);
  marker->addFnAttr(llvm::Attribute::NoMerge);  // merging two would hide their constants in a phi
  return marker;
}

bool MayBeOnStack(const llvm::Value* pointer, llvm::SmallPtrSetImpl<const llvm::Value*>& seen) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return llvm::any_of(objects, [&](const llvm::Value* object) {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(object);
    if (!argument) return llvm::isa<llvm::AllocaInst>(object);
    const llvm::Function& function = *argument->getParent();
    const unsigned index = argument->getArgNo();
    // The back end copies any other by-value parameter whose address is taken.
    if (argument->hasByValAttr()) {
      return !IsKernel(function) ||
             !function.getAttributes().hasParamAttr(index, "nvvm.grid_constant");
    }
    return seen.insert(argument).second &&
           llvm::any_of(CallsOf(&function), [&](const llvm::CallBase* call) {
             return MayBeOnStack(call->getArgOperand(index), seen);
           });
  });
}

// What is wrong with the argument, or nothing.
std::string Fault(const Param& param, const llvm::Value* argument) {
  if (IsTensorMap(param)) {
    llvm::SmallPtrSet<const llvm::Value*, 4> seen;
    if (!MayBeOnStack(argument, seen)) return "";
    return "is a copy on the stack, which the GPU cannot use. Make the kernel's parameter "
           "__grid_constant__, or make it a pointer and link with --tensor-map";
  }
  const auto* value = llvm::dyn_cast<llvm::ConstantInt>(argument);
  if (!value || IsLegal(param, *value)) return "";
  return "is " + llvm::itostr(value->getSExtValue()) + ", but the legal values are " +
         LegalValues(param);
}

}  // namespace

ArgumentChecks::ArgumentChecks(llvm::Module& module, const Catalog& catalog) {
  for (const Function* function : catalog.Functions()) {
    const llvm::Function* callee = module.getFunction(function->name);
    if (!callee || callee->arg_size() != function->params.size()) continue;
    for (const auto& [index, param] : llvm::enumerate(function->params)) {
      if (param.immediates.empty() && !IsTensorMap(param)) continue;
      watched_.emplace_back(function, &param);
      for (llvm::CallBase* call : CallsOf(callee)) {
        llvm::Value* argument = call->getArgOperand(index);
        if (llvm::isa<llvm::Constant>(argument) && Fault(param, argument).empty()) continue;
        llvm::CallInst::Create(
            DeclareMarker(module, MarkerName(*function, param), argument->getType()), {argument},
            "", call->getIterator());
      }
    }
  }
}

void ArgumentChecks::Finish(llvm::Module& module, Diagnostics& diagnostics) const {
  for (const auto& [function, param] : watched_) {
    for (llvm::CallBase* call : CallsOf(module.getFunction(MarkerName(*function, *param)))) {
      if (const std::string fault = Fault(*param, call->getArgOperand(0)); !fault.empty()) {
        diagnostics.Defer("in " + SourceName(*call->getFunction()) + ", the argument `" +
                          param->name + "` of " + function->name + " " + fault);
      }
      call->eraseFromParent();
    }
  }
}

}  // namespace tenon
