// tenon-bench-sim [WORD]: the simulator's speed and memory, on the workloads whose names have WORD.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <span>

#include "codegen/support/embedded.h"
#include "tenon/sim.h"
#include "tests/bench/simulator/workload.h"

namespace tenon::embedded {
std::span<const EmbeddedFile> SimulatorKernels();
}

namespace tenon::bench {
namespace {

std::map<std::string, Workload>& Registry() {
  static std::map<std::string, Workload> registry;
  return registry;
}

// In a child, so that the peak memory is the workload's own.
bool Measure(const std::string& name, Workload workload) {
  std::printf("%-26s", name.c_str());
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    try {
      Simulation simulation;
      workload(simulation);
    } catch (const std::exception& error) {
      std::printf(" %s\n", error.what());
      std::exit(1);
    }
    std::exit(0);
  }
  int status = 1;
  rusage usage = {};
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) return false;
  std::printf("%10.1f\n", usage.ru_maxrss / 1024.0);
  return true;
}

}  // namespace

Workloads::Workloads(std::initializer_list<std::pair<std::string, Workload>> workloads) {
  Registry().insert(workloads.begin(), workloads.end());
}

Simulation::Simulation() {
  tenon_device* device = nullptr;
  host::Check(tenon_sim_open(nullptr, &device));
  device_.reset(device);
}

tenon_kernel* Simulation::GetKernel(const std::string& file, const std::string& name) {
  const std::span files = embedded::SimulatorKernels();
  const auto found = std::ranges::find(files, file + ".ptx", &EmbeddedFile::name);
  if (found == files.end()) throw std::runtime_error("kernels/ has no " + file);
  return host::GetKernel(modules_.emplace_back(host::LoadModule(device(), found->contents)).get(),
                         name);
}

void Simulation::Register(void* pointer, size_t bytes) {
  host::Check(tenon_sim_register_memory(device(), pointer, bytes));
}

void Simulation::Time(const std::function<void()>& launch) {
  uint64_t before = 0, after = 0;
  host::Check(tenon_sim_get_instruction_count(device(), &before));
  const std::clock_t start = std::clock();
  launch();
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  host::Check(tenon_sim_get_instruction_count(device(), &after));
  const double millions = (after - before) / 1e6;
  std::printf("%12.2f%16.0f%10.0f", seconds, millions, millions / seconds);
}

void Simulation::Check(bool right) {
  if (!right) throw std::runtime_error("the result is wrong");
}

}  // namespace tenon::bench

int main(int argc, char** argv) {
  const std::string word = argc > 1 ? argv[1] : "";
  std::printf("%-26s%12s%16s%10s%10s\n", "workload", "CPU seconds", "M instructions", "M/s",
              "peak MiB");
  int ran = 0, failed = 0;
  for (const auto& [name, workload] : tenon::bench::Registry()) {
    if (name.find(word) == std::string::npos) continue;
    ++ran;
    failed += !tenon::bench::Measure(name, workload);
  }
  if (ran == 0)
    std::fprintf(stderr, "tenon-bench-sim: no workload's name has '%s'\n", word.c_str());
  if (failed > 0) std::fprintf(stderr, "tenon-bench-sim: %d of the workloads failed\n", failed);
  return ran == 0 || failed > 0;
}
