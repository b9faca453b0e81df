#include "codegen/link/assemble.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <nvJitLink.h>

#include "codegen/link/toolkit.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"

namespace tenon {
namespace {

constexpr size_t kMaxLogBytes = 2000;

void AddWarnings(llvm::StringRef log, Warnings& warnings) {
  for (const llvm::StringRef line : llvm::split(log, '\n')) {
    if (line.contains("warning") || line.contains("(C75")) {
      warnings.push_back("ptxas: " + line.split(": ").second.trim().str());
    }
  }
}

[[noreturn]] void Refused(llvm::StringRef log) {
  Fail("ptxas refused the code. Link to .ptx to see the lines that it names\n",
       log.take_front(kMaxLogBytes).trim().str());
}

class ScratchFile {
 public:
  explicit ScratchFile(llvm::StringRef extension) {
    if (const auto error = llvm::sys::fs::createTemporaryFile("tenon", extension, path_)) {
      Fail("cannot create a temporary file for ptxas: ", error.message());
    }
    remover_.setFile(path_);
  }

  llvm::StringRef path() const { return path_; }

  std::string Read() const {
    const auto file = llvm::MemoryBuffer::getFile(path_);
    if (!file) Fail("cannot read what ptxas wrote: ", file.getError().message());
    return (*file)->getBuffer().str();
  }

 private:
  llvm::SmallString<128> path_;
  llvm::FileRemover remover_;
};

}  // namespace

std::string AssembleWithPtxas(const std::string& ptx, const std::string& target,
                              const std::string& cuda_path, Warnings& warnings) {
  const std::string ptxas = ToolkitFile(cuda_path, "bin/ptxas", "a cubin");
  const ScratchFile source("ptx"), cubin("cubin"), log("log");
  WriteOutput(source.path().str(), ptx);
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(
      ptxas, {ptxas, "-arch", target, "--warn-on-spills", source.path(), "-o", cubin.path()},
      std::nullopt, {"", log.path(), log.path()}, 0, 0, &failure);
  if (status < 0) Fail(ptxas, " failed: ", failure);
  if (status > 0) Refused(log.Read());
  AddWarnings(log.Read(), warnings);
  return cubin.Read();
}

std::string AssembleInProcess(const std::string& ptx, const std::string& target,
                              const std::string& cuda_path, Warnings& warnings) {
  const NvidiaLibrary library(cuda_path, "libnvJitLink.so.13", "a cubin");
  const std::string arch = "-arch=" + target;
  const char* options[] = {arch.c_str(), "-no-cache", "-Xptxas=--warn-on-spills"};
  nvJitLinkHandle handle = nullptr;
  if (TENON_SYMBOL(library, nvJitLinkCreate)(&handle, std::size(options), options) != 0) {
    Fail("nvJitLink does not support ", target);
  }
  const std::unique_ptr<nvJitLinkHandle, decltype(&nvJitLinkDestroy)> owner(
      &handle, TENON_SYMBOL(library, nvJitLinkDestroy));
  const auto fetch = [&](auto get_size, auto get) {
    size_t size = 0;
    get_size(handle, &size);
    std::string bytes(size, '\0');
    get(handle, bytes.data());
    return bytes;
  };
  const bool failed = TENON_SYMBOL(library, nvJitLinkAddData)(
                          handle, NVJITLINK_INPUT_PTX, ptx.c_str(), ptx.size() + 1, "ptx") != 0 ||
                      TENON_SYMBOL(library, nvJitLinkComplete)(handle) != 0;
  const std::string errors = fetch(TENON_SYMBOL(library, nvJitLinkGetErrorLogSize),
                                   TENON_SYMBOL(library, nvJitLinkGetErrorLog));
  const std::string notes = fetch(TENON_SYMBOL(library, nvJitLinkGetInfoLogSize),
                                  TENON_SYMBOL(library, nvJitLinkGetInfoLog));
  if (failed) Refused(errors.c_str());
  AddWarnings(errors.c_str(), warnings);
  AddWarnings(notes.c_str(), warnings);
  return fetch(TENON_SYMBOL(library, nvJitLinkGetLinkedCubinSize),
               TENON_SYMBOL(library, nvJitLinkGetLinkedCubin));
}

}  // namespace tenon
