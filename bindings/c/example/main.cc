// Runs the ring kernel on a Hopper GPU, or in the simulator where there is none, and checks it.
#include <tenon/host_cxx.h>
#include <tenon/sim.h>

#include <cstdio>

namespace host = tenon::host;

namespace {

constexpr uint32_t kBlocks = 8;
constexpr uint32_t kCluster = 4;

host::Device OpenHopperOrSimulator() {
  if (tenon_device_count() > 0) {
    host::Device gpu = host::OpenDevice(0);
    if (host::GetInfo(gpu.get()).sm == 90) return gpu;
  }
  tenon_device* simulator = nullptr;
  host::Check(tenon_sim_open(nullptr, &simulator));
  return host::Device(simulator);
}

bool Run(const char* ptx) {
  const host::Device device = OpenHopperOrSimulator();
  const tenon_device_info info = host::GetInfo(device.get());
  const host::Module module = host::LoadModuleFile(device.get(), ptx);
  const auto buffer = host::Allocate<uint32_t>(device.get(), kBlocks);
  host::Launch(host::GetKernel(module.get(), "ring"),
               {.grid = {kBlocks}, .block = {32}, .cluster = {kCluster}, .shared_bytes = 4},
               buffer.get());

  uint32_t received[kBlocks];
  host::Check(tenon_memory_copy(device.get(), received, buffer.get(), sizeof(received), nullptr));
  std::printf("%s: %u blocks in clusters of %u received", info.name, kBlocks, kCluster);
  bool right = true;
  for (uint32_t block = 0; block < kBlocks; ++block) {
    std::printf(" %u", received[block]);
    right &= received[block] == block / kCluster * kCluster + (block + kCluster - 1) % kCluster;
  }
  std::puts(right ? ", which is right." : ", which is WRONG.");
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: tenon-demo RING.ptx");
  return Run(argv[1]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tenon-demo: %s\n", error.what());
  return 1;
}
