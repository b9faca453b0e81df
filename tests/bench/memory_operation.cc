// Atomic updates of 16 bytes a thread, 16 or 256 threads to an address, against CUDA's functions.
#include <stdexcept>

#include "tests/bench/bench.h"

namespace tenon::bench {

TENON_BENCH(memory_operation) {
  constexpr uint32_t kThreads = 1 << 20;
  tenon_device* device = bench.device();
  for (const std::string operation : {"add_f32", "add_bf16", "max_f32"}) {
    for (const uint32_t vectors : {kThreads / 16, kThreads / 256}) {
      const std::string name = "memory_operation/" + operation + " on " + std::to_string(vectors);
      if (!bench.Selected(name)) continue;
      const size_t bytes = size_t{16} * vectors;
      const auto out = host::Allocate<char>(device, bytes);
      const auto clear = [&] {
        host::Check(tenon_memory_fill(device, out.get(), 0, bytes, nullptr));
      };
      const auto launcher = [&](const std::string& prefix) {
        return [&, kernel = bench.GetKernel("memory_operation", prefix + operation)] {
          host::Launch(kernel, {.grid = {kThreads / 256}, .block = {256}}, out.get(), vectors);
        };
      };
      const auto ours = launcher("ours_"), theirs = launcher("cuda_");
      const auto result = [&](const auto& launch) {
        clear();
        launch();
        std::vector<char> values(bytes);
        host::Check(tenon_memory_copy(device, values.data(), out.get(), bytes, nullptr));
        return values;
      };
      const auto check = [&] {
        if (result(ours) != result(theirs)) throw std::runtime_error("the results differ");
      };
      bench.Compare({.name = name,
                     .contestants = {{"tenon", ours, check, clear}, {"cuda", theirs, {}, clear}},
                     .bytes = 16.0 * kThreads});
    }
  }
}

}  // namespace tenon::bench
