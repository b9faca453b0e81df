#include "codegen/link/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "codegen/support/error.h"

namespace tenon {
namespace {

// Unlike a pipe, it needs no end of file, which a fork in another thread could hold back.
class MemoryFile {
 public:
  MemoryFile() {
    // Above the standard streams, which the caller may have closed.
    const int first = memfd_create("tenon", MFD_CLOEXEC);
    descriptor_ = first < 0 ? first : fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int error = errno;
    if (first >= 0) close(first);
    if (descriptor_ < 0) Fail("cannot create a file in memory: ", std::strerror(error));
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void Write(std::string_view contents) const {
    for (size_t done = 0; done < contents.size();) {
      const ssize_t bytes = pwrite(descriptor_, &contents[done], contents.size() - done, done);
      if (bytes < 0) Fail("cannot write a file in memory: ", std::strerror(errno));
      done += bytes;
    }
  }

  std::string Read() const {
    std::string contents(lseek(descriptor_, 0, SEEK_END), '\0');
    for (size_t done = 0; done < contents.size();) {
      const ssize_t bytes = pread(descriptor_, &contents[done], contents.size() - done, done);
      if (bytes <= 0) Fail("cannot read a file in memory: ", std::strerror(errno));
      done += bytes;
    }
    return contents;
  }

 private:
  int descriptor_;
};

struct Start {
  char** arguments;
  const MemoryFile* streams;
  pid_t parent;
  sigset_t blocked;
  int error;
};

// Shares the caller's memory until exec, so none of the caller's signal handlers may run.
int Exec(void* data) {
  Start& start = *static_cast<Start*>(data);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) signal(number, SIG_DFL);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != start.parent) return 1;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(start.streams[stream].descriptor(), stream);
  }
  sigprocmask(SIG_SETMASK, &start.blocked, nullptr);
  execv(start.arguments[0], start.arguments);
  start.error = errno;
  return 1;
}

}  // namespace

Finished RunProgram(std::span<const std::string> command, std::string_view input) {
  const MemoryFile streams[3];
  streams[STDIN_FILENO].Write(input);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  std::vector<std::max_align_t> stack(2048);

  // posix_spawn cannot make the child die with its parent.
  Start start = {.arguments = arguments.data(), .streams = streams, .parent = getpid()};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &start.blocked);
  const pid_t child =
      clone(Exec, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  if (child < 0) start.error = errno;
  pthread_sigmask(SIG_SETMASK, &start.blocked, nullptr);

  // Where the child is reaped for us, this fails, but only once the child has ended.
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (start.error != 0) Fail("cannot run ", command.front(), ": ", std::strerror(start.error));
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .output = streams[STDOUT_FILENO].Read(),
          .messages = streams[STDERR_FILENO].Read()};
}

}  // namespace tenon
