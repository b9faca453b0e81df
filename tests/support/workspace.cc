#include "tests/support/workspace.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace tenon::testing {

std::filesystem::path SourceDir() { return TENON_SOURCE_DIR; }
std::filesystem::path BuildDir() { return TENON_BUILD_DIR; }
std::filesystem::path CudaDir() { return TENON_CUDA_DIR; }

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category(), path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

Workspace::Workspace() {
  std::string pattern = std::filesystem::temp_directory_path() / "tenon-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::system_error(errno, std::generic_category(), pattern);
  root_ = pattern;
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

void Workspace::Write(std::string_view name, std::string_view contents) const {
  std::filesystem::create_directories(Path(name).parent_path());
  std::ofstream(Path(name), std::ios::binary) << contents;
}

RunResult Workspace::Run(std::vector<std::string> arguments, std::string_view input) const {
  const Workspace streams;
  streams.Write("in", input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, streams.Path("in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, streams.Path("out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, streams.Path("err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  arguments.insert(arguments.begin(), {"env", "-C", root_});  // glibc 2.28 has no such action
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), streams.Read("out"),
          streams.Read("err")};
}

RunResult Workspace::Tenon(std::vector<std::string> arguments, std::string_view input) const {
  arguments.insert(arguments.begin(), BuildDir() / "bin/tenon");
  return Run(std::move(arguments), input);
}

}  // namespace tenon::testing
