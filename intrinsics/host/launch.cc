// The rules of a launch, which both back ends share.
#include <algorithm>
#include <bit>

#include "intrinsics/host/backend.h"
#include "intrinsics/host/checked_module.h"

// Not in tenon::host, where lookup by argument would miss it.
static std::ostream& operator<<(std::ostream& out, const tenon_dim3& size) {
  return out << size.x << 'x' << size.y << 'x' << size.z;
}

namespace tenon::host {
namespace {

constexpr uint32_t kMaxClusterBlocks = 16;

tenon_dim3 WithDefaults(tenon_dim3 size) {
  return {size.x, std::max(size.y, 1u), std::max(size.z, 1u)};
}

bool HasAtMost(tenon_dim3 size, uint32_t limit) {
  return std::max({size.x, size.y, size.z}) <= limit && size.x * size.y * size.z <= limit;
}

tenon_dim3 ClusterOf(const tenon_kernel& kernel, const tenon_launch_config& config) {
  const tenon_dim3 asked = WithDefaults(config.cluster);
  const tenon_dim3 built_in = WithDefaults(kernel.cluster);
  if (asked.x == 0) {
    Require(asked.y == 1 && asked.z == 1, "config.cluster is ", asked, "; x must be at least 1");
    return built_in;
  }
  Require(
      built_in.x == 0 || (asked.x == built_in.x && asked.y == built_in.y && asked.z == built_in.z),
      "config.cluster is ", asked, "; ", kernel.name, " was built for ", built_in);
  return asked;
}

void ValidateCluster(const tenon_kernel& kernel, const tenon_launch_config& config) {
  const auto& [grid, cluster] = std::tie(config.grid, config.cluster);
  if (cluster.x == 0) return;
  if (kernel.device->info.sm < 90) {
    Fail(TENON_ERROR_UNSUPPORTED, "config.cluster needs sm_90 or later, and the device is sm_",
         kernel.device->info.sm);
  }
  Require(HasAtMost(cluster, kMaxClusterBlocks), "config.cluster is ", cluster,
          "; a cluster has at most ", kMaxClusterBlocks, " blocks");
  Require(grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
          "config.grid is ", grid, "; each axis must be a multiple of the cluster, ", cluster);
}

void ValidateArgs(std::span<const tenon_arg> args) {
  for (size_t i = 0; i < args.size(); ++i) {
    const auto& [size, kind, alignment] = std::tie(args[i].size, args[i].kind, args[i].alignment);
    Require(args[i].value != nullptr, "args[", i, "].value is null; it must point to the argument");
    if (kind == TENON_ARG_STRUCT) {
      Require(size != 0 && std::has_single_bit(alignment) && size % alignment == 0, "args[", i,
              "] has size ", size, " and alignment ", alignment,
              "; a struct's alignment is a power of two that divides its size");
    } else {
      Require(kind == TENON_ARG_INTEGER || kind == TENON_ARG_FLOAT, "args[", i, "].kind is ", +kind,
              ", which is no tenon_arg_kind");
      Require(std::has_single_bit(size) && size <= 8, "args[", i, "].size is ", size,
              "; a number or pointer has 1, 2, 4 or 8 bytes");
    }
  }
}

void MatchArgs(const tenon_kernel& kernel, std::span<const tenon_arg> args) {
  if (kernel.params == nullptr) return;
  const std::vector<tenon_param>& params = *kernel.params;
  Require(args.size() == params.size(), "arg_count is ", args.size(), "; ", kernel.name, " takes ",
          params.size());
  for (size_t i = 0; i < args.size(); ++i) {
    Require(args[i].size == params[i].size, "args[", i, "].size is ", args[i].size, "; ",
            kernel.name, " takes ", params[i].size, " bytes there");
    if (args[i].kind == TENON_ARG_STRUCT || params[i].kind == TENON_ARG_STRUCT) continue;
    const auto words = [](tenon_arg_kind kind) {
      return kind == TENON_ARG_FLOAT ? "a float" : "an integer or pointer";
    };
    Require(args[i].kind == params[i].kind, "args[", i, "].kind says ", words(args[i].kind), "; ",
            kernel.name, " takes ", words(params[i].kind), " there");
  }
}

}  // namespace

tenon_launch_config ValidateLaunch(const tenon_kernel& kernel, const tenon_launch_config& config) {
  tenon_launch_config valid = config;
  const tenon_dim3 grid = valid.grid = WithDefaults(config.grid);
  const tenon_dim3 block = valid.block = WithDefaults(config.block);
  valid.cluster = ClusterOf(kernel, config);

  Require(grid.x <= INT32_MAX && grid.y <= UINT16_MAX && grid.z <= UINT16_MAX, "config.grid is ",
          grid, "; the largest is 2147483647x65535x65535");
  Require(block.x != 0 && block.z <= 64, "config.block is ", block,
          "; x must be at least 1, and z at most 64");
  Require(HasAtMost(block, kernel.info.max_threads), "config.block is ", block, "; ", kernel.name,
          " can have at most ", kernel.info.max_threads, " threads");
  ValidateCluster(kernel, valid);
  const uint32_t room = kernel.device->info.shared_bytes - kernel.info.static_shared_bytes;
  Require(config.shared_bytes <= room, "config.shared_bytes is ", config.shared_bytes, "; ",
          kernel.name, " can have at most ", room, " on this device");
  Require((config.flags & ~(TENON_LAUNCH_PROGRAMMATIC | TENON_LAUNCH_COOPERATIVE)) == 0,
          "config.flags is ", config.flags, ", which has a bit that is no TENON_LAUNCH_ flag");
  return valid;
}

}  // namespace tenon::host

using tenon::host::Guard;
using tenon::host::NotNull;
using tenon::host::ValidateLaunch;

tenon_status tenon_launch(tenon_kernel* kernel, const tenon_launch_config* config,
                          const tenon_arg* args, uint32_t arg_count) {
  return Guard(__func__, [&] {
    const auto valid = ValidateLaunch(NotNull(kernel, "kernel"), NotNull(config, "config"));
    tenon::host::Require(args != nullptr || arg_count == 0, "args is null");
    tenon::host::ValidateArgs({args, arg_count});
    tenon::host::MatchArgs(*kernel, {args, arg_count});
    if (valid.grid.x == 0) return;
    if (kernel->checks != nullptr) return kernel->checks->Launch(*kernel, valid, {args, arg_count});
    kernel->Launch(valid, {args, arg_count});
  });
}

tenon_status tenon_kernel_get_occupancy(tenon_kernel* kernel, const tenon_launch_config* config,
                                        tenon_occupancy* occupancy) {
  return Guard(__func__, [&] {
    tenon_launch_config one_cluster = NotNull(config, "config");
    one_cluster.grid = tenon::host::ClusterOf(NotNull(kernel, "kernel"), *config);
    one_cluster.grid.x = std::max(one_cluster.grid.x, 1u);
    const auto valid = ValidateLaunch(*kernel, one_cluster);
    NotNull(occupancy, "occupancy") = kernel->Occupancy(valid);
  });
}
