#include <gmock/gmock.h>

#include "codegen/catalog/expression.h"
#include "codegen/support/error.h"
#include "codegen/support/text.h"
#include "tests/unit/codegen/miniature.h"

namespace tenon {
namespace {

using testing::HasSubstr;

template <typename Body>
std::string ErrorOf(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Expression, FollowsC) {
  const Axis n = NumberAxis("n", {24});
  const Yaml file;
  const Axis type = {"type", {Yaml::Parse("{name: f16, registers: '${n / 4}', no: false}")}, &file};
  const Axis none = {"none", {Yaml::Parse("{name: ''}")}, &file};
  const Bindings bindings = {
      {&n, n.values.data()}, {&type, type.values.data()}, {&none, none.values.data()}};
  const Documents documents;
  const Scope scope = {&documents, &file, &bindings};
  const std::pair<const char*, const char*> cases[] = {
      {"${1 + 2 * 3} ${(1 + 2) * 3} ${7 - 2 - 1}", "7 9 4"},
      {"${n >> 3 & 1} ${n % 16 == 8} ${n <= 23} ${1 << 4 | 1}", "1 1 0 17"},
      {"${n & 4 ? -1 : 1} ${!n}", "1 0"},
      {"x${_type}${.type}${_none}${,type}${,none}", "x_f16.f16, f16"},
      {"${type in 'bf16 f16'} ${type in 'bf16 f16x2'} ${n / 3 in '4 8'} ${!type.no}", "1 0 1 1"},
      {"${type.registers}", "6"},
      {"${type == 'bf16' && type.absent} ${type == 'f16' ? 'yes' : type.absent}", "0 yes"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(Expand(text, scope), expected) << text;
  EXPECT_EQ(ErrorOf([&] { Expand("${m}", scope); }),
            "no axis, definition or constant is named 'm'");
  EXPECT_EQ(ErrorOf([&] { Expand("${n / 0}", scope); }), "division by zero");
}

TEST(Catalog, ExpandsLegalVariantsWithTheirOwnRequirements) {
  const Catalog catalog = Miniature(R"(
  - name: copy_${bytes}${_scope}
    axes:
      bytes: 4..12/4
      scope: ["", {name: far, targets: sm_90a, ptx_version: 8.6}]
    where: bytes != 8
    params: shared address
    ptx: copy${.scope} [$address], ${bytes};
    effects: [memory]
    targets: all
    contract: Copies ${bytes}.
)");
  EXPECT_EQ(Join(catalog.Functions(), "\n",
                 [](const Function* f) {
                   return Cat(f->name, " ", TargetNames(f->targets), " ", f->ptx_version, " ",
                              f->ptx[0].text);
                 }),
            "tenon_copy_12 sm_80, sm_90a 70 copy [$address], 12;\n"
            "tenon_copy_12_far sm_90a 86 copy.far [$address], 12;\n"
            "tenon_copy_4 sm_80, sm_90a 70 copy [$address], 4;\n"
            "tenon_copy_4_far sm_90a 86 copy.far [$address], 4;");
  const Target& ampere = catalog.FindTarget("compute_80");
  EXPECT_EQ(ErrorOf([&] { catalog.Require("tenon_copy_4_far", ampere); }),
            "tenon_copy_4_far is not available on sm_80; it needs one of sm_90a");
  EXPECT_EQ(ErrorOf([&] { catalog.Require("tenon_cpy_12", ampere); }),
            "unknown function tenon_cpy_12; the nearest name is tenon_copy_12");
}

TEST(Catalog, RefusesBadEntriesByFileAndName) {
  const std::string head = "  - {name: f, targets: all, effects: [memory], ";
  const std::pair<const char*, const char*> cases[] = {
      {"ptx: x;, contract: c, colour: red}", "unknown key 'colour'"},
      {"ptx: x;}", "'contract' is missing or empty"},
      {"contract: c}", "needs exactly one of"},
      {"ptx: x;, composite: true, contract: c}", "needs exactly one of"},
      {"ptx: x $a;, contract: c}", "names $a, which is not an operand"},
      {"ptx: x;, params: u32 a, contract: c}", "does not use $a"},
      {"ptx: x $a;, params: u8 a, contract: c}", "unknown type 'u8'"},
      {"ptx: x $a;, params: 'u32 a, u32 a', contract: c}", "two parameters are named 'a'"},
      {"ptx: x $a;, params: 'in u32[] a', contract: c}", "needs a length"},
      {"ptx: x $result;, result: u32, predicated: true, contract: c}", "has no result"},
      {"body: x;, composite: true, contract: c}", "needs exactly one of"},
      {"ptx: x;, where: 1 == 2, contract: c}", "has no legal variant"},
      {"ptx: x;, axes: {n: [1]}, contract: c}", "axis 'n' is not part of the name"},
  };
  for (const auto& [rest, cause] : cases) {
    const std::string message = ErrorOf([&] { Miniature(head + rest); });
    EXPECT_THAT(message, testing::StartsWith("abi/catalog/toys.yaml: entry 'f': ")) << rest;
    EXPECT_THAT(message, HasSubstr(cause));
  }
  EXPECT_THAT(ErrorOf([&] {
                Miniature(head + "ptx: x;, contract: c}\n" + head + "ptx: y;, contract: c}");
              }),
              HasSubstr("tenon_f is already defined in abi/catalog/toys.yaml"));
  EXPECT_THAT(ErrorOf([&] { Miniature("  - {name: f, body: x;, targets: sm_7, contract: c}"); }),
              HasSubstr("unknown target or set 'sm_7'"));
  EXPECT_THAT(ErrorOf([&] { Miniature("  - {name: f"); }), HasSubstr("toys.yaml: line "));
}

TEST(Catalog, LoadingByNameGivesTheSameFunctions) {
  const std::vector<std::string> names = {"tenon_mbarrier_arrive_if", "tenon_tid_y", "tenon_none"};
  const Catalog few = LoadCatalog(BuiltinSources(), names);
  EXPECT_EQ(Join(few.Functions(), " ", &Function::name),
            "tenon_mbarrier_arrive tenon_mbarrier_arrive_if tenon_tid_y");
  for (const Function* function : few.Functions()) {
    EXPECT_EQ(CSignature(*function), CSignature(*BuiltinCatalog().Find(function->name)));
  }
}

}  // namespace
}  // namespace tenon
