// The host API's back end for the simulator. A launch runs to its end before it returns.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/machine/launch.h"
#include "tenon/sim.h"

namespace tenon::sim {

class Device final : public tenon_device {
 public:
  explicit Device(const tenon_sim_options& options);

  void Synchronize() override;
  tenon_stream CreateStream() override { return new char; }
  void DestroyStream(tenon_stream stream) override { delete static_cast<char*>(stream); }
  void SynchronizeStream(tenon_stream /*stream*/) override { Synchronize(); }

  void* Allocate(size_t bytes) override;
  void Free(void* pointer) override;
  void Copy(void* destination, const void* source, size_t bytes, tenon_stream stream) override;
  void Fill(void* destination, uint8_t value, size_t bytes, tenon_stream stream) override;

  tenon_tensor_map EncodeTensorMap(const tenon_tensor_map_desc& desc) override;
  std::unique_ptr<tenon_module> LoadModule(std::string_view image) override;

  tenon_occupancy Occupancy(const Program& program, const tenon_launch_config& config) const;
  void Run(std::shared_ptr<const Program> program, const tenon_launch_config& config,
           std::vector<std::byte> parameters);

  // What follows is used under the lock.
  std::mutex mutex;
  Allocations allocations;
  uint64_t seed;
  uint64_t thread_instructions = 0;
  std::set<std::string> function_names;  // keeps `called`'s alive
  std::set<std::string_view> called;
  std::function<void(const tenon_sim_report&)> report_handler;
  std::function<bool(const char* kernel, uint64_t finished, uint64_t blocks)> progress_handler;

 private:
  // Null for host memory. Throws if the range starts in an allocation and overruns it.
  Allocation* Holder(const char* name, const void* pointer, size_t bytes) const;
  // Every launch so far is over, for the race checks too.
  void EndOverlap();
  void AddGrid(std::shared_ptr<const Program> program, const tenon_launch_config& config);
  void Account(const Launch& launch);
  // Gives the report's text.
  std::string Deliver(const Report& report, const Launch& launch) const;

  std::string target_;
  uint64_t launches_ = 0;
  std::vector<Grid> grids_;        // that a programmatic launch would overlap
  tenon_stream stream_ = nullptr;  // theirs
  States overlap_states_;
  Allocation* cooperative_workspace_ = nullptr;
};

}  // namespace tenon::sim
