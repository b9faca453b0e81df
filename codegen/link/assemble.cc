#include "codegen/link/assemble.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>

#include <cstring>

#include "codegen/link/process.h"
#include "codegen/link/toolkit.h"
#include "codegen/support/error.h"

namespace tenon {
namespace {

constexpr size_t kMaxLogBytes = 2000;

// ptxas does not check its writes. The two tables of headers come last in its file.
bool IsWholeCubin(const std::string& cubin) {
  llvm::ELF::Elf64_Ehdr header;
  if (cubin.size() < sizeof(header)) return false;
  std::memcpy(&header, cubin.data(), sizeof(header));
  return header.checkMagic() &&
         header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize <= cubin.size() &&
         header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize <= cubin.size();
}

}  // namespace

std::string Assemble(const std::string& ptx, const std::string& target, const LinkOptions& options,
                     Warnings& warnings) {
  const std::string ptxas = ToolkitFile(options.cuda_path, "bin/ptxas", "a cubin");
  std::vector<std::string> command = {ptxas,      "-arch", target,     "--warn-on-spills",
                                      kInputPath, "-o",    kOutputPath};
  if (options.line_info) {
    command.emplace_back("-lineinfo");
  } else if (ptx.find("\t.loc\t") != std::string::npos) {
    command.emplace_back("-suppress-debug-info");  // lines make a cubin five times as large
  }
  Finished run = RunProgram(command, ptx);
  if (run.signal != 0) {
    Fail(ptxas, " crashed: ", strsignal(run.signal),
         ptx.find("wgmma") == std::string::npos
             ? ""
             : ". Version 13.0 does so when most of a wgmma accumulator is never used");
  }
  if (run.exit_code != 0 || (run.output.empty() && !run.messages.empty())) {
    Fail("ptxas refused the code. Link to .ptx to see the lines that it names\n",
         llvm::StringRef(run.messages).take_front(kMaxLogBytes).trim().str());
  }
  if (!IsWholeCubin(run.output)) {
    Fail("ptxas stopped after ", run.output.size(),
         " bytes of the cubin. It crashed, or met a limit on memory or file size");
  }
  for (const llvm::StringRef line : llvm::split(run.messages, '\n')) {
    if (line.contains("warning") || line.contains("(C75")) {
      warnings.push_back("ptxas: " + line.split(": ").second.trim().str());
    }
  }
  return std::move(run.output);
}

}  // namespace tenon
