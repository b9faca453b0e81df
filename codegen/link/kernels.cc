#include "codegen/link/kernels.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "codegen/link/diagnostics.h"
#include "codegen/link/globals.h"
#include "codegen/support/error.h"
#include "tenon/types.h"

namespace tenon {
namespace {

constexpr uint32_t kMaxThreads = 1024;
constexpr uint32_t kMaxClusterBlocks = 16;

llvm::Function& MakeKernel(llvm::Module& module, const char* name) {
  llvm::Function* function = module.getFunction(name);
  if (!function || function->isDeclaration()) {
    std::vector<llvm::StringRef> kernels;
    for (const llvm::Function& other : module) {
      if (IsKernel(other)) kernels.push_back(other.getName());
    }
    Fail("the input defines no function named ", name, kernels.empty() ? "" : ". Its kernels are ",
         llvm::join(kernels, ", "));
  }
  if (!function->getReturnType()->isVoidTy()) Fail(name, " returns a value, so it is no kernel");
  if (llvm::any_of(function->users(), llvm::IsaPred<llvm::CallBase>)) {
    Fail(name, " is called by other code, so it is no kernel");
  }
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  return *function;
}

void PassTensorMapByValue(llvm::Function& kernel, unsigned index) {
  const std::string name = SourceName(kernel);
  if (index >= kernel.arg_size()) {
    Fail(name, " has ", kernel.arg_size(), " parameters, counted from 0, so parameter ", index,
         " cannot be a tensor map");
  }
  llvm::LLVMContext& context = kernel.getContext();
  const llvm::Argument& argument = *kernel.getArg(index);
  const uint64_t bytes = argument.getPassPointeeByValueCopySize(kernel.getDataLayout());
  if (argument.getType() != llvm::PointerType::getUnqual(context) ||
      (bytes != 0 && bytes != sizeof(tenon_tensor_map))) {
    Fail("parameter ", index, " of ", name, " is ",
         TypeName(bytes ? *argument.getPointeeInMemoryValueType() : *argument.getType()),
         ", but only a generic pointer can become a tensor map");
  }
  llvm::AttrBuilder attributes(context);
  attributes
      .addByValAttr(llvm::ArrayType::get(llvm::Type::getInt8Ty(context), sizeof(tenon_tensor_map)))
      .addAlignmentAttr(alignof(tenon_tensor_map))
      .addAttribute("nvvm.grid_constant");
  kernel.setAttributes(kernel.getAttributes()
                           .removeParamAttributes(context, index)
                           .addParamAttributes(context, index, attributes));
}

void SetClusterDims(llvm::Function& kernel, std::span<const uint32_t, 3> dims) {
  std::vector<std::string> sizes;
  uint64_t blocks = 1;
  for (const uint32_t dim : dims) {
    sizes.push_back(std::to_string(std::max(dim, 1U)));
    blocks *= std::clamp(dim, 1U, kMaxClusterBlocks + 1);
  }
  if (blocks > kMaxClusterBlocks) {
    Fail("a cluster of ", llvm::join(sizes, "x"), " has more than ", kMaxClusterBlocks, " blocks");
  }
  kernel.addFnAttr("nvvm.cluster_dim", llvm::join(sizes, ","));
}

void Apply(const tenon_link_kernel& setting, llvm::Function& kernel) {
  if (setting.max_threads > kMaxThreads) {
    Fail("launch bounds of ", setting.max_threads, " threads are above a block's ", kMaxThreads);
  }
  if (setting.max_threads) kernel.addFnAttr("nvvm.maxntid", std::to_string(setting.max_threads));
  if (setting.min_blocks) kernel.addFnAttr("nvvm.minctasm", std::to_string(setting.min_blocks));
  if (llvm::any_of(setting.cluster_dims, std::identity())) {
    SetClusterDims(kernel, setting.cluster_dims);
  }
  for (uint64_t left = setting.tensor_maps; left != 0; left &= left - 1) {
    PassTensorMapByValue(kernel, std::countr_zero(left));
  }
}

}  // namespace

bool IsKernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel && !function.isDeclaration();
}

void ConfigureKernels(llvm::Module& module, std::span<const tenon_link_kernel> settings,
                      const Target& target) {
  for (const tenon_link_kernel& setting : settings) {
    if (setting.name) MakeKernel(module, setting.name);
  }
  // What is said of one kernel overrides what is said of all.
  for (const tenon_link_kernel& setting : settings) {
    if (setting.name) continue;
    for (llvm::Function& kernel : llvm::make_filter_range(module, IsKernel)) Apply(setting, kernel);
  }
  for (const tenon_link_kernel& setting : settings) {
    if (setting.name) Apply(setting, *module.getFunction(setting.name));
  }
  for (const llvm::Function& kernel : llvm::make_filter_range(module, IsKernel)) {
    if (!IsPtxName(kernel.getName())) {
      Fail("the kernel name \"", kernel.getName().str(),
           "\" is not valid in PTX, which allows letters, digits, _ and $, and reserves a few "
           "words");
    }
    // The back end would drop them without a word.
    if (target.sm < 90 && kernel.hasFnAttribute("nvvm.cluster_dim")) {
      Fail(SourceName(kernel), " has cluster dimensions, but ", target.name, " has no clusters");
    }
  }
}

bool ExportOnlyKernels(llvm::Module& module) {
  if (llvm::none_of(module, IsKernel)) return false;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setLinkage(IsKernel(function) ? llvm::GlobalValue::ExternalLinkage
                                           : llvm::GlobalValue::InternalLinkage);
  }
  // The host may look a variable up by name, if PTX can spell it.
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.isDeclaration() && !variable.hasAppendingLinkage() &&
        !IsPtxName(variable.getName())) {
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  return true;
}

}  // namespace tenon
