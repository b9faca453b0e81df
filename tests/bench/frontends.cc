// One GEMM, as C++ and as each other language's compiler built it.
#include <filesystem>
#include <random>

#include "absl/flags/flag.h"
#include "absl/strings/str_cat.h"
#include "tests/bench/bench.h"
#include "tests/conformance/frontend_gemm/maps.h"
#include "tests/conformance/oracle.h"

ABSL_FLAG(std::vector<std::string>, modules, {},
          "PTX files or cubins with a frontend_gemm, to time beside the one in C++");

namespace tenon::bench {
namespace {

template <typename T>
host::Memory<T> Upload(tenon_device* device, const std::vector<T>& values) {
  host::Memory<T> memory = host::Allocate<T>(device, values.size());
  host::Check(
      tenon_memory_copy(device, memory.get(), values.data(), values.size() * sizeof(T), nullptr));
  return memory;
}

std::vector<uint16_t> RandomBf16(size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> value(-1, 1);
  std::vector<uint16_t> values(count);
  for (uint16_t& bits : values) bits = conform::ToBf16(value(random));
  return values;
}

void CompareLanguages(Bench& bench, uint32_t m, uint32_t n, uint32_t k) {
  const std::string name = absl::StrCat("frontends/", m, "x", n, "x", k);
  if (!bench.Selected(name)) return;
  tenon_device* device = bench.device();
  const size_t outputs = size_t{m} * n;
  const auto a = Upload(device, RandomBf16(size_t{m} * k, 1));
  const auto b = Upload(device, RandomBf16(size_t{n} * k, 2));
  const auto c = host::Allocate<uint16_t>(device, outputs);
  const auto maps = Upload(device, frontends::GemmMaps(device, a.get(), b.get(), c.get(), m, n, k));
  const auto launch = [&](tenon_kernel* kernel) {
    host::Launch(kernel, frontends::GemmLaunch(m, n), maps.get(), maps.get() + 1, maps.get() + 2,
                 k);
  };
  const auto result = [&](tenon_kernel* kernel) {
    std::vector<uint16_t> values(outputs);
    host::Check(tenon_memory_fill(device, c.get(), 0xFF, 2 * outputs, nullptr));
    launch(kernel);
    host::Check(tenon_memory_copy(device, values.data(), c.get(), 2 * outputs, nullptr));
    return values;
  };

  // The conformance suite checks the C++ kernel, and the same algorithm gives the same bits.
  tenon_kernel* reference = bench.GetKernel("frontend_gemm", "frontend_gemm");
  const std::vector<uint16_t> expected = result(reference);
  Comparison comparison = {
      .name = name, .contestants = {{"C++", [&] { launch(reference); }}}, .flops = 2.0 * m * n * k};
  std::vector<host::Module> modules;
  for (const std::string& path : absl::GetFlag(FLAGS_modules)) {
    modules.push_back(host::LoadModuleFile(device, path));
    tenon_kernel* kernel = host::GetKernel(modules.back().get(), "frontend_gemm");
    if (result(kernel) != expected)
      throw std::runtime_error(path + " gives another result than C++");
    comparison.contestants.push_back(
        {std::filesystem::path(path).stem(), [&launch, kernel] { launch(kernel); }});
  }
  bench.Compare(comparison);
}

}  // namespace

TENON_BENCH(frontends) {
  if (absl::GetFlag(FLAGS_modules).empty()) return;
  CompareLanguages(bench, 4096, 4096, 4096);
  CompareLanguages(bench, 2048, 6144, 1024);
}

}  // namespace tenon::bench
