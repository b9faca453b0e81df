// Scratch folders and child processes for tests.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::testing {

std::filesystem::path SourceDir();
std::filesystem::path BuildDir();
std::filesystem::path CudaDir();
std::string ReadFile(const std::filesystem::path& path);

struct RunResult {
  int exit_code;  // 128 plus the signal when a signal ended the program
  std::string out;
  std::string err;
};

// A temporary folder, removed with its contents on destruction.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::filesystem::path Path(std::string_view name) const { return root_ / name; }
  void Write(std::string_view name, std::string_view contents) const;
  std::string Read(std::string_view name) const { return ReadFile(Path(name)); }

  // Runs a program in this folder, with no shell.
  RunResult Run(std::vector<std::string> arguments, std::string_view input = "") const;
  // Runs the built `tenon`.
  RunResult Tenon(std::vector<std::string> arguments, std::string_view input = "") const;

 private:
  std::filesystem::path root_;
};

}  // namespace tenon::testing
