// A subcommand of `tenon`. Each file in this folder defines one, with its llvm::cl options.
#pragma once

#include <llvm/Support/CommandLine.h>

#include <vector>

#include "codegen/support/error.h"

namespace tenon {

// A wrong command line: exit code 2, where any other error gives 1.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A command's own outcome, with an exit code above 2.
class ExitError : public Error {
 public:
  ExitError(int code, const std::string& message) : Error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

// Fails when -o, which names a folder here, is standard output or nothing.
inline std::string OutputFolder(const std::string& output) {
  if (output.empty() || output == "-") throw UsageError("-o needs the name of a folder");
  return output;
}

struct Command : llvm::cl::SubCommand {
  // `run` reports failure by throwing tenon::Error.
  Command(const char* name, const char* summary, const char* examples, void (*run)())
      : SubCommand(name, summary), examples(examples), run(run) {
    All().push_back(this);
  }

  static std::vector<Command*>& All() {
    static std::vector<Command*> commands;
    return commands;
  }

  const char* examples;
  void (*run)();
};

// What --checked does, in every command that has it.
inline constexpr const char* kCheckedHelp =
    "Use the checked build, whose traps and hangs explain themselves";

}  // namespace tenon
