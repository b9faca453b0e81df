// The host ABI against its record, abi/host_snapshot.txt.

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <set>

#include "codegen/catalog/load.h"
#include "codegen/support/text.h"
#include "tests/support/workspace.h"

namespace tenon {
namespace {

using testing::ReadFile;
using testing::SourceDir;

std::string Published() { return ReadFile(SourceDir() / "abi/host_snapshot.txt"); }
std::string Built() { return ReadFile(testing::BuildDir() / "codegen/host_abi/host_snapshot.txt"); }

TEST(PublishedHostAbi, NoSymbolGoesOrChanges) {
  const std::string version = Cat("\nabi_version ", BuiltinCatalog().abi_version, "\n");
  if (ReadFile(SourceDir() / "abi/snapshot.txt").find(version) == std::string::npos) {
    GTEST_SKIP() << "abi_version has changed";
  }
  const std::set<std::string> facts = absl::StrSplit(Built(), '\n');
  const std::vector<std::string> published = absl::StrSplit(Published(), '\n');
  for (const std::string& fact : published) {
    EXPECT_TRUE(fact.starts_with('#') || facts.contains(fact))
        << "Built programs rely on this: " << fact
        << "\nKeep it true, or raise abi_version in abi/targets.yaml.";
  }
}

TEST(PublishedHostAbi, SnapshotIsCurrent) { EXPECT_EQ(Published(), Built()) << "Run ./dev update"; }

}  // namespace
}  // namespace tenon
