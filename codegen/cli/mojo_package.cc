#include "codegen/cli/mojo_package.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/bindings/mojo.h"
#include "codegen/catalog/load.h"
#include "codegen/cli/cache.h"
#include "codegen/link/process.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInstall = "pip install mojo==1.2.0 max==26.7.0";

void Precompile(const std::string& mojo, Build build, const fs::path& package) {
  const ScratchFolder scratch(package.parent_path());
  const fs::path& source = scratch.path();
  WriteFiles(source, MojoPackage(BuiltinCatalog(),
                                 {.build = build, .library_folder = Installation() / "lib"}));
  // With relative names, a report never takes the package's lines for the user's.
  const std::string command[] = {mojo,
                                 "precompile",
                                 source / "tenon",
                                 Cat("--bitcode-libs=", (source / "tenon.bc").string()),
                                 Cat("-strip-file-prefix=", source.string(), "/"),
                                 "-o",
                                 source / package.filename()};
  try {
    RunMojo(command);
  } catch (const Error& error) {
    Fail(error.what(), "\nTenon's package did not compile. It is tested with: ", kInstall);
  }
  fs::rename(source / package.filename(), package);
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& parent) {
  fs::create_directories(parent);
  llvm::SmallString<128> created;
  const std::string prefix = fs::absolute(parent) / "tenon";
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory(prefix, created)) {
    Fail("cannot make a folder in ", parent.string(), ": ", error.message());
  }
  path_ = created.c_str();
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string FindMojo() {
  const auto found = llvm::sys::findProgramByName("mojo");
  if (!found) Fail("there is no mojo on the path: ", kInstall);
  return *found;
}

std::string RunMojo(std::span<const std::string> command) {
  const Finished run = RunProgram(command, "");
  if (run.exit_code != 0 || run.signal != 0) Fail("mojo failed\n", run.messages);
  return run.messages;
}

fs::path PrecompiledPackage(const std::string& mojo, Build build) {
  const std::string ask_version[] = {mojo, "--version"};
  const char* kind = build == Build::kChecked ? "mojo-checked" : "mojo";
  fs::path package = CacheFolder(kind, RunProgram(ask_version, "").output) / "tenon.mojoc";
  if (!fs::exists(package)) {
    llvm::errs() << "tenon: precompiling the Mojo package, once\n";
    Precompile(mojo, build, package);
  }
  return package;
}

}  // namespace tenon
