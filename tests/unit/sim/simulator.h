// A simulated device with one module, for tests.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host_cxx.h"
#include "tenon/sim.h"

namespace tenon::sim {

// `body` in a kernel k(out, in). It has those as %out and %in; %t, %lane, %warp, %block and %rank;
// %shared, the launch's shared memory; %first, true in thread 0; %own_out, %own_in and %own_shared,
// the thread's word of each; and the spare registers %p0-3, %r0-7, %f0-3 and %d0-3.
inline std::string KernelOf(std::string_view body, std::string_view before = "",
                            std::string_view target = "sm_90a") {
  return ".version 8.8\n.target " + std::string(target) + "\n.address_size 64\n" +
         std::string(before) + R"(
    .extern .shared .align 1024 .b8 dynamic[];
    .entry k(.param .u64 out, .param .u64 in) {
      .reg .pred %first, %p<4>;
      .reg .b32 %t, %lane, %warp, %block, %rank, %shared, %own_shared, %r<8>;
      .reg .f32 %f<4>;
      .reg .b64 %out, %in, %own_out, %own_in, %d<4>;
      ld.param.u64 %out, [out];
      ld.param.u64 %in, [in];
      mov.u32 %t, %tid.x;
      mov.u32 %lane, %laneid;
      shr.u32 %warp, %t, 5;
      mov.u32 %block, %ctaid.x;
      mov.u32 %rank, %cluster_ctarank;
      mov.u32 %shared, dynamic;
      setp.eq.u32 %first, %t, 0;
      mad.lo.u32 %own_shared, %t, 4, %shared;
      mov.u32 %r0, %ntid.x;
      mad.lo.u32 %r0, %block, %r0, %t;
      mad.wide.u32 %own_out, %r0, 4, %out;
      mad.wide.u32 %own_in, %r0, 4, %in;
)" + std::string(body) +
         "\n}\n";
}

class Simulator {
 public:
  static constexpr size_t kWords = 16 << 10;

  struct Place {
    std::string role, file, function, instruction;
    uint32_t line, ptx_line;
    tenon_dim3 block, thread;
  };
  struct Report {
    bool is_error;
    std::string kind, text;
    std::vector<Place> places;
  };

  explicit Simulator(std::string_view ptx, tenon_sim_options options = {}) {
    tenon_device* device = nullptr;
    host::Check(tenon_sim_open(&options, &device));
    device_.reset(device);
    host::Check(tenon_sim_set_report_handler(device, Keep, this));
    module_ = host::LoadModule(device, ptx);
    out = Allocate<uint32_t>(kWords);
    in = Allocate<uint32_t>(kWords);
    for (uint32_t i = 0; i < kWords; ++i) in[i] = i;
  }
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  tenon_device* device() const { return device_.get(); }
  tenon_module* module() const { return module_.get(); }

  // Zeroed. Simulated memory is the host's, so tests use it directly.
  template <class T>
  T* Allocate(size_t count) {
    memory_.push_back(host::Allocate<char>(device(), count * sizeof(T)));
    host::Check(tenon_memory_fill(device(), memory_.back().get(), 0, count * sizeof(T), nullptr));
    return reinterpret_cast<T*>(memory_.back().get());
  }

  // The error, or else the first warning, which starts with "warning: ". Empty if there is neither.
  template <class... Args>
  std::string Run(const std::string& kernel, uint64_t seed, const tenon_launch_config& config,
                  const Args&... args) {
    reports.clear();
    host::Check(tenon_sim_set_seed(device(), seed));
    try {
      host::Launch(host::GetKernel(module(), kernel), config, args...);
    } catch (const host::Error& error) {
      return error.what();
    }
    return reports.empty() ? "" : reports[0].text;
  }
  // Of k(out, in).
  std::string Run(uint64_t seed, const tenon_launch_config& config) {
    return Run("k", seed, config, out, in);
  }
  std::vector<uint32_t> Output(size_t count) const { return {out, out + count}; }

  uint32_t* out;  // kWords zeros
  uint32_t* in;   // in[i] is i
  std::vector<Report> reports;

 private:
  static void Keep(const tenon_sim_report* report, void* self) {
    Report kept = {report->is_error != 0, report->kind, report->text};
    for (uint32_t i = 0; i < report->place_count; ++i) {
      const tenon_sim_place& at = report->places[i];
      kept.places.push_back({at.role, at.file, at.function, at.instruction, at.line, at.ptx_line,
                             at.block, at.thread});
    }
    static_cast<Simulator*>(self)->reports.push_back(std::move(kept));
  }

  host::Device device_;
  host::Module module_;
  std::vector<host::Memory<char>> memory_;
};

}  // namespace tenon::sim
