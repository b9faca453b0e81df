#include "codegen/link/read.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/SourceMgr.h>

#include "codegen/library/library.h"
#include "codegen/link/diagnostics.h"
#include "codegen/link/kernels.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

std::string BackEndLayout(bool short_pointers) {
  return llvm::Triple(std::string(kTriple)).computeDataLayout(short_pointers ? "shortptr" : "");
}

// Alignments that the input leaves out are filled in while it is read.
std::optional<std::string> DefaultLayout(llvm::StringRef /*triple*/, llvm::StringRef layout) {
  return layout.empty() ? std::optional(BackEndLayout(false)) : std::nullopt;
}

void Check(llvm::Error error, const LinkInput& input) {
  if (!error) return;
  const std::string reason = llvm::toString(std::move(error));
  // What a newer LLVM has added is an unknown record, attribute or type to this one.
  const std::string producer =
      llvm::expectedToOptional(llvm::getBitcodeProducerString({input.contents, ""})).value_or("");
  llvm::StringRef version = producer;
  if (unsigned major = 0; version.consume_front("LLVM") && !version.consumeInteger(10, major) &&
                          major > LLVM_VERSION_MAJOR) {
    Fail(input.name, " is bitcode from LLVM ", major, ", which this linker's LLVM ",
         LLVM_VERSION_MAJOR, " cannot read: ", reason,
         ". Link the file that `tenon path` names with the frontend's own linker");
  }
  Fail(input.name, " is truncated or damaged bitcode: ", reason);
}

// Leaves the functions' bodies unread.
std::unique_ptr<llvm::Module> OpenBitcode(const LinkInput& input, llvm::LLVMContext& context) {
  auto module = llvm::getLazyBitcodeModule(
      {input.contents, input.name}, context, /*ShouldLazyLoadMetadata=*/false,
      /*IsImporting=*/false, llvm::ParserCallbacks(DefaultLayout));
  Check(module.takeError(), input);
  Check((*module)->materializeMetadata(), input);
  llvm::UpgradeNVVMAnnotations(**module);  // older LLVMs mark their kernels there
  return std::move(*module);
}

std::string DecodeText(const LinkInput& input) {
  llvm::StringRef bytes = input.contents;
  std::string text;
  const llvm::ArrayRef<char> array(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(array)) {
    bytes.consume_front("\xEF\xBB\xBF");
    text = bytes;
  } else if (bytes.size() % 2 != 0 || !llvm::convertUTF16ToUTF8String(array, text)) {
    Fail(input.name, " is truncated or damaged UTF-16 text");
  }
  if (llvm::StringRef(text).trim().empty()) Fail(input.name, " is empty");
  if (text.find('\0') != std::string::npos) {
    Fail(input.name, " is neither LLVM bitcode nor LLVM text",
         bytes.starts_with("\177ELF") ? ", but an object file or a cubin" : "");
  }
  return text;
}

std::unique_ptr<llvm::Module> ReadText(const LinkInput& input, llvm::LLVMContext& context) {
  const std::string text = DecodeText(input);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, input.name), {});
  sources.setDiagHandler([](const llvm::SMDiagnostic&, void*) {});  // "ptr* is invalid" and such
  auto module = std::make_unique<llvm::Module>(input.name, context);
  llvm::SMDiagnostic error;
  if (llvm::LLParser(text, sources, error, module.get(), nullptr, context)
          .Run(/*UpgradeDebugInfo=*/false, DefaultLayout)) {
    if (text.find("\n.target sm_") != std::string::npos) Fail(input.name, " is PTX, not LLVM IR");
    Fail(input.name, ":", error.getLineNo(), ":", error.getColumnNo() + 1,
         ": not valid LLVM IR: ", error.getMessage().str());
  }
  return module;
}

void Verify(llvm::Module& module, const std::string& name) {
  std::string report;
  llvm::raw_string_ostream stream(report);
  bool broken_debug_info = false;
  if (llvm::verifyModule(module, &stream, &broken_debug_info)) {
    Fail(name, " is not valid LLVM IR: ", llvm::StringRef(report).take_front(500).trim().str());
  }
  if (broken_debug_info) llvm::StripDebugInfo(module);
}

void CheckTriple(const llvm::Triple& triple, const std::string& name) {
  // Code generators such as llvmlite name no machine.
  const bool unnamed = triple.str().empty() || triple.getArchName() == "unknown";
  if (!unnamed && triple.getArch() != llvm::Triple::nvptx64) {
    Fail(name, " is ", triple.isGPU() ? "" : "host ", "IR for ", triple.str(), ", not for ",
         kTriple, ": compile it for the GPU");
  }
}

// A frontend has built its own layout's offsets into the code, so they must not move.
void CheckOffsets(const llvm::Module& module, const llvm::DataLayout& ours,
                  const std::string& name) {
  const llvm::DataLayout& theirs = module.getDataLayout();
  const auto refuse = [&](const std::string& what) {
    Fail(name, " has the data layout \"", theirs.getStringRepresentation(), "\", under which ",
         what, " is not laid out as on the GPU (\"", ours.getStringRepresentation(), "\")");
  };
  if (theirs.isBigEndian() || theirs.getPointerSizeInBits() != 64) refuse("a pointer");
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!llvm::isa<llvm::GetElementPtrInst>(instruction)) continue;
      for (auto step = llvm::gep_type_begin(instruction), end = llvm::gep_type_end(instruction);
           step != end; ++step) {
        llvm::StructType* type = step.getStructTypeOrNull();
        if (type ? theirs.getStructLayout(type)->getMemberOffsets() !=
                       ours.getStructLayout(type)->getMemberOffsets()
                 : step.getSequentialElementStride(theirs) !=
                       step.getSequentialElementStride(ours)) {
          refuse(TypeName(type ? *type : *step.getIndexedType()));
        }
      }
    }
  }
}

void Finish(llvm::Module& module, const LinkInput& input) {
  Check(module.materializeAll(), input);
  CheckTriple(module.getTargetTriple(), input.name);
  module.setTargetTriple(llvm::Triple(std::string(kTriple)));
  Verify(module, input.name);
  const llvm::DataLayout layout(BackEndLayout(
      module.getDataLayout().getPointerSizeInBits(llvm::NVPTXAS::ADDRESS_SPACE_SHARED) == 32));
  if (module.getDataLayout() != layout) CheckOffsets(module, layout, input.name);
  module.setDataLayout(layout);
}

// Reads only the functions that a kernel or a variable reaches: NVSHMEM has 50 MB of others.
class NeededFunctions {
 public:
  NeededFunctions(std::span<const LinkInput> inputs, const Modules& modules,
                  const LinkOptions& options)
      : inputs_(inputs), modules_(modules), options_(options), pending_(modules.size()) {}

  // Without a kernel, every function is needed.
  void DropTheRest() {
    for (const tenon_link_kernel& kernel : options_.kernels) {
      if (kernel.name) NeedName(kernel.name);
    }
    ForEachGlobal([](const llvm::Function* function) { return function && IsKernel(*function); });
    if (seen_.empty()) return;
    ForEachGlobal([](const llvm::Function* function) { return !function; });
    while (llvm::any_of(pending_, [](const auto& values) { return !values.empty(); })) {
      for (size_t i = 0; i < modules_.size(); ++i) ReadPending(i);
    }
    for (const auto& module : modules_) {
      for (llvm::Function& function : *module) {
        if (!function.isMaterializable()) continue;
        function.deleteBody();
        function.setComdat(nullptr);
      }
    }
  }

 private:
  // Needs those that are accepted. The argument is null for any but a function.
  void ForEachGlobal(bool (*accept)(const llvm::Function*)) {
    for (size_t i = 0; i < modules_.size(); ++i) {
      for (llvm::GlobalValue& value : modules_[i]->global_values()) {
        if (accept(llvm::dyn_cast<llvm::Function>(&value))) Need(i, &value);
      }
    }
  }

  void Need(size_t module, llvm::Value* value) {
    auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(value);
    if (constant && !llvm::isa<llvm::ConstantData>(constant) && seen_.insert(constant).second) {
      pending_[module].push_back(constant);
    }
  }

  void NeedName(llvm::StringRef name) {
    for (size_t i = 0; i < modules_.size(); ++i) Need(i, modules_[i]->getNamedValue(name));
  }

  void ReadPending(size_t module) {
    if (!pending_[module].empty()) options_.on_read(&inputs_[module]);
    while (!pending_[module].empty()) {
      llvm::Constant* constant = pending_[module].pop_back_val();
      if (auto* function = llvm::dyn_cast<llvm::Function>(constant)) {
        Check(function->materialize(), inputs_[module]);
        for (llvm::Instruction& instruction : llvm::instructions(*function)) {
          for (llvm::Value* operand : instruction.operand_values()) Need(module, operand);
        }
      }
      for (llvm::Value* operand : constant->operand_values()) Need(module, operand);
      const auto* global = llvm::dyn_cast<llvm::GlobalValue>(constant);
      if (global && !global->hasLocalLinkage()) NeedName(global->getName());
    }
  }

  std::span<const LinkInput> inputs_;
  const Modules& modules_;
  const LinkOptions& options_;
  llvm::SmallPtrSet<const llvm::Constant*, 32> seen_;
  std::vector<llvm::SmallVector<llvm::Constant*>> pending_;
};

}  // namespace

bool IsBitcode(const LinkInput& input) {
  return llvm::identify_magic(input.contents) == llvm::file_magic::bitcode;
}

Modules ReadModules(std::span<const LinkInput> inputs, const LinkOptions& options,
                    llvm::LLVMContext& context) {
  Modules modules;
  for (const LinkInput& input : inputs) {
    options.on_read(&input);
    modules.push_back(IsBitcode(input) ? OpenBitcode(input, context) : ReadText(input, context));
  }
  NeededFunctions(inputs, modules, options).DropTheRest();
  for (size_t i = 0; i < inputs.size(); ++i) {
    options.on_read(&inputs[i]);
    Finish(*modules[i], inputs[i]);
  }
  return modules;
}

}  // namespace tenon
