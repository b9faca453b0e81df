// Definitions, named immediates and flags, and what `tenon expand` prints of them.
#include <gmock/gmock.h>

#include "codegen/emit/expansion.h"
#include "codegen/emit/manifest.h"
#include "codegen/support/error.h"
#include "tests/unit/codegen/miniature.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kBase = R"(
title: Base
summary: Has the definitions.
constants:
  - {name: NEGATE, value: 4, meaning: m}
  - {name: SWAP, value: 1, meaning: m}
  - {name: BOTH, value: 5, meaning: m}
define:
  verb: load
  opcode: ${verb}.x${count}
  counts: [1, {name: 2, targets: sm_90a, note: "Two of ${verb}."}]
  modes: [SWAP, {name: NEGATE, ptx: neg}]
  shapes:
    fragment: {element: "${verb}", rows: 32, columns: "${count}", row: thread, column: i}
    tile: {element: b8, rows: 8, columns: 16}
  loop: ${loop}
)";

Catalog WithBase(const std::string& entry) {
  const std::string family =
      "title: A\nsummary: Uses them.\ndefine: {verb: store}\nfunctions:\n  - " + entry;
  const EmbeddedFile files[] = {{"abi/targets.yaml", kMiniatureTargets},
                                {"abi/catalog/a.yaml", family},
                                {"abi/catalog/base.yaml", kBase}};
  return LoadCatalog(files);
}

TEST(Define, UsesTheEntrysAxesAndItsOwnFilesNames) {
  const Catalog catalog = WithBase(R"(name: ${verb}_x${count}
    axes: {count: base::counts}
    params: out u32[${count}] fragment, u64 tile
    matrices: base::shapes
    ptx: ${base::opcode} $fragment, $tile;
    targets: all
    contract: Moves. ${count.note}
)");
  EXPECT_EQ(catalog.Find("tenon_store_x1")->contract, "Moves.");
  EXPECT_EQ(Expansion(*catalog.Find("tenon_store_x2")),
            R"(void tenon_store_x2(uint32_t* fragment, uint64_t tile)
  axes: count = '2'
  targets: sm_90a
  ptx_version: 7.0
  matrix fragment: 32 x 2 of load, at (thread, i)
  matrix tile: 8 x 16 of b8
  ptx: load.x2 $fragment, $tile;
  contract: Moves. Two of load.
)");
  EXPECT_THAT(
      FunctionsJson(catalog.Functions()),
      AllOf(HasSubstr(R"({"element":"load","rows":32,"columns":2,"row":"thread","column":"i"})"),
            HasSubstr(R"("matrix":{"element":"b8","rows":8,"columns":16})")));
}

TEST(Define, ImmediatesTakeNamedValuesAndFlags) {
  const Catalog catalog = WithBase(R"(name: f
    params: imm(base::modes) mode, flags(NEGATE SWAP) options
    ptx: "f${.mode.ptx} ${mode}, ${options & NEGATE ? -1 : 1};"
    effects: [memory]
    targets: all
    contract: c
)");
  const Function& function = *catalog.Find("tenon_f");
  EXPECT_THAT(function.params[0].immediates, ElementsAre(1, 4));
  EXPECT_THAT(function.params[1].immediates, ElementsAre(0, 1, 4, 5));
  EXPECT_THAT(Expansion(function),
              AllOf(HasSubstr("  ptx if mode == 1 && options == 1: f 1, 1;\n"),
                    HasSubstr("  ptx if mode == 4 && options == 5: f.neg 4, -1;\n")));
}

TEST(Define, MistakesAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"params: '${base::nothing}'",
       "a.yaml: entry 'f${_n}': no axis, definition or constant is named 'base::nothing'"},
      {"params: '${opcode}'", "no axis, definition or constant is named 'opcode'"},
      {"params: '${other::verb}'", "no family is named 'other'"},
      {"params: '${base::loop}'", "'loop' is defined by itself"},
      {"params: '${base::counts}'", "'base::counts' is a list or a map, and not a text"},
      {"params: '${n.size}'", "a value of axis 'n' has no field 'size'"},
      {"params: imm(base::shapes) x", "the values of 'x' must be a list"},
      {"params: imm(2 1) x", "the values of 'x' must rise"},
      {"params: flags(SWOP) x", "flag 'SWOP' must be a constant with bits of its own"},
      {"params: flags(SWAP BOTH) x", "flag 'BOTH' must be a constant with bits of its own"},
      {"params: &shared u32 x", "name the value under 'define'"},
      {"matrices: base::counts", "'matrices' must be a map, or the name of one"},
      {"matrices: {d: {}}", "matrix 'd' is no parameter"},
      {"params: u64 d, matrices: {d: {size: 1}}", "unknown key 'size'"},
  };
  const std::string head =
      "{name: 'f${_n}', axes: {n: [1]}, composite: true, targets: all, contract: c, ";
  for (const auto& [keys, cause] : cases) {
    EXPECT_THAT([&] { WithBase(head + keys + "}"); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace tenon
