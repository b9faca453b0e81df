#include "tests/conformance/runner/worker.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "tests/conformance/card.h"
#include "tests/conformance/runner/session.h"

namespace tenon::conform {
namespace {

constexpr size_t kNoteBytes = 512;
// Long enough for the driver to compile a large PTX module under compute-sanitizer.
constexpr std::chrono::seconds kStartTimeout{120};

using Fields = std::vector<std::string>;

void CheckSystem(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

// A peer that has died is noticed by the next Receive.
void Send(int socket, const Fields& fields) {
  const std::string text = absl::StrJoin(fields, std::string(1, '\0'));
  const size_t size = text.size();
  send(socket, &size, sizeof(size), MSG_NOSIGNAL);
  send(socket, text.data(), size, MSG_NOSIGNAL);
}

// Empty when the peer has gone.
Fields Receive(int socket) {
  ssize_t size = 0;
  if (recv(socket, &size, sizeof(size), MSG_WAITALL) != sizeof(size)) return {};
  std::string text(size, '\0');
  if (recv(socket, text.data(), size, MSG_WAITALL) != size) return {};
  return absl::StrSplit(text, '\0');
}

std::string Join(const Fields& names) { return absl::StrJoin(names, "\n"); }
Fields Split(const std::string& names) { return absl::StrSplit(names, '\n', absl::SkipEmpty()); }

Fields DefinedCases(Session& session) {
  Fields names;
  if (!session.has_frontend_modules()) return names;
  for (const Case& test : AllCases()) {
    if (session.FindKernel(test.kernel).kernel != nullptr) names.push_back(test.name);
  }
  if (!names.empty()) session.RefuseUnknownKernels();
  return names;
}

void Serve(const Options& options, int socket, std::span<char> note) {
  try {
    Session session(options);
    const tenon_device_info info = host::GetInfo(session.device());
    Send(socket, {Text(+TENON_OK), info.name, Join(DefinedCases(session)), FullestTarget(info.sm)});
    for (Fields request; !(request = Receive(socket)).empty();) {
      const Result result =
          session.Run(AllCases()[std::stoul(request[0])], std::stoull(request[1]), note);
      Send(socket, {Text(static_cast<int>(result.outcome)), result.message, Join(result.kernels),
                    Join(result.functions), Text(result.device_lost)});
    }
  } catch (const host::Error& error) {
    Send(socket, {Text(+error.status()), error.what()});
  }
}

}  // namespace

Worker::Worker(const Options& options) : timeout_(options.timeout_seconds) {
  void* note = mmap(nullptr, kNoteBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CheckSystem(note != MAP_FAILED, "mmap");
  note_.reset(static_cast<char*>(note), [](char* memory) { munmap(memory, kNoteBytes); });
  int sockets[2];
  CheckSystem(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0, "socketpair");
  std::fflush(nullptr);
  process_ = fork();
  CheckSystem(process_ >= 0, "fork");
  if (process_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(sockets[0]);
    [&]() noexcept { Serve(options, sockets[1], {note_.get(), kNoteBytes}); }();
    // Not _exit: the sanitizers report from their exit handlers.
    std::exit(0);
  }
  close(sockets[1]);
  socket_ = sockets[0];

  const Fields hello = WaitUntil(Clock::now() + kStartTimeout) ? Receive(socket_) : Fields();
  if (hello.empty()) {
    throw host::Error(TENON_ERROR_SYSTEM, "opening the device and modules ended in " + Stop());
  }
  if (const auto status = static_cast<tenon_status>(std::stoi(hello[0])); status != TENON_OK) {
    Stop();
    throw host::Error(status, hello[1]);
  }
  device_name_ = hello[1];
  defined_cases_ = Split(hello[2]);
  target_ = hello[3];
}

Worker::~Worker() {
  if (process_ == 0) return;
  // It is asked to leave, and given time to, before it is killed.
  shutdown(socket_, SHUT_WR);
  if (WaitUntil(Clock::now() + timeout_) && Receive(socket_).empty()) {
    siginfo_t ignored;
    waitid(P_PID, process_, &ignored, WEXITED | WNOWAIT);
  }
  Stop();
}

void Worker::Start(size_t index, uint64_t seed) {
  *note_ = '\0';
  started_ = Clock::now();
  Send(socket_, {Text(index), Text(seed)});
}

Result Worker::Finish() {
  Result result = {.outcome = Outcome::kFailed, .device_lost = true};
  if (!WaitUntil(deadline())) {
    Stop();
    result.message = Text("it hung: no result within ", timeout_.count(), " s");
  } else if (const Fields reply = Receive(socket_); reply.empty()) {
    result.message = "it crashed: " + Stop();
  } else {
    result = {.outcome = static_cast<Outcome>(std::stoi(reply[0])),
              .message = reply[1],
              .kernels = Split(reply[2]),
              .functions = Split(reply[3]),
              .device_lost = reply[4] == "1"};
  }
  if (result.outcome == Outcome::kFailed && *note_ != '\0') {
    result.message = Text("With ", note_.get(), ": ", result.message);
  }
  result.seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  return result;
}

int Worker::MillisecondsUntil(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return std::max<int64_t>(left.count(), 0);
}

bool Worker::WaitUntil(Clock::time_point deadline) const {
  pollfd request = {.fd = socket_, .events = POLLIN};
  return poll(&request, 1, MillisecondsUntil(deadline)) > 0;
}

std::string Worker::Stop() {
  kill(process_, SIGKILL);
  int status = 0;
  waitpid(process_, &status, 0);
  close(socket_);
  process_ = 0;
  return WIFSIGNALED(status)
             ? Text("signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")")
             : Text("exit code ", WEXITSTATUS(status));
}

}  // namespace tenon::conform
