// The simulator as a device of the host API.
#include <cfenv>
#include <set>
#include <thread>

#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr char kTakesTickets[] =
    "atom.global.add.u32 %r0, [%in], 1; st.global.u32 [%own_out], %r0;";

std::vector<uint32_t> Tickets(uint64_t seed) {
  Simulator simulator(KernelOf(kTakesTickets));
  EXPECT_EQ(simulator.Run(seed, kManyBlocks), "");
  return simulator.Output(20 * 64);
}

std::string LoadError(const std::string& ptx, const char* target = "sm_90a") {
  try {
    return Simulator(ptx, {.target = target}).Run(0, kOneWarp);
  } catch (const host::Error& error) {
    return error.what();
  }
}

TEST(Device, ASeedChoosesTheOrderAndReplaysIt) {
  std::set<std::vector<uint32_t>> orders;
  for (uint64_t seed = 0; seed < 8; ++seed) orders.insert(Tickets(seed));
  EXPECT_EQ(orders.size(), 8);
  EXPECT_TRUE(orders.contains(Tickets(5)));
}

TEST(Device, HostThreadsSimulateSideBySide) {
  std::vector<uint32_t> other;
  std::thread thread([&] { other = Tickets(3); });
  const std::vector<uint32_t> mine = Tickets(3);
  thread.join();
  EXPECT_EQ(mine, other);
}

TEST(Device, WorksAfterAnError) {
  Simulator simulator(KernelOf("ld.global.u32 %r0, [%in]; st.global.u32 [%own_out], 7;"));
  EXPECT_NE(simulator.Run("k", 0, kOneWarp, simulator.out, nullptr), "");
  EXPECT_EQ(simulator.Run(0, kOneWarp), "");
  EXPECT_EQ(simulator.out[31], 7);
}

TEST(Device, PassesEveryKindOfArgument) {
  Simulator simulator(R"(.version 8.0
      .target sm_80
      .entry k(.param .u8 a, .param .f64 b, .param .f32 c, .param .align 4 .b8 d[8], .param .u64 out) {
        .reg .b32 %r<4>; .reg .b64 %out, %b;
        ld.param.u8 %r0, [a]; ld.param.f64 %b, [b]; ld.param.f32 %r2, [c]; ld.param.u32 %r3, [d + 4];
        cvt.rzi.u32.f64 %r1, %b; cvt.rzi.u32.f32 %r2, %r2;
        ld.param.u64 %out, [out];
        st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};
      })");
  const struct {
    uint32_t first, second;
  } pair = {4, 5};
  ASSERT_EQ(simulator.Run("k", 0, kOneWarp, uint8_t{1}, 2.5, 3.5F, pair, simulator.out), "");
  EXPECT_THAT(simulator.Output(4), testing::ElementsAre(1, 2, 3, 5));
  EXPECT_THAT(simulator.Run("k", 0, kOneWarp, uint8_t{1}, 2.5, 3.5, pair, simulator.out),
              HasSubstr("args[2].size is 8"));
  EXPECT_THAT(simulator.Run("k", 0, kOneWarp, uint8_t{1}), HasSubstr("takes 5"));
}

TEST(Device, HonoursAKernelsDirectives) {
  Simulator simulator(R"(.version 8.0
      .target sm_90
      .entry k(.param .u64 out) .reqntid 64 .reqnctapercluster 2 {
        .reg .b32 %r; .reg .b64 %out;
        ld.param.u64 %out, [out]; mov.u32 %r, %cluster_nctarank; red.global.max.u32 [%out], %r;
      })");
  EXPECT_THAT(simulator.Run("k", 0, {.grid = {2}, .block = {32}}, simulator.out),
              HasSubstr("64x1x1"));
  EXPECT_EQ(simulator.Run("k", 0, {.grid = {2}, .block = {64}}, simulator.out), "");
  EXPECT_EQ(simulator.out[0], 2);
}

TEST(Device, NamesWhatItCannotRunAndItsLine) {
  const std::string start = ".version 8.0\n.target sm_80\n.entry k() {\n.reg .b32 %r;\n";
  EXPECT_THAT(LoadError(start + "suq.width.b32 %r, [%r];}"),
              AllOf(HasSubstr("PTX line 5: suq.width.b32"), HasSubstr("no model")));
  EXPECT_THAT(LoadError(start + "mov.u32 %r, %q;}"),
              HasSubstr("line 5: mov.u32: %q is not declared"));
  EXPECT_THAT(LoadError(start + "ld.global.u64 %r, [0];}"), HasSubstr("%r has 32 bits, where 64"));
  EXPECT_THAT(LoadError(start + "bra nowhere;}"), HasSubstr("no label nowhere"));
  EXPECT_THAT(LoadError(start + "call tenon_tid_x;}"), HasSubstr("link the kernel with Tenon"));
  EXPECT_THAT(LoadError(start + "barrier.cluster.wait;}"), HasSubstr("needs sm_90"));
  EXPECT_THAT(LoadError(start + ".local .b8 a[600000];}"), HasSubstr("more than 524288 bytes"));
  EXPECT_THAT(LoadError(KernelOf(""), "sm_100a"), HasSubstr("the PTX is for sm_90a"));
}

TEST(Device, UsesRegisteredMemoryInPlace) {
  Simulator simulator(KernelOf("st.global.u32 [%own_out], %t;"));
  std::vector<uint32_t> words(33);
  const auto run = [&](uint32_t* out) {
    return simulator.Run("k", 0, kOneWarp, out, simulator.in);
  };
  host::Check(tenon_sim_register_memory(simulator.device(), words.data(), 80));
  host::Check(tenon_sim_register_memory(simulator.device(), &words[16], 64));
  ASSERT_EQ(run(words.data()), "");
  EXPECT_EQ(words[31], 31);
  EXPECT_THAT(run(&words[1]), HasSubstr("address out of range"));
  host::Check(tenon_sim_unregister_memory(simulator.device(), &words[16]));
  EXPECT_THAT(run(words.data()), HasSubstr("address out of range"));
}

TEST(Device, TheProgressHandlerStopsALaunch) {
  Simulator simulator(KernelOf("again: red.global.add.u32 [%out], 1; bra again;"));
  const auto stop = [](const char*, uint64_t finished, uint64_t blocks, void*) -> int32_t {
    return finished == 0 && blocks == 1;
  };
  host::Check(tenon_sim_set_progress_handler(simulator.device(), stop, nullptr));
  EXPECT_THAT(simulator.Run(0, kOneWarp), HasSubstr("k was stopped"));
}

TEST(Device, IgnoresAndKeepsTheCallersRounding) {
  Simulator simulator(KernelOf("add.f32 %f0, 1.0, 0f33000000; st.global.f32 [%own_out], %f0;"));
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(simulator.Run(0, kOneWarp), "");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(simulator.out[0], 0x3f800000);
}

TEST(Device, AReportAndTheRecordOfCallsFollowInlining) {
  Simulator simulator(KernelOf(R"(
      .loc 1 40 1
      .loc 2 7 1, function_name $helper, inlined_at 1 40 1
      .loc 4 9 1, function_name $helper, inlined_at 2 7 1
      .loc 3 1 0, function_name $outer, inlined_at 4 9 1
      .loc 3 2 0, function_name $inner, inlined_at 3 1 0
      trap;)") + R"(
      .file 1 "kernel.cc"
      .file 2 "helper.h"
      .file 3 "<tenon>"
      .file 4 "/usr/include/library.h"
      .section .debug_str {
        $helper: .b8 102, 0
        $outer: .b8 116, 101, 110, 111, 110, 95, 97, 0
        $inner: .b8 95, 90, 55, 116, 101, 110, 111, 110, 95, 98, 118, 0
      })");
  EXPECT_THAT(simulator.Run(0, kOneWarp),
              HasSubstr("at helper.h:7, in tenon_a, inlined at kernel.cc:40"));
  std::string calls;
  const auto add = [](const char* name, void* text) {
    static_cast<std::string*>(text)->append(name) += ' ';
  };
  for (int i = 0; i < 2; ++i) host::Check(tenon_sim_take_calls(simulator.device(), add, &calls));
  EXPECT_EQ(calls, "tenon_a tenon_b ");
}

}  // namespace
}  // namespace tenon::sim
