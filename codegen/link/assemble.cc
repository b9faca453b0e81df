#include "codegen/link/assemble.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "codegen/link/toolkit.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

constexpr size_t kMaxLogBytes = 2000;

// LLVM's TempFile would install signal handlers in a program that calls the library.
class ScratchFile {
 public:
  explicit ScratchFile(llvm::StringRef extension) {
    if (const auto error = llvm::sys::fs::createTemporaryFile("tenon", extension, path_)) {
      Fail("cannot create a temporary file for ptxas: ", error.message());
    }
    remover_.setFile(path_);
  }

  llvm::StringRef path() const { return path_; }

  void Write(const std::string& contents) const {
    if (!(std::ofstream(path().str()) << contents << std::flush)) {
      Fail("cannot write ", path().str(), " for ptxas: ", std::strerror(errno));
    }
  }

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

std::string Assemble(const std::string& ptx, const std::string& target, const LinkOptions& options,
                     Warnings& warnings) {
  const std::string ptxas = ToolkitFile(options.cuda_path, "bin/ptxas", "a cubin");
  const ScratchFile source("ptx"), cubin("cubin"), log("log");
  source.Write(ptx);
  std::vector<llvm::StringRef> command = {ptxas,         "-arch", target,      "--warn-on-spills",
                                          source.path(), "-o",    cubin.path()};
  if (options.line_info) {
    command.emplace_back("-lineinfo");
  } else if (ptx.find("\t.loc\t") != std::string::npos) {
    command.emplace_back("-suppress-debug-info");  // lines make a cubin five times as large
  }
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(ptxas, command, std::nullopt,
                                               {"", log.path(), log.path()}, 0, 0, &failure);
  if (status == -1) Fail("cannot run ", ptxas, ": ", failure);
  if (status < 0) {
    Fail(ptxas, " crashed: ", failure,
         ptx.find("wgmma") == std::string::npos
             ? ""
             : ". Version 13.0 does so when most of a wgmma accumulator is never used");
  }
  const std::string messages = log.Read();
  if (status > 0) {
    Fail("ptxas refused the code. Link to .ptx to see the lines that it names\n",
         llvm::StringRef(messages).take_front(kMaxLogBytes).trim().str());
  }
  for (const llvm::StringRef line : llvm::split(messages, '\n')) {
    if (line.contains("warning") || line.contains("(C75")) {
      warnings.push_back("ptxas: " + line.split(": ").second.trim().str());
    }
  }
  return cubin.Read();
}

}  // namespace tenon
