#include "codegen/link/read.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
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

template <typename T>
T Unwrap(llvm::Expected<T> value, const LinkInput& input) {
  if (!value) {
    Fail(input.name, " is truncated or damaged bitcode: ", llvm::toString(value.takeError()));
  }
  return std::move(*value);
}

std::unique_ptr<llvm::Module> ReadBitcode(const LinkInput& input, llvm::LLVMContext& context) {
  const llvm::MemoryBufferRef buffer(input.contents, input.name);
  // An older reader may take newer bitcode without a word, and misread it.
  const std::string producer = Unwrap(llvm::getBitcodeProducerString(buffer), input);
  llvm::StringRef version = producer;
  if (unsigned major = 0; version.consume_front("LLVM") && !version.consumeInteger(10, major) &&
                          major > LLVM_VERSION_MAJOR) {
    Fail(input.name, " is bitcode from LLVM ", major, ", which is newer than this linker's LLVM ",
         LLVM_VERSION_MAJOR, ". Give it as .ll text, or link the file that `tenon path` names ",
         "with the frontend's own linker");
  }
  return Unwrap(llvm::parseBitcodeFile(buffer, context, llvm::ParserCallbacks(DefaultLayout)),
                input);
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

}  // namespace

std::unique_ptr<llvm::Module> ReadModule(const LinkInput& input, llvm::LLVMContext& context) {
  const bool is_bitcode = llvm::identify_magic(input.contents) == llvm::file_magic::bitcode;
  auto module = is_bitcode ? ReadBitcode(input, context) : ReadText(input, context);
  CheckTriple(module->getTargetTriple(), input.name);
  module->setTargetTriple(llvm::Triple(std::string(kTriple)));
  Verify(*module, input.name);
  const llvm::DataLayout layout(BackEndLayout(
      module->getDataLayout().getPointerSizeInBits(llvm::NVPTXAS::ADDRESS_SPACE_SHARED) == 32));
  if (module->getDataLayout() != layout) CheckOffsets(*module, layout, input.name);
  module->setDataLayout(layout);
  return module;
}

}  // namespace tenon
