#include <llvm/Config/llvm-config.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/cli/crash_guard.h"
#include "codegen/link/worker.h"
#include "codegen/support/error.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;

// llvm::cl's own help would list the options of every LLVM pass.
std::string Table(const std::map<std::string, std::string>& rows) {
  constexpr size_t kWidth = 20;
  std::string table;
  for (const auto& [name, meaning] : rows) {
    const std::string gap = name.size() < kWidth - 1 ? std::string(kWidth - name.size(), ' ')
                                                     : "\n" + std::string(kWidth + 2, ' ');
    table += Cat("  ", name, gap, meaning, "\n");
  }
  return table;
}

std::string ProgramHelp() {
  std::map<std::string, std::string> commands;
  for (const Command* command : Command::All()) {
    commands[command->getName().str()] = command->getDescription();
  }
  return Cat("NVIDIA device intrinsics as LLVM bitcode.\n\nUsage: tenon COMMAND [OPTION...]\n\n",
             Table(commands), R"(
Examples:
  tenon link kernel.bc --arch sm_90a -o kernel.cubin
  tenon link --help
  tenon --version

Exit codes: 0 success, 1 bad input or a failed write, 2 a wrong command line.
)");
}

std::string CommandHelp(const Command& command) {
  std::string usage = "Usage: tenon " + command.getName().str();
  for (const cl::Option* positional : command.PositionalOpts) {
    usage += " " + positional->HelpStr.str();
  }
  std::map<std::string, const cl::Option*> options;
  for (const auto& [name, option] : command.OptionsMap) {
    if (option->Subs.contains(const_cast<Command*>(&command))) options[name.str()] = option;
  }
  std::map<std::string, std::string> rows;
  for (const auto& [name, option] : options) {
    const std::string form = Cat(name.size() == 1 ? "-" : "--", name,
                                 option->ValueStr.empty() ? "" : " ", option->ValueStr.str());
    rows[form] = option->HelpStr;
    if (option->getNumOccurrencesFlag() == cl::Required) usage += " " + form;
  }
  return Cat(command.getDescription().str(), ".\n\n", usage, " [OPTION...]\n\n", Table(rows),
             "\nExamples:\n", command.examples);
}

const Command* FindCommand(llvm::StringRef name) {
  const auto found = std::ranges::find(Command::All(), name, &Command::getName);
  return found == Command::All().end() ? nullptr : *found;
}

void ServeLibrary() {
  const auto request = llvm::MemoryBuffer::getSTDIN();
  if (!request) Fail("cannot read standard input: ", request.getError().message());
  WriteOutput("-", ServeLink((*request)->getBuffer(), GuardAgainstCrash));
}

void Run(std::span<const char*> arguments) {
  const auto has = [&](llvm::StringRef flag) { return llvm::is_contained(arguments, flag); };
  if (arguments.size() < 2) throw UsageError("no command was given\n\n" + ProgramHelp());
  if (llvm::StringRef(arguments[1]) == kWorkerCommand) return ServeLibrary();
  const Command* command = FindCommand(arguments[1]);
  if (has("--help") || has("-h")) {
    return WriteOutput("-", command ? CommandHelp(*command) : ProgramHelp());
  }
  if (has("--version")) {
    return WriteOutput(
        "-", Cat("tenon " TENON_VERSION " (ABI ", LoadCatalog(BuiltinSources(), {}).abi_version,
                 ", LLVM " LLVM_VERSION_STRING ")\n"));
  }
  if (!command) throw UsageError(Cat("there is no command ", arguments[1], "\n\n", ProgramHelp()));
  if (!cl::ParseCommandLineOptions(arguments.size(), arguments.data(), "", &llvm::errs())) {
    throw UsageError(Cat("see `tenon ", arguments[1], " --help`"));
  }
  command->run();
}

}  // namespace
}  // namespace tenon

extern "C" int tenon_program_main(int argc, const char** argv) {
  // A file size limit then fails the write, as a full disk does.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  try {
    tenon::Run({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    llvm::errs() << "tenon: error: " << llvm::StringRef(error.what()).rtrim() << "\n";
    if (const auto* exit = dynamic_cast<const tenon::ExitError*>(&error)) return exit->code();
    return dynamic_cast<const tenon::UsageError*>(&error) ? 2 : 1;
  }
}
