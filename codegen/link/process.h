// Runs a program from inside any caller: it leaves no file and no process behind however the caller
// ends, and it works whatever the caller does with SIGCHLD.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tenon {

// Their paths in the program.
inline constexpr char kInputPath[] = "/proc/self/fd/0";
inline constexpr char kOutputPath[] = "/proc/self/fd/1";

struct Finished {
  // Both are 0 if the caller ignores SIGCHLD or reaps every child, so check the output too.
  int exit_code = 0;
  int signal = 0;
  std::string output;
  std::string messages;
};

// The standard streams are files in memory. Throws if the program cannot start.
Finished RunProgram(std::span<const std::string> command, std::string_view input);

}  // namespace tenon
