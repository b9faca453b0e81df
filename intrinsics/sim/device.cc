#include "intrinsics/sim/device.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <utility>

#include "intrinsics/host/target_name.h"
#include "intrinsics/sim/instructions/copy/tensor_map.h"
#include "intrinsics/sim/machine/floating_point.h"
#include "sim_targets.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kDefaultMultiprocessors = 8;
constexpr uint32_t kMostMultiprocessors = 1024;
constexpr uint32_t kThreadsPerMultiprocessor = 2048;
constexpr uint32_t kBlocksPerMultiprocessor = 32;
constexpr uint64_t kMostClusters = (uint64_t{1} << 31) - 1;
constexpr size_t kMostOverlappingGrids = 4096;
constexpr size_t kWorkspaceBytes = 8;

const TargetInfo& FindTarget(std::string_view name) {
  std::string known;
  for (const TargetInfo& target : kTargets) {
    if (CanonicalTargetName(name) == target.name) return target;
    known += std::string(known.empty() ? "" : ", ") + target.name;
  }
  host::Fail(TENON_ERROR_INVALID_ARGUMENT, "options.target is ", name, "; it must be one of ",
             known);
}

tenon_dim3 ClusterShape(const tenon_launch_config& config) {
  return config.cluster.x == 0 ? tenon_dim3{1, 1, 1} : config.cluster;
}

// A fault that comes of an address or a count may have begun with one of these.
void MentionUninitialised(Report& report, const Launch& launch) {
  const Fault fault = report.fault;
  if (!launch.uninitialised.reads.empty() &&
      (fault == Fault::kOutOfRange || fault == Fault::kMisaligned || fault == Fault::kDeadlock ||
       fault == Fault::kTrap || fault == Fault::kUndefined)) {
    const auto& [origin, what] = launch.uninitialised.reads.back();
    report.Also("before that, " + what + ", which nothing had written, was read", origin);
  }
}

}  // namespace

Device::Device(const tenon_sim_options& options) : seed(options.seed) {
  const TargetInfo& target = FindTarget(options.target != nullptr ? options.target : "sm_90a");
  host::Require(options.multiprocessors <= kMostMultiprocessors, "options.multiprocessors is ",
                options.multiprocessors, "; it must be at most ", kMostMultiprocessors);
  target_ = target.name;
  std::snprintf(info.name, sizeof info.name, "Tenon simulator (%s)", target.name);
  info.sm = target.sm;
  info.multiprocessors =
      options.multiprocessors != 0 ? options.multiprocessors : kDefaultMultiprocessors;
  info.shared_bytes = target.shared_bytes;
  info.is_simulator = 1;
  info.memory_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
}

void Device::EndOverlap() {
  allocations.ForgetAccesses();
  overlap_states_.Clear();
  grids_.clear();
}

void Device::Synchronize() {
  const std::scoped_lock lock(mutex);
  EndOverlap();
}

void* Device::Allocate(size_t bytes) {
  const std::scoped_lock lock(mutex);
  Allocation* allocation = bytes <= info.memory_bytes ? allocations.Allocate(bytes, true) : nullptr;
  if (allocation == nullptr) host::Fail(TENON_ERROR_OUT_OF_MEMORY, "no room for ", bytes, " bytes");
  return allocation->region.data;
}

void Device::Free(void* pointer) {
  const std::scoped_lock lock(mutex);
  EndOverlap();
  host::Require(allocations.Free(pointer), pointer, " is no allocation of this device");
}

Allocation* Device::Holder(const char* name, const void* pointer, size_t bytes) const {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  Allocation* allocation = allocations.AtOrBelow(address);
  if (allocation == nullptr || address - allocation->start() >= allocation->bytes) return nullptr;
  const uint64_t room = allocation->start() + allocation->bytes - address;
  host::Require(bytes <= room, name, " has room for ", room, " bytes, not ", bytes);
  return allocation;
}

void Device::Copy(void* destination, const void* source, size_t bytes, tenon_stream stream) {
  const std::scoped_lock lock(mutex);
  Allocation* to = Holder("destination", destination, bytes);
  const Allocation* from = Holder("source", source, bytes);
  if (stream == stream_) EndOverlap();
  std::memmove(destination, source, bytes);
  if (to != nullptr && to->bytes == bytes && from == nullptr) to->has_fresh_bytes = false;
}

void Device::Fill(void* destination, uint8_t value, size_t bytes, tenon_stream stream) {
  const std::scoped_lock lock(mutex);
  Allocation* to = Holder("destination", destination, bytes);
  host::Require(to != nullptr, "destination is not device memory");
  if (stream == stream_) EndOverlap();
  std::memset(destination, value, bytes);
  if (to->bytes == bytes) to->has_fresh_bytes = false;
}

tenon_tensor_map Device::EncodeTensorMap(const tenon_tensor_map_desc& desc) {
  return sim::EncodeTensorMap(desc);
}

// Registers are unknown, so only threads and shared memory limit it. One cluster always fits.
tenon_occupancy Device::Occupancy(const Program& program, const tenon_launch_config& config) const {
  const uint32_t warps = (Count(config.block) + kWarpSize - 1) / kWarpSize;
  const uint32_t shared_bytes = program.dynamic_shared_offset + config.shared_bytes;
  const uint32_t blocks =
      std::clamp(std::min(kThreadsPerMultiprocessor / kWarpSize / warps,
                          (info.shared_bytes + kReservedSharedBytes) / shared_bytes),
                 1U, kBlocksPerMultiprocessor);
  const uint32_t clusters = blocks * info.multiprocessors / Count(ClusterShape(config));
  return {blocks, std::max(clusters, 1U)};
}

void Device::AddGrid(std::shared_ptr<const Program> program, const tenon_launch_config& config) {
  Grid grid = {.program = std::move(program),
               .blocks = config.grid,
               .threads = config.block,
               .cluster = ClusterShape(config),
               .has_clusters = config.cluster.x != 0,
               .dynamic_shared_bytes = config.shared_bytes};
  if (Count(grid.clusters()) > kMostClusters) {
    host::Fail(TENON_ERROR_UNSUPPORTED, "config.grid has ", Count(grid.clusters()),
               " clusters; the simulator takes at most ", kMostClusters);
  }
  const auto next_serial = [&] {
    return grids_.empty() ? 1 : grids_.back().first_serial + Count(grids_.back().clusters());
  };
  if ((config.flags & TENON_LAUNCH_PROGRAMMATIC) == 0 || config.stream != stream_ ||
      grids_.size() == kMostOverlappingGrids || next_serial() > kMostClusters) {
    EndOverlap();
  }
  for (Allocation* allocation : allocations.touched()) allocation->preserved.clear();
  grid.first_serial = next_serial();
  grids_.push_back(std::move(grid));
  stream_ = config.stream;
}

void Device::Run(std::shared_ptr<const Program> program, const tenon_launch_config& config,
                 std::vector<std::byte> parameters) {
  const std::scoped_lock lock(mutex);
  const uint32_t resident = Occupancy(*program, config).clusters;
  const bool cooperative = (config.flags & TENON_LAUNCH_COOPERATIVE) != 0;
  const uint64_t fitting_blocks = resident * Count(ClusterShape(config));
  host::Require(!cooperative || Count(config.grid) <= fitting_blocks,
                "config.grid is too large for a cooperative launch: ", fitting_blocks,
                " blocks fit");
  if (cooperative) {
    if (cooperative_workspace_ == nullptr)
      cooperative_workspace_ = allocations.Allocate(kWorkspaceBytes, false);
    if (cooperative_workspace_ == nullptr) throw std::bad_alloc();
    std::memset(cooperative_workspace_->region.data, 0, kWorkspaceBytes);
  }
  const std::string name(program->kernel().name);
  AddGrid(std::move(program), config);
  LaunchSetting setting = {
      .grids = grids_,
      .parameters = std::move(parameters),
      .allocations = allocations,
      .device = info,
      .overlap_states = overlap_states_,
      .resident_clusters = resident,
      .cooperative_workspace = cooperative ? cooperative_workspace_->region.data : nullptr,
      .seed = seed++,
      .id = ++launches_,
      .heartbeat = [&](uint64_t finished) {
        if (progress_handler && progress_handler(name.c_str(), finished, Count(config.grid))) {
          host::Fail(TENON_ERROR_SYSTEM, name, " was stopped");
        }
      }};
  Launch launch(setting);
  try {
    const DefaultFloatingPoint environment;
    launch.Run();
    RacingLoads::Check(launch);
    CheckUninitialisedReads(launch);
  } catch (Report& report) {
    MentionUninitialised(report, launch);
    Account(launch);
    const std::string text = Deliver(report, launch);
    EndOverlap();
    throw host::Error(TENON_ERROR_KERNEL_FAULT, text);
  } catch (...) {
    Account(launch);
    EndOverlap();
    throw;
  }
  Account(launch);
}

void Device::Account(const Launch& launch) {
  thread_instructions += launch.thread_instructions;
  const Program& program = launch.program;
  int32_t location = -1;
  for (size_t pc = 0; pc < program.code.size(); ++pc) {
    const ptx::Statement& statement = *program.code[pc].statement;
    if (launch.executed[pc] == 0 ||
        std::exchange(location, statement.location) == statement.location) {
      continue;
    }
    for (const std::string_view name : TenonFunctionsOf(program.module->syntax, statement)) {
      if (!called.contains(name)) called.insert(*function_names.emplace(name).first);
    }
  }
  if (!launch.printed.empty()) {
    std::fwrite(launch.printed.data(), 1, launch.printed.size(), stdout);
    std::fflush(stdout);
  }
  for (const Report& warning : launch.warnings) {
    const std::string text = Deliver(warning, launch);
    if (!report_handler) std::fprintf(stderr, "%s\n", text.c_str());
  }
}

std::string Device::Deliver(const Report& report, const Launch& launch) const {
  constexpr size_t kLongestName = 120;  // a C++ template's can fill a screen
  const std::string kernel(launch.program.kernel().name);
  std::string text =
      report.Text() + "\n  in kernel " + kernel.substr(0, kLongestName) +
      (kernel.size() > kLongestName ? "..." : "") +
      Format(", simulated for %s with seed %" PRIu64, target_.c_str(), launch.setting.seed);
  if (!report_handler) return text;
  std::vector<tenon_sim_place> places;
  places.reserve(report.places.size());
  for (const Place& place : report.places) {
    places.push_back({place.role.c_str(), place.block, place.thread, place.file.c_str(), place.line,
                      place.callers.c_str(), place.function.c_str(), place.ptx_line,
                      place.instruction.c_str()});
  }
  report_handler({report.is_error, FaultName(report.fault), report.cause.c_str(),
                  report.remedy.c_str(), places.data(), static_cast<uint32_t>(places.size()),
                  kernel.c_str(), launch.setting.seed, text.c_str()});
  return text;
}

}  // namespace tenon::sim
