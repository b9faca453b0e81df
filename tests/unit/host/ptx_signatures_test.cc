// The parameter types that a module's PTX states.
#include <random>

#include "tests/unit/host/fake_device.h"

namespace tenon::host {
namespace {

constexpr std::string_view kPtx = R"ptx(// .entry in_a_comment()
.version 8.0
.target sm_90
.file 1 "/a/*/.entry in_a_string()"
.extern .entry elsewhere(.param .u32 a);
.func (.param .f32 result) helper(.param .f32 a) { ret; }
/* .entry in_a_block() */
.visible .entry gemm(
  .param .u64 .ptr.global.align 16 out,  // not .f32
  .param.s8 small, .param .f32 alpha, .param .f64 beta, .param .b32 bits, .param .f16 half,
  .param .align 64 .b8 map[0x80], .param .f32 pair[2]) .maxntid 128 { ret; }
.entry bare { ret; }
.entry opaque(.param .texref texture) { ret; }
)ptx";

std::string Describe(std::span<const tenon_param> params) {
  std::string text;
  for (const auto& [size, kind] : params) text += "ifb"[kind] + std::to_string(size) + " ";
  return text;
}

TEST(PtxSignatures, GiveEachKernelsNameAndTypesAsEditorsSaveThem) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : kPtx) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  for (const std::string_view text : {kPtx, std::string_view(windows)}) {
    FakeDevice device;
    const Module module = LoadModule(&device, text);
    EXPECT_THAT(ListKernels(module.get()), ::testing::ElementsAre("bare", "gemm", "opaque"));
    EXPECT_EQ(Describe(GetParams(GetKernel(module.get(), "gemm"))), "i8 i1 f4 f8 b4 b2 b128 b8 ");
    EXPECT_THAT(module->signatures["bare"], ::testing::Optional(::testing::SizeIs(0)));
    EXPECT_FALSE(module->signatures["opaque"]);
  }
}

TEST(PtxSignatures, HoldALaunchToTheTypesThatTheyState) {
  FakeDevice device;
  const Module module = LoadModule(
      &device, ".version 8.0 .entry gemm(.param .f32 a, .param .b32 b, .param .u32 c) {}");
  tenon_kernel* kernel = GetKernel(module.get(), "gemm");
  const auto launch = [&](const auto&... values) {
    const tenon_launch_config config = {.grid = {1}, .block = {1}};
    const tenon_arg args[] = {Arg(values)...};
    return tenon_launch(kernel, &config, args, sizeof...(values));
  };
  EXPECT_EQ(launch(1.0F, 1, 1), TENON_OK);
  EXPECT_EQ(launch(std::array<char, 4>(), 1.0F, 1U), TENON_OK);
  EXPECT_INVALID(launch(1, 1, 1), "args[0].kind says an integer or pointer; gemm takes a float");
  EXPECT_INVALID(launch(1.0F, 1, 1.0F), "args[2].kind says a float");
  EXPECT_INVALID(launch(1.0, 1, 1), "args[0].size is 8; gemm takes 4 bytes");
  EXPECT_INVALID(launch(1.0F), "arg_count is 1; gemm takes 3");
}

TEST(PtxSignatures, OfDamagedTextHaveNoEmptyParameter) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(kPtx.substr(0, 1 + random() % kPtx.size()));
    for (int i = 0; i < 3; ++i) text[random() % text.size()] = kPtx[random() % kPtx.size()];
    for (const auto& [name, params] : ReadPtxSignatures(text)) {
      for (const tenon_param& param : params.value_or(std::vector<tenon_param>())) {
        ASSERT_NE(param.size, 0) << text;
      }
    }
  }
}

}  // namespace
}  // namespace tenon::host
