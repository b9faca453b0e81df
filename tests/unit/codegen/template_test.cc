// Entries that are `like` a template, and the `matrices` of their parameters.
#include <gmock/gmock.h>

#include "codegen/emit/manifest.h"
#include "codegen/support/error.h"
#include "tests/unit/codegen/miniature.h"

namespace tenon {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kBase = R"(
title: Base
summary: Has the template.
templates:
  load:
    name: load_${type}_x${count}
    axes: {count: [1, 2]}
    params: out u32[${count}] fragment, u64 tile
    matrices:
      fragment: {element: "${type}", rows: 32, columns: "${count}", row: thread, column: i}
      tile: {element: b8, rows: 8, columns: 16}
    ptx: load $fragment, $tile;
    targets: all
    contract: Loads.
)";

Catalog WithBase(const std::string& entry) {
  const std::string family = "title: A\nsummary: Uses it.\nlibrary: own\nfunctions:\n  - " + entry;
  const EmbeddedFile files[] = {{"abi/targets.yaml", kMiniatureTargets},
                                {"abi/catalog/a.yaml", family},
                                {"abi/catalog/base.yaml", kBase}};
  return LoadCatalog(files);
}

TEST(Template, SuppliesWhatAnEntryInAnotherFileLacks) {
  const Catalog both = WithBase("{like: base.load, axes: {type: [f32]}}");
  EXPECT_EQ(both.Functions().size(), 2);
  EXPECT_EQ(both.Find("tenon_load_f32_x2")->library, "own");

  const Catalog own =
      WithBase("{like: base.load, axes: {type: [s32], count: [4]}, contract: Mine.}");
  ASSERT_EQ(own.Functions().size(), 1);
  EXPECT_EQ(own.Find("tenon_load_s32_x4")->contract, "Mine.");
  EXPECT_THAT(
      FunctionsJson(own.Functions()),
      AllOf(HasSubstr(R"({"element":"s32","rows":32,"columns":4,"row":"thread","column":"i"})"),
            HasSubstr(R"("matrix":{"element":"b8","rows":8,"columns":16})")));
}

TEST(Template, MistakesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"{like: base.store}", "a.yaml: entry 'base.store': no template is named 'base.store'"},
      {"{like: load}", "no template is named 'load'"},
      {"{like: base.load, axes: {type: [f32]}, matrices: {d: {}}}", "matrix 'd' is no parameter"},
      {"{like: base.load, axes: {type: [f32]}, matrices: {tile: {size: 1}}}", "unknown key 'size'"},
  };
  for (const auto& [entry, cause] : cases) {
    EXPECT_THAT([&] { WithBase(entry); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace tenon
