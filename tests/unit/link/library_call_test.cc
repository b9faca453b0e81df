// tenon/link.h
#include <csignal>
#include <thread>

#include "tenon/link.h"
#include "tests/unit/link/fixture.h"

namespace tenon::testing {
namespace {

using LibraryCall = LinkTest;

struct Outcome {
  std::string data;
  std::string error;
  std::string warnings;
};

Outcome Call(std::string_view bytes, tenon_link_options options = {}) {
  const std::string toolkit = CudaDir();
  if (!options.arch) options.arch = "sm_90a";
  options.cuda_path = toolkit.c_str();
  const tenon_link_input input = {"jit", bytes.data(), bytes.size()};
  const tenon_link_result* result = tenon_link(&input, 1, &options);
  EXPECT_NE(result->data == nullptr, result->error == nullptr);
  Outcome outcome = {result->data ? std::string(result->data, result->size) : "",
                     result->error ? result->error : "", result->warnings};
  tenon_link_free(result);
  return outcome;
}

TEST_F(LibraryCall, GivesWhatTheCommandGives) {
  const std::string input = Clang(WgmmaSource(kStoreAll));
  const tenon_link_kernel kernel = {.name = "k", .max_threads = 128, .cluster_dims = {2}};
  EXPECT_EQ(Call(input, {.kernels = &kernel, .kernel_count = 1}).data,
            Ptx(input, {"--launch-bounds", "k=128", "--cluster-dims", "k=2"}));
  EXPECT_EQ(Call(input, {.format = TENON_LINK_CUBIN}).data, Ptx(input, {"--format", "cubin"}));
}

TEST_F(LibraryCall, ReadsNothingPastTheInput) {
  const std::string text = RankIr() + "garbage";
  EXPECT_THAT(Call(std::string_view(text).substr(0, RankIr().size())).data, HasSubstr(".entry k"));
}

TEST_F(LibraryCall, ReportsErrorsAndCarriesOn) {
  EXPECT_THAT(Call("define").error, HasSubstr("jit:1:"));
  EXPECT_THAT(Call(Tool({"llvm-as-22"}, RankIr()).substr(0, 400)).error, HasSubstr("truncated"));
  // LLVM's back end ends the process on this one, if left to.
  EXPECT_THAT(Call(KernelIr("call void @llvm.nvvm.tcgen05.wait.ld()")).error,
              HasSubstr("tcgen05.wait.ld"));
  EXPECT_THAT(Call(KernelIr(R"(call void asm sideeffect "frobnicate;", ""())"),
                   {.format = TENON_LINK_CUBIN})
                  .error,
              HasSubstr("frobnicate"));
  EXPECT_EQ(Call(RankIr()).data, Ptx(RankIr()));
}

TEST_F(LibraryCall, ReportsPtxasNotes) {
  EXPECT_THAT(Call(KernelIr("call void @tenon_setmaxnreg_dec(i32 40)",
                            "declare void @tenon_setmaxnreg_dec(i32)"),
                   {.format = TENON_LINK_CUBIN})
                  .warnings,
              HasSubstr("ptxas: (C75"));
}

TEST_F(LibraryCall, LeavesSignalsAlone) {
  ASSERT_NE(Call(RankIr(), {.format = TENON_LINK_CUBIN}).data, "");
  for (const int signal : {SIGINT, SIGTERM, SIGABRT, SIGILL}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
}

TEST_F(LibraryCall, RefusesBadArguments) {
  const tenon_link_options options = {.arch = "sm_90a"};
  const tenon_link_input huge = {nullptr, "", TENON_LINK_MAX_INPUT_BYTES + 1};
  for (const auto& [result, message] : {std::pair{tenon_link(&huge, 1, &options), "256 MiB"},
                                        {tenon_link(&huge, 1, nullptr), "options is NULL"},
                                        {tenon_link(nullptr, 0, &options), "no input"}}) {
    EXPECT_THAT(result->error, HasSubstr(message));
    tenon_link_free(result);
  }
}

TEST_F(LibraryCall, ThreadsDoNotDisturbEachOther) {
  const std::string pointer =
      KernelIr("store ptr addrspace(3) @x, ptr %out", "@x = addrspace(3) global i32 undef");
  const std::vector<std::pair<std::string, tenon_link_options>> jobs = {
      {Clang(WgmmaSource(kStoreAll)), {}},
      {RankIr(), {.arch = "sm_100a", .format = TENON_LINK_CUBIN}},
      {RankIr(), {.format = TENON_LINK_CUBIN}},
      {pointer, {}},
      {"target datalayout = \"e-p3:32:32-i64:64\"\n" + pointer, {}},
      {KernelIr("call void @llvm.nvvm.tcgen05.wait.ld()"), {}}};
  std::vector<std::vector<Outcome>> outcomes(jobs.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(jobs.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      threads.emplace_back([&, i] {
        while (outcomes[i].size() < 10) outcomes[i].push_back(Call(jobs[i].first, jobs[i].second));
      });
    }
  }
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Outcome alone = Call(jobs[i].first, jobs[i].second);
    EXPECT_EQ(alone.error.empty(), i + 1 < jobs.size());
    for (const Outcome& outcome : outcomes[i]) {
      EXPECT_EQ(outcome.data, alone.data);
      EXPECT_EQ(outcome.error, alone.error);
    }
  }
}

}  // namespace
}  // namespace tenon::testing
