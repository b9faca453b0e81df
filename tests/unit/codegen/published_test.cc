// The generated files that live in git.

#include <gtest/gtest.h>

#include "codegen/catalog/load.h"
#include "codegen/emit/emitter.h"
#include "codegen/emit/snapshot.h"
#include "tests/support/workspace.h"

namespace tenon {
namespace {

using testing::ReadFile;
using testing::SourceDir;

TEST(Published, NoSymbolGoesOrChanges) {
  EXPECT_EQ(Breaks(ReadFile(SourceDir() / "abi/snapshot.txt"), BuiltinCatalog()),
            std::vector<std::string>())
      << "Keep what is published, or raise abi_version in abi/targets.yaml.";
}

TEST(Published, FilesAreCurrent) {
  Files files = Emitter::All().at("reference")->emit(BuiltinCatalog());
  files.merge(Emitter::All().at("snapshot")->emit(BuiltinCatalog()));
  for (const auto& [name, contents] : files) {
    EXPECT_TRUE(ReadFile(SourceDir() / name) == contents) << name << " is stale: run ./dev update";
  }
  for (const auto& page : std::filesystem::directory_iterator(SourceDir() / "docs/reference")) {
    EXPECT_TRUE(files.contains(page.path().lexically_relative(SourceDir())))
        << page << " has no family";
  }
}

}  // namespace
}  // namespace tenon
