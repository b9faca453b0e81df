#include "codegen/library/portable.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/support/error.h"

namespace tenon {
namespace {

using llvm::Attribute;

// Intrinsics whose name and signature are the same in every LLVM from 15 on.
bool IsPortableIntrinsic(llvm::StringRef name) {
  static constexpr const char* kAllowed[] = {"abs.",
                                             "assume",
                                             "bitreverse.",
                                             "bswap.",
                                             "copysign.",
                                             "ctlz.",
                                             "ctpop.",
                                             "cttz.",
                                             "expect.",
                                             "fabs.",
                                             "fma.",
                                             "fmuladd.",
                                             "fshl.",
                                             "fshr.",
                                             "is.constant.",
                                             "maxnum.",
                                             "memcpy.",
                                             "memset.",
                                             "minnum.",
                                             "smax.",
                                             "smin.",
                                             "trap",
                                             "umax.",
                                             "umin.",
                                             "nvvm.read.ptx.sreg.ctaid.",
                                             "nvvm.read.ptx.sreg.laneid",
                                             "nvvm.read.ptx.sreg.nctaid.",
                                             "nvvm.read.ptx.sreg.ntid.",
                                             "nvvm.read.ptx.sreg.tid."};
  return name.consume_front("llvm.") &&
         llvm::any_of(kAllowed, [name](const char* prefix) { return name.starts_with(prefix); });
}

bool IsDroppableHint(const llvm::Instruction& instruction) {
  return instruction.isLifetimeStartOrEnd() || llvm::isa<llvm::NoAliasScopeDeclInst>(instruction);
}

void SimplifyAttributes(llvm::CallInst& call) {
  const bool pure = call.doesNotAccessMemory();
  const bool convergent = call.isConvergent();
  call.setAttributes({});
  if (!call.isInlineAsm()) return;
  call.addFnAttr(Attribute::NoUnwind);
  if (convergent) call.addFnAttr(Attribute::Convergent);
  if (!pure) return;
  // LLVM 15 lacks memory(none), and later readers upgrade this older spelling to it. Without
  // either, a repeated or unused call would stay.
  call.addFnAttr(Attribute::ReadNone);
  call.addFnAttr(Attribute::WillReturn);
}

void SimplifyBody(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) block.setName("");
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (IsDroppableHint(instruction)) {
      instruction.eraseFromParent();
      continue;
    }
    // nsw and nuw are old on arithmetic, and let the caller fold addresses. Other flags are newer.
    if (!llvm::isa<llvm::BinaryOperator>(instruction) ||
        !llvm::isa<llvm::OverflowingBinaryOperator>(instruction)) {
      auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
      const bool in_bounds = address && address->isInBounds();
      instruction.dropPoisonGeneratingFlags();
      if (in_bounds) address->setIsInBounds(true);
    }
    instruction.dropUnknownNonDebugMetadata({llvm::LLVMContext::MD_loop});
    instruction.setName("");
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) SimplifyAttributes(*call);
  }
}

}  // namespace

std::string WritePortable(std::unique_ptr<llvm::Module> module, IrFormat format) {
  std::string out;
  llvm::raw_string_ostream stream(out);
  if (llvm::verifyModule(*module, &stream)) Fail("the library is not valid IR: ", out);

  std::vector<llvm::Constant*> globals;
  for (llvm::GlobalVariable& global : module->globals()) {
    if (global.hasInitializer() && !global.isConstant() && global.getName() != "tenon_checks") {
      Fail("the library may keep no state, but has ", global.getName().str());
    }
    globals.push_back(&global);
  }
  // The record for a constant address changed in LLVM 19.
  llvm::convertUsersOfConstantsToInstructions(globals);
  for (llvm::Function& function : *module) SimplifyBody(function);
  for (llvm::Function& function : llvm::make_early_inc_range(*module)) {
    if (!function.isDeclaration()) continue;
    if (function.use_empty()) {
      function.eraseFromParent();
    } else if (IsPortableIntrinsic(function.getName()) || function.getName() == "vprintf" ||
               function.getName() == "__nvvm_reflect") {
      function.setAttributes({});  // each reader supplies its own
    } else {
      Fail("the library calls ", function.getName().str(), ", which older LLVMs may lack");
    }
  }

  if (format == IrFormat::kText) {
    module->print(stream, nullptr);
  } else {
    llvm::WriteBitcodeToFile(*module, stream);
  }
  return out;
}

}  // namespace tenon
