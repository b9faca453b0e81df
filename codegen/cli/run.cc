// tenon run
#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <unistd.h>

#include <map>

#include "codegen/cli/command.h"
#include "codegen/cli/input.h"
#include "codegen/cli/run_host.h"
#include "codegen/cli/run_monitor.h"
#include "codegen/cli/run_npy.h"
#include "codegen/cli/run_session.h"
#include "codegen/link/linker.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

namespace cl = llvm::cl;
namespace fs = llvm::sys::fs;

constexpr int kExitOnError = 3;
constexpr int kExitOnWarning = 4;

void Run();

Command command(
    "run", "Launch a kernel in the simulator or on a GPU",
    R"(  tenon run scale.ptx --grid 8 --block 128 zeros:f32:1024,print iota:f32:1024 0.5 1024
  tenon run gemm.ptx --grid 2x2 --block 384 --cluster 2 --shared-bytes 200000 \
      a.npy,box=128x64,swizzle=128 b.npy,box=128x64,swizzle=128 empty:f32:256x256,save=c.npy state
  tenon run step.bc --block 64 --repeat 2 --programmatic zeros:u32:64 --json reports.json

An argument is one of:
  3, -1.5, f16:0.5    A number, of the parameter's type unless it names one
  FILL:TYPE:SHAPE     A buffer. FILL is zeros, iota, random, empty or a number
  FILE.npy            A buffer. Add ,type=TYPE to convert it
  same:N              The buffer of argument N, counted from 0
  state               A launch-control state
After a buffer:
  ,save=FILE.npy ,print                     Its contents afterwards
  ,box=64x32 ,swizzle=128 ,load-only ,...   Passes a tensor map of it
  ,by-value                                 Passes its bytes as a struct

Exit codes: 0 no report, 1 bad input, 2 a wrong command line, 3 an error, 4 only warnings.
)",
    Run);

// Numbers are read here, since llvm::cl would take 010 for octal.
struct Option : cl::opt<std::string> {
  Option(llvm::StringRef name, const char* value, const char* meaning, const char* initial = "")
      : opt(name, cl::value_desc(value), cl::desc(meaning), cl::init(initial), cl::sub(command)) {}
};

cl::list<std::string> positional(cl::Positional, cl::OneOrMore,
                                 cl::desc("<kernel.ptx|.ll|.bc|.cubin|-> [ARGUMENT...]"),
                                 cl::sub(command));
cl::list<std::string> dashed(cl::Sink, cl::sub(command));  // negative numbers, and mistakes
Option kernel("kernel", "name", "Which kernel, if there are several");
Option grid("grid", "XxYxZ", "Blocks. Default 1", "1");
Option pieces("pieces", "count", "In place of --grid: the grid for a work loop over so many");
Option block("block", "XxYxZ", "Threads in each block. Required");
Option cluster("cluster", "XxYxZ", "Blocks in each cluster");
Option shared_bytes("shared-bytes", "count", "Dynamic shared memory. Default 0", "0");
Option repeat("repeat", "count", "Launches in a row, on the same buffers. Default 1", "1");
cl::opt<bool> programmatic("programmatic", cl::desc("Let each launch overlap the one before"),
                           cl::sub(command));
cl::opt<bool> cooperative("cooperative", cl::desc("Make all blocks resident at once"),
                          cl::sub(command));
Option backend("backend", "sim|gpu", "Where to run. Default sim", "sim");
Option ordinal("device", "number", "Which GPU. Default 0", "0");
Option arch("arch", "target", "What to simulate. Default sm_90a, or the PTX's target if later");
Option multiprocessors("multiprocessors", "count", "How many to simulate. Default 8", "8");
Option first_seed("seed", "number", "The simulator's first seed. Default 1", "1");
Option seed_count("seeds", "count", "How many seeds to try. Default 4", "4");
Option json_path("json", "file", "Write the outcome and the reports as JSON, or - to print them");
cl::opt<bool> allow_warnings("allow-warnings", cl::desc("Exit with 0 if there are only warnings"),
                             cl::sub(command));

uint64_t Number(const Option& option, uint64_t min, uint64_t max) {
  uint64_t value = 0;
  if (llvm::StringRef(option).getAsInteger(10, value) || value < min || value > max) {
    throw UsageError(Cat("--", option.ArgStr.str(), " takes a whole number from ", min, " to ", max,
                         ", not \"", option.getValue(), "\""));
  }
  return value;
}

tenon_dim3 Dimensions(const Option& option) {
  const auto sizes = ParseSizes(option, 1, UINT32_MAX);
  if (!sizes || sizes->size() > 3) {
    throw UsageError(Cat("--", option.ArgStr.str(), " takes up to three positive numbers, as in ",
                         "128 or 16x8, not \"", option.getValue(), "\""));
  }
  uint32_t axes[3] = {1, 1, 1};
  std::ranges::copy(*sizes, axes);
  return {axes[0], axes[1], axes[2]};
}

bool IsGiven(const Option& option) { return option.getNumOccurrences() != 0; }
bool IsSimulated() { return backend == "sim"; }

// The file, then the kernel's arguments.
std::vector<std::string> Words() {
  std::map<unsigned, std::string> by_position;
  for (unsigned i = 0; i < positional.size(); ++i)
    by_position[positional.getPosition(i)] = positional[i];
  for (unsigned i = 0; i < dashed.size(); ++i) {
    if (!llvm::Regex("^-([0-9.]|inf|nan)").match(dashed[i])) {
      throw UsageError("there is no option " + dashed[i] + "; see `tenon run --help`");
    }
    by_position[dashed.getPosition(i)] = dashed[i];
  }
  return {llvm::make_second_range(by_position).begin(), llvm::make_second_range(by_position).end()};
}

tenon_launch_config Config() {
  if (!IsSimulated() && backend != "gpu") {
    throw UsageError("--backend takes sim or gpu, not \"" + backend + "\"");
  }
  if (IsSimulated() && IsGiven(ordinal)) throw UsageError("--device needs --backend gpu");
  for (const Option* option : {&arch, &multiprocessors, &first_seed, &seed_count}) {
    if (!IsSimulated() && IsGiven(*option)) {
      throw UsageError(Cat("--", option->ArgStr.str(), " is for the simulator"));
    }
  }
  if (!IsGiven(block)) throw UsageError("--block is missing: how many threads does a block have?");
  if (IsGiven(grid) && IsGiven(pieces)) throw UsageError("give --grid or --pieces, not both");
  return {.grid = Dimensions(grid),
          .block = Dimensions(block),
          .cluster = IsGiven(cluster) ? Dimensions(cluster) : tenon_dim3{},
          .shared_bytes = static_cast<uint32_t>(Number(shared_bytes, 0, UINT32_MAX)),
          .flags = (programmatic ? TENON_LAUNCH_PROGRAMMATIC : 0U) |
                   (cooperative ? TENON_LAUNCH_COOPERATIVE : 0U)};
}

// Only from sm_90 does a target have a form with all that its GPU has.
std::string FullTarget(uint32_t sm) { return Cat("sm_", sm, sm >= 90 ? "a" : ""); }

tenon_device* OpenGpu() {
  tenon_device* device = nullptr;
  Check(HOST(tenon_device_open)(static_cast<int32_t>(Number(ordinal, 0, INT32_MAX)), &device));
  return device;
}

std::string TargetFor(llvm::StringRef image) {
  if (!IsSimulated()) {
    tenon_device* device = OpenGpu();
    const llvm::scope_exit closer([&] { HOST(tenon_device_close)(device); });
    tenon_device_info info = {};
    Check(HOST(tenon_device_get_info)(device, &info));
    return FullTarget(info.sm);
  }
  if (IsGiven(arch)) return arch;
  llvm::SmallVector<llvm::StringRef> groups;
  const llvm::Regex directive("^[^/]*\\.target[ \t]+sm_([0-9]{3})", llvm::Regex::Newline);
  const bool is_later = directive.match(image.take_front(1 << 16), &groups);
  return is_later ? "sm_" + groups[1].str() + "a" : "sm_90a";
}

std::string Read(const std::string& path) {
  std::string image =
      ReadInput(path, [&](size_t bytes) { CheckInputSize(InputName(path), bytes); });
  const llvm::ArrayRef<char> bytes(image.data(), image.size());
  if (!llvm::hasUTF16ByteOrderMark(bytes)) return image;
  std::string text;
  if (image.size() % 2 != 0 || !llvm::convertUTF16ToUTF8String(bytes, text)) {
    Fail(InputName(path), " is truncated or damaged UTF-16 text");
  }
  return text;
}

// By `tenon link` itself, which guards against LLVM in ways that must not outlast the link.
std::string Linked(const std::string& path, const std::string& target) {
  llvm::SmallString<128> pattern;
  llvm::sys::path::system_temp_directory(true, pattern);
  auto output = fs::TempFile::create(pattern + "/tenon-%%%%%%.ptx");
  if (!output) Fail("cannot write to ", pattern.c_str(), ": ", llvm::toString(output.takeError()));
  const llvm::scope_exit remover([&] { llvm::consumeError(output->discard()); });
  std::vector<llvm::StringRef> words = {"tenon", "link", "--arch", target, "-o", output->TmpName};
  if (IsGiven(kernel)) words.insert(words.end(), {"--kernel", kernel});
  words.insert(words.end(), {"--", path});
  if (llvm::sys::ExecuteAndWait(ThisProgram().string(), words) != 0) Fail("cannot link ", path);
  return Read(output->TmpName);
}

// Said before a long run rather than after it.
void RequireWritable(const std::string& path, const std::string& input) {
  if (path.empty() || path == "-") return;
  if (fs::equivalent(path, input))
    throw UsageError("the output would overwrite the input " + input);
  const llvm::StringRef folder = llvm::sys::path::parent_path(path);
  std::error_code error = fs::access(fs::exists(path) ? path
                                     : folder.empty() ? "."
                                                      : folder.str() + "/.",
                                     fs::AccessMode::Write);
  if (fs::is_directory(path)) error = std::make_error_code(std::errc::is_a_directory);
  if (error) Fail("cannot write ", path, ": ", error.message());
}

// Sends standard output elsewhere for a while. A kernel's printf goes there.
class Redirection {
 public:
  explicit Redirection(int file) : saved_(dup(STDOUT_FILENO)) { dup2(file, STDOUT_FILENO); }
  ~Redirection() {
    dup2(saved_, STDOUT_FILENO);
    close(saved_);
  }
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;

 private:
  int saved_;
};

// All the launches, and what came of them.
class Trial {
 public:
  Trial() : config_(Config()), words_(Words()), launches_(Number(repeat, 1, UINT32_MAX)) {
    const std::string& path = words_[0];
    RequireWritable(json_path, path);
    const std::string extension = llvm::sys::path::extension(path).lower();
    const bool is_ir = extension == ".ll" || extension == ".bc";
    if (!is_ir) image_ = Read(path);
    target_ = TargetFor(image_);
    if (is_ir) image_ = Linked(path, target_);
  }

  void RunSeeds() {
    const uint64_t first = Number(first_seed, 0, INT64_MAX);
    const uint64_t count = IsSimulated() ? Number(seed_count, 1, 1'000'000) : 1;
    const Redirection apart_from_json(json_path == "-" ? STDERR_FILENO : STDOUT_FILENO);
    RunSeed(first);
    {
      const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
      const Redirection printed_once(nowhere);
      close(nowhere);
      while (!has_failed_ && seeds_.size() < count) RunSeed(first + seeds_.size());
    }
    if (has_failed_) return;
    for (const auto& [index, array] : outputs_) {
      const Argument& argument = arguments_[index];
      if (argument.print) WriteOutput("-", Text(array));
      if (!argument.save_path.empty()) WriteOutput(argument.save_path, NpyFile(array));
    }
  }

  void Conclude() const {
    const size_t warnings = monitor_.warnings();
    if (!json_path.empty()) WriteOutput(json_path, llvm::formatv("{0:2}\n", Json()).str());
    for (const size_t index : varying_) {
      llvm::errs() << "tenon: note: " << arguments_[index].label
                   << " ends differently on some seeds; the first seed's is the output\n";
    }
    const std::string seeds = Cat(seeds_.size(), seeds_.size() == 1 ? " seed" : " seeds");
    if (has_failed_) {
      const std::string replay = Cat("; --seed ", seeds_.back(), " --seeds 1 repeats it");
      throw ExitError(kExitOnError, kernel_name_ + " failed" + (IsSimulated() ? replay : ""));
    }
    const std::string count = Cat(warnings, warnings == 1 ? " warning" : " warnings");
    if (warnings != 0 && !allow_warnings) {
      throw ExitError(kExitOnWarning, Cat(kernel_name_, " ran with ", count, " on ", seeds,
                                          "; --allow-warnings lets that pass"));
    }
    llvm::errs() << "tenon: " << kernel_name_ << " ran with "
                 << (warnings == 0 ? "no report" : count) << " on "
                 << (IsSimulated() ? seeds : "the GPU") << "\n";
  }

 private:
  tenon_device* Open(uint64_t seed) {
    if (!IsSimulated()) return OpenGpu();
    const tenon_sim_options options = {target_.c_str(), seed,
                                       static_cast<uint32_t>(Number(multiprocessors, 1, 1024))};
    tenon_device* device = nullptr;
    Check(HOST(tenon_sim_open)(&options, &device));
    monitor_.Watch(device, seed);
    return device;
  }

  void Prepare(const Session& session) {
    kernel_name_ = session.kernel_name();
    arguments_ = ParseArguments(kernel_name_, session.params(), std::span(words_).subspan(1));
    for (const Argument& argument : arguments_) RequireWritable(argument.save_path, words_[0]);
    if (IsGiven(pieces) && HOST(tenon_work_set_grid)(session.kernel(), Number(pieces, 1, INT32_MAX),
                                                     &config_) != TENON_OK) {
      throw UsageError(LastHostError());
    }
  }

  void RunSeed(uint64_t seed) {
    Session session(Open(seed), InputName(words_[0]), image_, kernel);
    if (seeds_.empty()) Prepare(session);
    seeds_.push_back(seed);
    session.Upload(arguments_);
    has_failed_ = !session.Launch(config_, launches_);
    monitor_.ClearProgress();
    if (has_failed_ && !IsSimulated()) {
      const std::string cause = LastHostError();
      monitor_.Add(
          {1, "fault", cause.c_str(), "", nullptr, 0, kernel_name_.c_str(), 0, cause.c_str()});
    }
    for (size_t i = 0; i < arguments_.size() && !has_failed_; ++i) {
      if (!arguments_[i].is_output()) continue;
      Array array = session.Download(i);
      const auto [first, is_new] = outputs_.try_emplace(i, std::move(array));
      // NOLINTNEXTLINE(bugprone-use-after-move): it moves only what it inserts.
      if (!is_new && first->second.data != array.data) varying_.insert(i);
    }
  }

  llvm::json::Value Json() const {
    const char* outcome = has_failed_ ? "error" : monitor_.warnings() != 0 ? "warning" : "clean";
    return llvm::json::Object{
        {"kernel", JsonText(kernel_name_)},
        {"backend", backend.getValue()},
        {"target", JsonText(target_)},
        {"seeds", IsSimulated() ? llvm::json::Array(seeds_) : llvm::json::Array()},
        {"outcome", outcome},
        {"varying_outputs", llvm::json::Array(varying_)},
        {"reports", llvm::json::Array(monitor_.reports())}};
  }

  tenon_launch_config config_;
  std::vector<std::string> words_;
  uint64_t launches_;
  std::string image_;
  std::string target_;
  std::string kernel_name_;
  std::vector<Argument> arguments_;
  Monitor monitor_;
  std::vector<uint64_t> seeds_;
  bool has_failed_ = false;
  std::map<size_t, Array> outputs_;  // of the first seed, by argument
  std::set<size_t> varying_;         // outputs that another seed changed
};

void Run() {
  Trial trial;
  trial.RunSeeds();
  trial.Conclude();
}

}  // namespace
}  // namespace tenon::run
