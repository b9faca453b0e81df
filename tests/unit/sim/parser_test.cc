// The PTX parser, on what compilers write and on what they never would.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>

#include "intrinsics/sim/ptx/syntax.h"
#include "tenon/host_cxx.h"

namespace tenon::sim::ptx {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Operand::Kind;

const std::string kHeader = ".version 8.7\n.target sm_90a, debug\n.address_size 64\n";

struct Parsed {
  explicit Parsed(const std::string& rest) : text(kHeader + rest), module(Parse(text)) {}
  std::string text;
  Module module;
};

std::string Refusal(const std::string& text) {
  try {
    Parse(text);
  } catch (const host::Error& error) {
    EXPECT_EQ(error.status(), TENON_ERROR_INVALID_MODULE);
    return error.what();
  }
  return "accepted";
}

std::string Repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::vector<int64_t> Values(const Variable& variable) {
  std::vector<int64_t> values;
  values.reserve(variable.initialiser.size());
  for (const Operand& operand : variable.initialiser) values.push_back(operand.value);
  return values;
}

TEST(Parser, ReadsAKernelsSignature) {
  const Parsed parsed(R"(
    .extern .func (.param .b32 r) f(.param .b64 a);
    .visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 64 .b8 map[128])
    .maxntid 128, 1, 1 .pragma "nounroll"; .explicitcluster { ret; }
    .func (.param .b32 r) f(.param .b64 a) {}
    .alias g, f;)");
  const Module& module = parsed.module;
  EXPECT_EQ(module.version, 87);
  EXPECT_EQ(module.target, "sm_90a");
  EXPECT_EQ(module.aliases.at("g"), "f");
  ASSERT_EQ(module.functions.size(), 2);
  EXPECT_TRUE(module.functions[0].is_defined && !module.functions[0].is_kernel);
  const Function& kernel = module.functions[1];
  EXPECT_EQ(kernel.line, 6);
  EXPECT_EQ(kernel.parameters[0].alignment, 8);
  EXPECT_EQ(kernel.parameters[1].alignment, 64);
  EXPECT_EQ(kernel.parameters[1].bytes(), 128);
  EXPECT_THAT(kernel.directives.at("maxntid"), ElementsAre(128, 1, 1));
  EXPECT_TRUE(kernel.directives.contains("explicitcluster"));
}

TEST(Parser, ReadsEachKindOfOperand) {
  const Parsed parsed(R"(.shared .u32 table[4]; .entry k() {
    @!%p1 cp.async.bulk.tensor.2d.shared::cluster.L2::cache_hint [ %r1 + -8 ], [map, {%tid.x, 0}];
    { .reg .pred a, b<3>; wait: x _|a, !b0, 0f3F800000, -.5e1, table[3], WARP_SZ; };
    type: .callprototype (.param .b32 _) _ (.param .b64 _);
    call.uni (r), %rd1, (), type;
  })");
  const Function& kernel = parsed.module.functions[0];
  ASSERT_EQ(kernel.body.size(), 8);
  const Statement& copy = kernel.body[0];
  EXPECT_TRUE(copy.guard->negated);
  EXPECT_THAT(copy.modifiers,
              ElementsAre("async", "bulk", "tensor", "2d", "shared::cluster", "L2::cache_hint"));
  EXPECT_EQ(copy.operands[0].elements[0].value, -8);
  EXPECT_EQ(copy.operands[1].elements[1].elements[0].name, "%tid.x");
  EXPECT_EQ(kernel.variables[1].range, 3);
  EXPECT_EQ(kernel.body[4].kind, Statement::Kind::kLabel);

  const std::vector<Operand>& operands = kernel.body[5].operands;
  EXPECT_EQ(operands[0].kind, Kind::kPair);
  EXPECT_EQ(operands[0].elements[0].kind, Kind::kSink);
  EXPECT_TRUE(operands[1].negated);
  EXPECT_EQ(operands[2].kind, Kind::kFloat);
  EXPECT_EQ(operands[2].value, 0x3F800000);
  EXPECT_EQ(std::bit_cast<double>(operands[3].value), -5.0);
  EXPECT_EQ(operands[4].kind, Kind::kAddress);
  EXPECT_EQ(operands[4].elements[0].value, 12);
  EXPECT_EQ(operands[5].value, 32);
  EXPECT_EQ(kernel.body[7].operands[2].kind, Kind::kList);
  EXPECT_EQ(kernel.body[7].text, "call.uni (r), %rd1, (), type;");
}

TEST(Parser, FlattensInitialisers) {
  const Parsed parsed(R"(
    .global .s32 x[][3] = {{1, 2}, {}, {3}};
    .const .v2 .u16 v[2] = {{010, 0b11}, {0xFF00(0x1234)}};
    .global .attribute(.managed) .u8 p[] = {0xFF0000(generic(x) + 4)};
    .extern .shared .align 16 .b8 dynamic[];)");
  const std::vector<Variable>& variables = parsed.module.variables;
  EXPECT_THAT(Values(variables[0]), ElementsAre(1, 2, 0, 0, 0, 0, 3));
  EXPECT_EQ(variables[0].count, 9);
  EXPECT_THAT(Values(variables[1]), ElementsAre(8, 3, 0x12));
  const Operand& address = variables[2].initialiser[0];
  EXPECT_TRUE(address.name == "x" && address.generic && address.byte == 2 && address.value == 4);
  EXPECT_TRUE(variables[3].is_extern && variables[3].count == 0);
}

TEST(Parser, FollowsInlinedCalls) {
  const Parsed parsed(R"(.entry k() {
      .loc 1 10 3
      .loc 1 20 3
      .loc 2 5 1, function_name name+1, inlined_at 1 10 3
      ret;
    }
    .entry without() { ret; }
    .file 1 "caf\303\251 \"x\".cu", 0, 0
    .file 2 "/include" "a.h"
    .section .debug_info { .b32 .debug_abbrev .b64 end-start }
    .section .debug_str { .b8 0 name: .b8 95, 102
      .b8 103, 0, 104 })");
  const Module& module = parsed.module;
  const Location& inner = module.locations.at(module.functions[0].body[0].location);
  EXPECT_EQ(inner.function, "fg");
  EXPECT_EQ(module.locations.at(inner.inlined_at).line, 10);
  EXPECT_EQ(module.functions[1].body[0].location, -1);
  EXPECT_EQ(module.files.at(1), "café \"x\".cu");
  EXPECT_EQ(module.files.at(2), "/include/a.h");
}

TEST(Parser, NamesTheCauseAndTheLine) {
  const std::pair<std::string, std::string> cases[] = {
      {".entry k() {\nmov.b32 a, b\nret;\n}", "line 6: expected ',' or ';' after line 5"},
      {".entry k() {\nret;",
       "line 5: expected a statement or the '}' that ends 'k', but the module"},
      {"\n/* open", "line 5: this comment is never closed"},
      {".global .b33 x;", "'.b33' does not belong in a declaration"},
      {".global .b8 x[1] = {1, 2};", "'x' has more initial values than elements"},
      {".global .b8 x = 1 / 0;", "divided by zero"},
      {".global .b8 x = 18446744073709551616;", "does not fit in 64 bits"},
      {".global .f32 x = 0f3F80;", "0f takes 8 hexadecimal digits"},
      {".global .align 3 .b8 x;", "not a power of two"},
      {".shared .b8 x = 1;", "only the definition of a .global or .const"},
      {".entry k() {}\n.entry k() {}", "line 5: 'k' is already defined on line 4"},
      {".address_size 32", "only .address_size 64"},
      {".version 8.0", "several modules in one file"},
      {"\x01 .entry k() {}"s, "found '\\x01'"},
      {".global .b8 x[1 << 30][1 << 30];", "larger than the limit of 1 TiB"},
      {".global .b8 x[2][1 << 38] = {{1}, {2}};", "more than the limit of 1024 MiB"},
      {".entry k() { .reg .b32 r<4000000000>; }", "past the limit of 16777216"},
      {".entry k() " + Repeated("{", 100000), "nested deeper than the limit of 128"},
      {".entry k() { x " + Repeated("[", 100000), "nested deeper than the limit of 128"},
      {".global .b8 x = " + Repeated("-(", 100000), "nested deeper than the limit of 128"},
      {".global .b8 x = " + Repeated("1?1:", 100000), "nested deeper than the limit of 128"},
      {".global .b8 x" + Repeated("[1]", 100000), "more dimensions than the limit of 128"},
      {".entry k() { x" + Repeated(".y", 100000), "more modifiers than the limit of 32"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(Refusal(kHeader + text), HasSubstr(cause));
}

TEST(Parser, SaysWhatToPassInsteadOfAnythingElse) {
  const auto elf = [](char machine) { return "\177ELF" + std::string(14, '\0') + machine; };
  const std::pair<std::string, std::string> cases[] = {
      {elf('\xBE'), "a cubin, and the simulator runs PTX; pass what `tenon link"},
      {elf('\x3E'), "a shared object or other code for a CPU"},
      {"\x50\xED\x55\xBA", "a fat binary"},
      {"BC\xC0\xDE", "LLVM bitcode"},
      {"; ModuleID = 'k'\ndefine void @k() {}", "LLVM IR"},
      {"\xED\x43\x4E\x7F", "LTO-IR"},
      {"\xFF\xFE.\0v\0"s, "UTF-16"},
      {"// a\r.version 8.0\r", "carriage return alone"},
      {".version 8.0\n\0.target sm_80"s, "PTX line 2: it has a zero byte"},
      {"// nothing\n", "the module is empty"},
      {"kernel.ptx", "starts with .version and not 'kernel'"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(Refusal(text), HasSubstr(cause));
}

}  // namespace
}  // namespace tenon::sim::ptx
