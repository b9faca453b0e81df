#include "tests/conformance/cases/work.h"

#include "tenon/launch_control.h"
#include "tests/conformance/kernels/launch_control.h"

namespace tenon::conform {
namespace {

constexpr const char* kKernels[] = {"launch_control_slots", "work_simple", "work_requested",
                                    "work_scheduled"};

std::string Shape(tenon_dim3 size) { return Text(size.x, "x", size.y, "x", size.z); }

}  // namespace

void OnBothForms(Case test) {
  test.family = "launch_control";
  if (test.kernel.empty()) test.kernel = test.name;
  Register(test);
  test.name += "_sm_100a";
  test.target = "sm_100a";
  Register(test);
}

Workloads::Workloads(Context& c, uint32_t capacity)
    : c_(c),
      most_blocks_(c.simulated() ? 48 : 2048),
      counts_(c.Output<uint32_t>(size_t{capacity} * most_blocks_)) {
  // Loading a kernel may wait for the device, which a capture forbids.
  for (const char* name : kKernels) c.Kernel(name);
}

void Workloads::Clear() {
  launched_.clear();
  counts_.Fill(0);
}

tenon_dim3 Workloads::RandomCluster() {
  if (Random(0, 4) == 0) return {};
  const uint32_t blocks = Random(1, Random(0, 3) != 0 ? 4 : c_.simulated() ? 8 : 16);
  const auto divisor = [&](uint32_t number) {
    uint32_t factor = Random(1, number);
    while (number % factor != 0) ++factor;
    return factor;
  };
  const uint32_t x = divisor(blocks);
  const uint32_t y = divisor(blocks / x);
  return {x, y, blocks / x / y};
}

void Workloads::LaunchRandom(tenon_stream stream, uint32_t flags) {
  const tenon_dim3 cluster = RandomCluster();
  const uint32_t most = most_blocks_ / Blocks(cluster);
  const uint32_t z = Random(1, 2), y = Random(1, 3);
  const tenon_dim3 clusters = {Random(1, most / y / z), y, z};
  const uint32_t threads = Random(33, c_.simulated() ? 40 : 160);
  tenon_launch_config config = {
      .grid = Times(cluster, clusters),
      .block = {threads},
      .cluster = cluster,
      .shared_bytes = Random(0, 1) != 0 ? HalfOfShared(c_) : uint32_t{TENON_WORK_BYTES},
      .stream = stream,
      .flags = flags};
  uint32_t* counts = counts_.data() + launched_.size() * most_blocks_;
  void* state = Random(0, 9) != 0 ? host::ClcState(c_.device(), stream) : nullptr;
  const uint32_t delay = Random(0, 2) * 8;

  const uint32_t form = Random(0, 3);
  tenon_kernel* kernel = c_.Kernel(kKernels[form]);
  const uint32_t pieces = form == 0 ? Blocks(clusters) : std::max(Random(0, most), Random(0, most));
  const uint32_t depth = Random(1, form == 0 ? 3 : 4);
  if (form != 0 && Random(0, 1) == 0) host::SetWorkGrid(kernel, pieces, config);
  launched_.push_back(
      {Text(kKernels[form], " with ", pieces, " pieces, grid ", Shape(config.grid), ", cluster ",
            Shape(cluster), ", depth ", depth, state ? "" : " and a null state"),
       pieces * Blocks(cluster), form == 3 ? threads - 32 : threads});
  c_.Note(launched_.back().description);
  if (form == 0) {
    const uint32_t budget = Random(0, 3) == 0 ? Random(0, 3) : UINT32_MAX;
    host::Launch(kernel, config, counts, state, depth, budget, delay, Flaw::kNone);
  } else {
    host::Launch(kernel, config, counts, state, pieces, delay, depth);
  }
}

void Workloads::ExpectRuns(uint32_t runs) {
  host::Check(tenon_device_synchronize(c_.device()));
  const std::vector<uint32_t> counts = counts_.Read();
  auto first = counts.begin();
  for (const Launched& launch : launched_) {
    c_.Note(launch.description);
    std::vector<uint32_t> expected(most_blocks_);
    std::fill_n(expected.begin(), launch.blocks, runs * launch.threads);
    c_.Expect(std::vector(first, first + most_blocks_), expected, "each block's count");
    first += most_blocks_;
  }
}

}  // namespace tenon::conform
