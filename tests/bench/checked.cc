// What the checked build and its trace cost the GEMM. Each is loaded as PTX, which takes the
// driver half a minute in all.
#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "absl/strings/str_cat.h"
#include "codegen/support/embedded.h"
#include "intrinsics/gemm/gemm.h"
#include "tests/bench/gemm_workload.h"

namespace tenon::embedded {
std::span<const EmbeddedFile> CheckedGemm();  // the plain image, then the checked
}

namespace tenon::bench {
namespace {

// The traces go to tenon-trace, in the folder for temporary files.
class Builds {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): it has one thread
  Builds(tenon_device* device, std::string_view plain, std::string_view checked) {
    modules_[0] = host::LoadModule(device, plain);
    modules_[1] = host::LoadModule(device, checked);
    setenv("TENON_CHECKS", "waits", 1);
    modules_[2] = host::LoadModule(device, checked);
    unsetenv("TENON_CHECKS");
    setenv("TENON_TRACE", (std::filesystem::temp_directory_path() / "tenon-trace").c_str(), 1);
    modules_[3] = host::LoadModule(device, checked);
    unsetenv("TENON_TRACE");
  }
  // NOLINTEND(concurrency-mt-unsafe)

  // `check` gets a function that launches.
  std::vector<Contestant> Contestants(const std::string& name, const auto& launch,
                                      const auto& check) const {
    std::vector<Contestant> contestants;
    for (const char* label : {"plain", "checked", "waits", "traced"}) {
      tenon_kernel* kernel = host::GetKernel(modules_[contestants.size()].get(), name);
      const auto own = [=] { launch(kernel); };
      contestants.push_back({label, own, [=] { check(own); }});
    }
    return contestants;
  }

 private:
  std::array<host::Module, 4> modules_;
};

void CompareGemms(Bench& bench) {
  std::optional<Builds> builds;
  for (const auto [m, n, k] :
       {std::array<int64_t, 3>{4096, 4096, 4096}, {8192, 8192, 8192}, {8192, 8192, 1024}}) {
    const std::string name = absl::StrCat("checked/gemm/", m, "x", n, "x", k);
    if (!bench.Selected(name)) continue;
    const std::span images = embedded::CheckedGemm();
    if (!builds) builds.emplace(bench.device(), images[0].contents, images[1].contents);
    const GemmWorkload workload(bench, {.m = m, .n = n, .k = k});
    gemm::Gemm gemm(bench.device(), embedded::GemmForGpu());
    const std::vector<gemm::Plan> plans = gemm.Plans(workload.problem());
    const auto plan = std::ranges::find_if(
        plans, [](const gemm::Plan& p) { return p.height == 128 && p.width == 256; });
    if (plan == plans.end()) throw std::runtime_error(name + " has no plan of 128 x 256");
    const auto launch = [&](tenon_kernel* kernel) { gemm.Run(workload.problem(), *plan, kernel); };
    const auto check = [&](const auto& own) { workload.Check(own); };
    bench.Compare({.name = name,
                   .contestants = builds->Contestants("gemm", launch, check),
                   .flops = workload.Flops()});
  }
}

}  // namespace

TENON_BENCH(checked) { CompareGemms(bench); }

}  // namespace tenon::bench
