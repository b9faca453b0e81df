// For libFuzzer: parses its input as PTX, then loads and launches each kernel. Any error is right,
// and any crash, hang or sanitizer report is a bug.
#include <cstring>

#include "intrinsics/sim/ptx/syntax.h"
#include "tenon/host_cxx.h"
#include "tenon/sim.h"

namespace tenon {
namespace {

constexpr size_t kBufferBytes = 16384;
constexpr size_t kMostParameterBytes = 4096;

host::Device OpenQuietSimulator(std::string_view target) {
  const std::string name(target);
  const tenon_sim_options options = {.target = name.c_str(), .multiprocessors = 2};
  tenon_device* device = nullptr;
  host::Check(tenon_sim_open(&options, &device));
  tenon_sim_set_report_handler(device, [](const tenon_sim_report*, void*) {}, nullptr);
  // Stops a launch at its first sign of being long.
  tenon_sim_set_progress_handler(
      device, [](const char*, uint64_t, uint64_t, void*) { return 1; }, nullptr);
  return host::Device(device);
}

// Each 8-byte parameter points to one buffer, which starts with a tensor map of its second half.
void Launch(tenon_device* device, tenon_module* module, const sim::ptx::Function& function) {
  tenon_kernel* kernel = host::GetKernel(module, std::string(function.name));
  const auto buffer = host::Allocate<char>(device, kBufferBytes);
  char* const pointer = buffer.get();
  const tenon_tensor_map map = host::EncodeTensorMap(device, {.element = TENON_ELEMENT_U32,
                                                              .rank = 2,
                                                              .base = pointer + kBufferBytes / 2,
                                                              .sizes = {32, 32},
                                                              .pitches = {128},
                                                              .box = {8, 8}});
  host::Check(tenon_memory_fill(device, pointer, 0, kBufferBytes, nullptr));
  host::Check(tenon_memory_copy(device, pointer, &map, sizeof(map), nullptr));

  static const uint8_t kTwo[kMostParameterBytes] = {2};
  std::vector<tenon_arg> args;
  for (const sim::ptx::Variable& parameter : function.parameters) {
    const uint64_t bytes = parameter.bytes();
    if (bytes > kMostParameterBytes) return;
    const void* value = kTwo;
    if (bytes == sizeof(pointer)) value = static_cast<const void*>(&pointer);
    if (bytes == sizeof(map)) value = &map;
    args.push_back({value, static_cast<uint32_t>(bytes),
                    parameter.is_array                ? TENON_ARG_STRUCT
                    : parameter.type.starts_with('f') ? TENON_ARG_FLOAT
                                                      : TENON_ARG_INTEGER});
  }
  for (const tenon_launch_config& config :
       {tenon_launch_config{.grid = {1}, .block = {1}, .shared_bytes = 8192},
        tenon_launch_config{.grid = {2}, .block = {128}, .cluster = {2}, .shared_bytes = 8192}}) {
    tenon_launch(kernel, &config, args.data(), args.size());
  }
}

}  // namespace
}  // namespace tenon

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  using namespace tenon;
  const std::string_view text(data, size);
  const sim::ptx::Module syntax = sim::ptx::Parse(text);
  const host::Device device = OpenQuietSimulator(syntax.target);
  const host::Module module = host::LoadModule(device.get(), text);
  for (const sim::ptx::Function& function : syntax.functions) {
    if (function.is_kernel) Launch(device.get(), module.get(), function);
  }
  return 0;
} catch (const tenon::host::Error&) {
  return 0;
}
