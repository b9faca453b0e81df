// tenon mojo
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "codegen/catalog/load.h"
#include "codegen/cli/command.h"
#include "codegen/cli/input.h"
#include "codegen/cli/mojo_package.h"
#include "codegen/link/assemble.h"
#include "codegen/support/output.h"
#include "codegen/support/text.h"
#include "intrinsics/host/inline_reports.h"

namespace tenon {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void Run();

Command command("mojo", "Run or build a Mojo program that imports tenon",
                R"(  tenon mojo run program.mojo                  # in the simulator
  tenon mojo run program.mojo --backend gpu --checked -- its arguments
  tenon mojo build program.mojo -o program
  tenon mojo ptx program.mojo -o kernels       # with ptxas's notes
  tenon mojo package -o .                      # tenon.mojoc, for mojo itself and for MAX
)",
                Run);

cl::opt<std::string> action(cl::Positional, cl::Required, cl::desc("run|build|ptx|package"),
                            cl::sub(command));
cl::list<std::string> words(cl::Positional, cl::desc("[<program.mojo> [-- ARG...]]"),
                            cl::sub(command));
cl::opt<std::string> output("o", cl::value_desc("path"),
                            cl::desc("The program to write, or for ptx and package the folder"),
                            cl::sub(command));
cl::opt<std::string> arch("arch", cl::value_desc("target"),
                          cl::desc("Default sm_90a, or with --backend gpu that GPU's"),
                          cl::sub(command));
cl::opt<std::string> backend("backend", cl::value_desc("sim|gpu"),
                             cl::desc("What tenon.Device() opens, for run. Default sim"),
                             cl::sub(command));
cl::opt<uint32_t> seed("seed", cl::value_desc("number"),
                       cl::desc("The seed of the simulator's first launch, for run. Default 0"),
                       cl::sub(command));
cl::opt<bool> checked("checked", cl::desc(kCheckedHelp), cl::sub(command));
cl::list<std::string> includes("I", cl::Prefix, cl::value_desc("folder"),
                               cl::desc("A further folder to import from"), cl::sub(command));
cl::list<std::string> defines("D", cl::Prefix, cl::value_desc("key=value"),
                              cl::desc("A value for the program's get_defined_ functions"),
                              cl::sub(command));
cl::opt<bool> fatal_warnings("fatal-warnings", cl::desc("Fail on a warning of Mojo's or ptxas's"),
                             cl::sub(command));
cl::opt<std::string> cuda_path("cuda-path", cl::value_desc("folder"),
                               cl::desc("The CUDA Toolkit, for ptxas"), cl::sub(command));

void CheckUsage() {
  if (!std::set<std::string>{"run", "build", "ptx", "package"}.contains(action)) {
    throw UsageError("tenon mojo takes run, build, ptx or package, not \"" + action + "\"");
  }
  const bool runs = action == "run";
  const size_t files = action == "package" ? 0 : 1;
  if (words.size() < files) throw UsageError("name the .mojo file to " + action);
  if (words.size() > files && !runs) throw UsageError("unexpected argument " + words[files]);
  if (runs != output.empty()) throw UsageError(runs ? "run takes no -o" : action + " needs -o");
  if (!runs && (backend.getNumOccurrences() != 0 || seed.getNumOccurrences() != 0)) {
    throw UsageError(
        "--backend and --seed are for run; a built program reads TENON_BACKEND and TENON_SEED");
  }
  if (backend.getNumOccurrences() != 0 && backend != "sim" && backend != "gpu") {
    throw UsageError("--backend takes sim or gpu, not \"" + backend + "\"");
  }
  if (files != 0 && !fs::is_regular_file(words[0])) Fail("there is no file ", words[0]);
}

std::string Target() {
  return LoadCatalog(BuiltinSources(), {})
      .FindTarget(arch.empty() ? "sm_90a" : arch.getValue())
      .name;
}

fs::path Package(const std::string& mojo) {
  return PrecompiledPackage(mojo, checked ? Build::kChecked : Build::kPlain);
}

// Mojo reads what follows the file as the program's arguments.
Words MojoCommand(const char* verb, Words options) {
  if (backend != "gpu" || !arch.empty()) options.push_back("--target-accelerator=" + Target());
  if (fatal_warnings) options.emplace_back("--Werror");
  for (const std::string& folder : includes) options.insert(options.end(), {"-I", folder});
  for (const std::string& value : defines) options.insert(options.end(), {"-D", value});
  const std::string mojo = FindMojo();
  Words all = {mojo, verb, "--debug-level=line-tables", "-I", Package(mojo).parent_path()};
  all.insert(all.end(), options.begin(), options.end());
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

[[noreturn]] void Become(Words words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  Fail("cannot run ", words[0], ": ", std::strerror(errno));
}

std::string Read(const fs::path& file) {
  return ReadInput(file, [](size_t) {});
}

// Mojo writes a file for each kernel beside its output.
Files CompileKernels() {
  const ScratchFolder scratch(fs::temp_directory_path());
  llvm::errs() << RunMojo(MojoCommand("build", {"--emit=asm", "-o", scratch.path() / "host.s"}));
  Files kernels;
  for (const fs::path& file : fs::directory_iterator(scratch.path())) {
    if (file.extension() != ".ptx") continue;
    const std::string ptx = Read(file);
    llvm::SmallVector<llvm::StringRef> entry;
    if (llvm::Regex(R"(\.entry ([A-Za-z0-9_$]+))").match(ptx, &entry)) {
      kernels[entry[1].str() + ".ptx"] = ptx;
    }
  }
  if (kernels.empty()) Fail(words[0], " launches no kernel, and Mojo compiles only those");
  return kernels;
}

void WritePtx() {
  const fs::path folder = OutputFolder(output);
  const Files kernels = CompileKernels();
  WriteFiles(folder, kernels);
  bool has_warned = false;
  for (const auto& [name, ptx] : kernels) {
    WriteOutput("-", Cat((folder / name).string(), "\n"));
    Warnings warnings;
    // Tenon's launcher takes out the checks' calls, which would serialise every wgmma.
    const bool has_checks = checked && host::CallsReporter(ptx);
    Assemble(has_checks ? host::InlineReports(ptx, {}).ptx : ptx, Target(),
             {.cuda_path = cuda_path}, warnings);
    for (const std::string& warning : warnings) {
      llvm::errs() << "tenon: warning: " << warning << "\n";
      if (warning.find("C7510") != std::string::npos && ptx.find(".func") != std::string::npos) {
        llvm::errs() << "  to fix it: mark each function that the kernel calls @always_inline\n";
      }
      has_warned = true;
    }
  }
  if (fatal_warnings && has_warned) Fail("stopped by --fatal-warnings");
}

void Run() {
  CheckUsage();
  if (action == "package") {
    const std::string folder = OutputFolder(output);
    return WriteFiles(folder, {{"tenon.mojoc", Read(Package(FindMojo()))}});
  }
  if (action == "ptx") return WritePtx();
  if (action == "build") Become(MojoCommand("build", {"-o", output}));
  if (!backend.empty()) setenv("TENON_BACKEND", backend.c_str(), /*replace=*/1);
  if (seed.getNumOccurrences() != 0) setenv("TENON_SEED", Cat(seed.getValue()).c_str(), 1);
  Become(MojoCommand("run", {}));
}

}  // namespace
}  // namespace tenon
