// What the checked build and its trace cost the GEMM. All three are loaded as PTX, which takes
// the driver a minute in all.
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "codegen/support/embedded.h"
#include "intrinsics/gemm/gemm.h"
#include "tests/bench/gemm_workload.h"

namespace tenon::embedded {
std::span<const EmbeddedFile> CheckedGemm();  // the plain image, then the checked
}

namespace tenon::bench {

// NOLINTBEGIN(concurrency-mt-unsafe): it has one thread
TENON_BENCH(checked) {
  for (const auto [m, n, k] :
       {std::array<int64_t, 3>{4096, 4096, 4096}, {8192, 8192, 8192}, {8192, 8192, 1024}}) {
    const std::string name = absl::StrCat("checked/gemm/", m, "x", n, "x", k);
    if (!bench.Selected(name)) continue;
    const GemmWorkload workload(bench, {.m = m, .n = n, .k = k});
    const gemm::Problem& problem = workload.problem();
    const gemm::Image plain_image = {"plain_256.ptx", embedded::CheckedGemm()[0].contents};
    const gemm::Image checked_image = {"plain_256.ptx", embedded::CheckedGemm()[1].contents};
    gemm::Gemm built_in(bench.device(), embedded::GemmForGpu());
    gemm::Gemm plain(bench.device(), {&plain_image, 1});
    gemm::Gemm checked(bench.device(), {&checked_image, 1});
    gemm::Gemm traced(bench.device(), {&checked_image, 1});
    const std::vector<gemm::Plan> plans = built_in.Plans(problem);
    const auto plan = std::ranges::find(plans, 256, &gemm::Plan::width);
    if (plan == plans.end()) throw std::runtime_error(name + " has no plan of width 256");

    // A module is loaded by its first launch.
    setenv("TENON_TRACE", (std::filesystem::temp_directory_path() / "tenon-trace").c_str(), 1);
    traced.Run(problem, *plan);
    unsetenv("TENON_TRACE");
    const auto contestant = [&](const char* label, gemm::Gemm& gemm) {
      const auto launch = [&] { gemm.Run(problem, *plan); };
      return Contestant{label, launch, [&workload, launch] { workload.Check(launch); }};
    };
    bench.Compare({.name = name,
                   .contestants = {contestant("plain", plain), contestant("checked", checked),
                                   contestant("traced", traced)},
                   .flops = workload.Flops()});
  }
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace tenon::bench
