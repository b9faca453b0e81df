#include "codegen/link/backend.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/StackProtector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "codegen/link/atomics.h"
#include "codegen/link/legalize.h"
#include "codegen/link/lines.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

// CUDA 12.1's: the first with kernel parameters above 4 KB, and with all that plain IR needs.
constexpr int kBasePtxVersion = 81;
constexpr int kWideAtomicsPtxVersion = 84;
constexpr int kNewestPtxVersion = 90;

const llvm::Target& Nvptx(const llvm::Triple& triple) {
  static const llvm::Target* const target = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return *target;
}

// Nothing tells which version an instruction of the frontend's own choosing needs.
bool ChoosesInstruction(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (!call) return false;
  const llvm::StringRef name = call->getCalledOperand()->getName();
  return call->isInlineAsm() ||
         (name.starts_with("llvm.nvvm.") && !name.starts_with("llvm.nvvm.read.ptx.sreg.") &&
          !name.starts_with("llvm.nvvm.barrier."));
}

class Rewrite : public llvm::FunctionPass {
 public:
  explicit Rewrite(std::function<void(llvm::Function&)> rewrite)
      : FunctionPass(id_), rewrite_(std::move(rewrite)) {}

  // The selector needs this one, and the manager cannot schedule it a second time.
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addPreserved<llvm::StackProtector>();
  }

  bool runOnFunction(llvm::Function& function) override {
    rewrite_(function);
    return true;
  }

 private:
  static inline char id_;
  std::function<void(llvm::Function&)> rewrite_;
};

// The back end's passes, with Tenon's among them.
class Pipeline : public llvm::legacy::PassManager {
 public:
  Pipeline(llvm::Module& module, const Target& target) : module_(module), target_(target) {}

  void add(llvm::Pass* pass) override {
    // By now each pointer's address space is known.
    const bool expands_atomics = pass->getPassID() == &llvm::AtomicExpandID;
    if (expands_atomics) {
      const bool maps = MapsPeerMemory(module_);
      add(new Rewrite([this, maps](auto& f) { SimplifyAtomics(f, target_, maps); }));
    }
    if (pass->getPassName().starts_with("Lower aggregate copies")) {
      add(new Rewrite([this](auto& f) { Legalize(f, target_); }));
    }
    if (auto* printer = dynamic_cast<llvm::AsmPrinter*>(pass)) PrintLines(module_, *printer);
    PassManager::add(pass);
    if (expands_atomics) add(new Rewrite(PrintAtomics));
  }

 private:
  llvm::Module& module_;
  const Target& target_;
};

bool IsWideAtomic(const llvm::Instruction& instruction) {
  const auto is_wide = [](const llvm::Value* value) {
    return value->getType()->getPrimitiveSizeInBits() == 128;
  };
  return instruction.isAtomic() &&
         (is_wide(&instruction) || llvm::any_of(instruction.operand_values(), is_wide));
}

}  // namespace

Backend::Backend(const llvm::Module& module, const Target& target, int ptx_version)
    : target_(target) {
  const llvm::Triple& triple = module.getTargetTriple();
  const llvm::Target& nvptx = Nvptx(triple);
  const std::string feature = "ptx" + std::to_string(ptx_version);
  const std::unique_ptr<llvm::MCSubtargetInfo> known(nvptx.createMCSubtargetInfo(triple, "", ""));
  if (llvm::none_of(known->getAllProcessorFeatures(),
                    [&](const auto& entry) { return entry.Key == feature; })) {
    Fail("PTX version ", PtxVersionName(ptx_version), " is unknown. The newest is ",
         PtxVersionName(kNewestPtxVersion));
  }
  // The width of shared pointers is a global option, which only this constructor reads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static auto& short_pointers =
      *static_cast<llvm::cl::opt<bool>*>(llvm::cl::getRegisteredOptions()["nvptx-short-ptr"]);
  short_pointers =
      module.getDataLayout().getPointerSizeInBits(llvm::NVPTXAS::ADDRESS_SPACE_SHARED) == 32;
  machine_.reset(nvptx.createTargetMachine(triple, target.name, "+" + feature,
                                           llvm::TargetOptions(), std::nullopt, std::nullopt,
                                           llvm::CodeGenOptLevel::Aggressive));
}

Backend::~Backend() = default;

std::string Backend::Write(llvm::Module& module, tenon_link_format format) const {
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (format == TENON_LINK_PTX || format == TENON_LINK_CUBIN) {
    Pipeline passes(module, target_);
    passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
    machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
    return output.str().str();
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", machine_->getTargetCPU());
    function.addFnAttr("target-features", machine_->getTargetFeatureString());
  }
  module.setModuleIdentifier("");
  if (format == TENON_LINK_BITCODE) {
    llvm::WriteBitcodeToFile(module, stream);
  } else {
    module.print(stream, nullptr);
  }
  return output.str().str();
}

int DefaultPtxVersion(const llvm::Module& module) {
  const auto has = [&](bool (*accept)(const llvm::Instruction&)) {
    return llvm::any_of(module, [&](const llvm::Function& function) {
      return llvm::any_of(llvm::instructions(function), accept);
    });
  };
  if (has(ChoosesInstruction) || !module.getModuleInlineAsm().empty()) return kNewestPtxVersion;
  return has(IsWideAtomic) ? kWideAtomicsPtxVersion : kBasePtxVersion;
}

}  // namespace tenon
