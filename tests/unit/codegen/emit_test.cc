#include <gmock/gmock.h>
#include <llvm/ADT/StringRef.h>

#include "codegen/emit/c_header.h"
#include "codegen/emit/emitter.h"
#include "codegen/emit/snapshot.h"
#include "codegen/library/primitive_ir.h"
#include "tests/unit/codegen/miniature.h"

namespace tenon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kSwap = R"(
  - name: swap
    params: inout f32[2] d, b16 mask, bool flag
    ptx: swap {$d}, $d[1], $mask, $flag, %lane;
    effects: [convergent, memory]
    targets: all
    contract: Swaps.
)";

TEST(Emit, PrintsAPrimitiveAsIr) {
  const Catalog catalog = Miniature(kSwap);
  EXPECT_THAT(PrimitiveIr(catalog.Functions(), {catalog.targets.data(), 1}), HasSubstr(R"ir(
define void @tenon_swap(ptr %d, i32 %mask, i32 %flag) {
  %v.0 = trunc i32 %mask to i16
  %v.1 = load float, ptr %d
  %v.2 = getelementptr inbounds float, ptr %d, i32 1
  %v.3 = load float, ptr %v.2
  %asm.out = call {float, float} asm sideeffect "{\0A\09.reg .pred tenon_p_flag;\0A\09setp.ne.b32 tenon_p_flag, $3, 0;\0A\09swap {$0, $1}, $1, $2, tenon_p_flag, %lane;\0A\09}", "=f,=f,h,r,0,1,~{memory}"(i16 %v.0, i32 %flag, float %v.1, float %v.3) nounwind convergent
  %v.4 = extractvalue {float, float} %asm.out, 0
  store float %v.4, ptr %d
)ir"));
}

TEST(Emit, PrintsAPrimitiveAsCuda) {
  EXPECT_THAT(Emitter::All().at("cuda")->emit(Miniature(kSwap)).at("tenon/tenon.cuh"),
              HasSubstr(R"cu(
TENON_API void tenon_swap(float* d, uint32_t mask, int32_t flag) {
  asm volatile("{\n.reg .pred tenon_p_flag;\nsetp.ne.b32 tenon_p_flag, %3, 0;\nswap {%0, %1}, %1, %2, tenon_p_flag, %%lane;\n}" : "+f"(d[0]), "+f"(d[1]) : "h"((uint16_t)mask), "r"(flag) : "memory");
}
)cu"));
}

TEST(Emit, DefinesEachVariantOfACompositeFromItsBody) {
  const Catalog catalog = Miniature(R"(
  - name: twice_${type}
    axes: {type: [{name: i32, c: int32_t}, {name: f64, c: double}]}
    params: ${type} x
    result: ${type}
    body: return Twice<${type.c}>(x);
    targets: all
    contract: Doubles.
)");
  EXPECT_THAT(Emitter::All().at("variants")->emit(catalog).at("toys.h"), HasSubstr(R"cu(
TENON_COMPOSITE int32_t tenon_twice_i32(int32_t x) {
  using namespace tenon::detail;
  return Twice<int32_t>(x);
}

TENON_COMPOSITE double tenon_twice_f64(double x) {
  using namespace tenon::detail;
  return Twice<double>(x);
}
)cu"));
}

TEST(Emit, PutsEveryVariantInItsCudaHeaderOnce) {
  const Files files = Emitter::All().at("cuda")->emit(BuiltinCatalog());
  for (const Function* function : BuiltinCatalog().Functions()) {
    if (function->body.empty()) continue;
    const llvm::StringRef header = files.at("tenon/" + HeaderStem(function->library) + ".cuh");
    EXPECT_EQ(header.count("TENON_COMPOSITE " + CSignature(*function)), 1) << function->name;
  }
}

TEST(Emit, KeepsAnEarlyOutputApartFromLaterInputs) {
  const Catalog catalog = Miniature(R"(
  - {name: f, params: u32 a, result: u32, ptx: 'mov $result, 1; add $result, $a;', targets: all, contract: c}
)");
  EXPECT_THAT(PrimitiveIr(catalog.Functions(), {catalog.targets.data(), 1}),
              HasSubstr(R"("=&r,r")"));
}

TEST(Snapshot, NamesEachBreakAndAllowsGrowth) {
  const auto entry = [](const std::string& name, const std::string& rest) {
    return "  - {name: " + name + ", composite: true, contract: c, " + rest + "}\n";
  };
  const std::string published = Snapshot(
      Miniature(entry("a", "params: u32 x, targets: all") + entry("b", "targets: sm_90a")));
  EXPECT_THAT(Breaks(published, Miniature(entry("a", "params: u32 renamed, targets: all") +
                                          entry("b", "targets: all") + entry("c", "targets: all"))),
              ElementsAre());
  Catalog broken = Miniature(entry("a", "params: u64 x, targets: sm_90a"));
  EXPECT_THAT(Breaks(published, broken),
              ElementsAre("tenon_a was (u32) and is (u64)", "tenon_a is gone from sm_80",
                          "tenon_b is gone"));
  broken.abi_version = 2;
  EXPECT_THAT(Breaks(published, broken), ElementsAre());
}

}  // namespace
}  // namespace tenon
