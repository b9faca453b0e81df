// What the checked build and its trace cost the GEMM, and the Mojo example's attention. Each is
// loaded as PTX, which takes the driver most of a minute in all.
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "absl/flags/flag.h"
#include "absl/strings/str_cat.h"
#include "codegen/support/embedded.h"
#include "intrinsics/gemm/gemm.h"
#include "tests/bench/gemm_workload.h"

ABSL_FLAG(std::vector<std::string>, attention, {},
          "For checked/attention: the PTX of attention_128_full from `tenon mojo ptx`, and then "
          "from `tenon mojo ptx --checked`");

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
  std::vector<Contestant> Contestants(const auto& launch, const auto& check) const {
    std::vector<Contestant> contestants;
    for (const char* label : {"plain", "checked", "waits", "traced"}) {
      tenon_module* module = modules_[contestants.size()].get();
      tenon_kernel* kernel = host::GetKernel(module, host::ListKernels(module).front());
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
                   .contestants = builds->Contestants(launch, check),
                   .flops = workload.Flops()});
  }
}

std::string Contents(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void CompareAttention(Bench& bench, const Builds& builds, uint32_t heads, uint32_t length) {
  constexpr uint32_t kHeadSize = 128;
  const std::string name = absl::StrCat("checked/attention/", heads, "x", length);
  if (!bench.Selected(name)) return;
  tenon_device* device = bench.device();
  // Its A is Q, K and V, one after the other, and its C is O.
  const int64_t rows = int64_t{heads} * length;
  const GemmWorkload random(bench, {.m = 3 * rows, .n = kHeadSize, .k = kHeadSize});
  const auto* inputs = static_cast<const uint16_t*>(random.problem().a.base);
  void* output = random.problem().c;
  const auto map = [&](const void* base, uint32_t box_rows) {
    return host::EncodeTensorMap(
        device, {.element = TENON_ELEMENT_BF16,
                 .rank = 3,
                 .base = base,
                 .sizes = {kHeadSize, length, heads},
                 .pitches = {uint64_t{2} * kHeadSize, uint64_t{2} * kHeadSize * length},
                 .box = {64, box_rows, 1},
                 .swizzle_bytes = 128});
  };
  const size_t values = rows * kHeadSize;
  const std::array maps = {map(inputs, 128), map(inputs + values, 128),
                           map(inputs + 2 * values, 128), map(output, 16)};
  const auto log_sum_exp = host::Allocate<float>(device, rows);
  const auto state = host::Allocate<uint64_t>(device, 1);
  host::Check(tenon_memory_fill(device, state.get(), 0, sizeof(uint64_t), nullptr));
  const tenon_launch_config config = {.grid = {host::GetInfo(device).multiprocessors},
                                      .block = {384},
                                      .shared_bytes = 7 * 256 * kHeadSize + 2048};
  const auto launch = [&](tenon_kernel* kernel) {
    host::Launch(kernel, config, maps[0], maps[1], maps[2], maps[3], log_sum_exp.get(), state.get(),
                 heads, 1U, 1U, length, length);
  };
  std::vector<uint16_t> expected;  // the plain kernel's, which the example checks
  const auto check = [&](const auto& own) {
    std::vector<uint16_t> result(values);
    host::Check(tenon_memory_fill(device, output, 0xFF, 2 * values, nullptr));
    own();
    host::Check(tenon_memory_copy(device, result.data(), output, 2 * values, nullptr));
    if (expected.empty()) expected = result;
    if (result != expected || result.back() == 0xFFFF) throw std::runtime_error("O is wrong");
  };
  bench.Compare({.name = name,
                 .contestants = builds.Contestants(launch, check),
                 .flops = 4.0 * static_cast<double>(values) * length});
}

}  // namespace

TENON_BENCH(checked) {
  CompareGemms(bench);
  const std::vector<std::string> paths = absl::GetFlag(FLAGS_attention);
  if (paths.empty()) return;
  if (paths.size() != 2) throw std::runtime_error("--attention takes two files");
  const Builds builds(bench.device(), Contents(paths[0]), Contents(paths[1]));
  CompareAttention(bench, builds, 16, 8192);
  CompareAttention(bench, builds, 256, 1024);
}

}  // namespace tenon::bench
