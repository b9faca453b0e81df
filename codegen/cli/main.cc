#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/cli/command.h"
#include "codegen/support/error.h"

int main(int argc, char** argv) {
  namespace cl = llvm::cl;
  const llvm::InitLLVM llvm_lifetime(argc, argv);
  cl::HideUnrelatedOptions(llvm::ArrayRef<const cl::OptionCategory*>());
  cl::SetVersionPrinter([](llvm::raw_ostream& out) { out << "tenon " TENON_VERSION "\n"; });
  if (!cl::ParseCommandLineOptions(argc, argv, "NVIDIA device intrinsics as LLVM bitcode\n",
                                   &llvm::errs())) {
    return 2;
  }
  for (const tenon::Command* command : tenon::Command::All()) {
    if (!*command) continue;
    try {
      command->run();
      return 0;
    } catch (const tenon::Error& error) {
      llvm::errs() << "tenon " << command->getName() << ": " << error.what() << "\n";
      return 1;
    }
  }
  cl::PrintHelpMessage();
  return 2;
}
