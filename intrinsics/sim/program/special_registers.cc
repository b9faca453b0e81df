#include "intrinsics/sim/program/special_registers.h"

#include <map>
#include <string>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

using Value = uint64_t (*)(const Warp& warp, uint32_t lane);
using Point = tenon_dim3 (*)(const Warp& warp, uint32_t lane);

constexpr uint32_t kSharedUnit = 128;
constexpr uint32_t kWarpSlots = 64;

enum class Varies : uint8_t { kByWarp, kByLane, kWithTime };

struct Special {
  Value value;
  Varies varies = Varies::kByWarp;
};

using Table = std::map<std::string, Special, std::less<>>;

template <Point point, uint32_t tenon_dim3::* axis>
uint64_t Along(const Warp& warp, uint32_t lane) {
  return point(warp, lane).*axis;
}

template <Point point>
void AddAxes(Table& table, const std::string& name, Varies varies = Varies::kByWarp) {
  table[name + ".x"] = {Along<point, &tenon_dim3::x>, varies};
  table[name + ".y"] = {Along<point, &tenon_dim3::y>, varies};
  table[name + ".z"] = {Along<point, &tenon_dim3::z>, varies};
}

const Grid& GridOf(const Warp& warp) { return warp.launch->grid; }

tenon_dim3 ThreadId(const Warp& warp, uint32_t lane) {
  return PointAt(warp.index * kWarpSize + lane, GridOf(warp).threads);
}
tenon_dim3 BlockSize(const Warp& warp, uint32_t) { return GridOf(warp).threads; }
tenon_dim3 BlockId(const Warp& warp, uint32_t) { return warp.block->id; }
tenon_dim3 GridSize(const Warp& warp, uint32_t) { return GridOf(warp).blocks; }
tenon_dim3 ClusterId(const Warp& warp, uint32_t) { return warp.cluster->id; }
tenon_dim3 Clusters(const Warp& warp, uint32_t) { return GridOf(warp).clusters(); }
tenon_dim3 ClusterSize(const Warp& warp, uint32_t) { return GridOf(warp).cluster; }
tenon_dim3 BlockInCluster(const Warp& warp, uint32_t) {
  return PointAt(warp.block->rank, GridOf(warp).cluster);
}

// A nanosecond and a cycle are both one instruction of any warp.
uint64_t Now(const Warp& warp, uint32_t /*lane*/) {
  return warp.launch->warp_instructions + warp.launch->nanoseconds;
}
uint64_t NowHigh(const Warp& warp, uint32_t lane) { return Now(warp, lane) >> 32; }

uint64_t Workspace(const Warp& warp) {
  return reinterpret_cast<uintptr_t>(warp.launch->setting.cooperative_workspace);
}

uint64_t Zero(const Warp&, uint32_t) { return 0; }

#define TENON_SPECIAL(expression)                                                     \
  []([[maybe_unused]] const Warp& warp, [[maybe_unused]] uint32_t lane) -> uint64_t { \
    return expression;                                                                \
  }

Table MakeTable() {
  Table table = {
      {"%laneid", {TENON_SPECIAL(lane), Varies::kByLane}},
      {"%lanemask_eq", {TENON_SPECIAL(LaneBit(lane)), Varies::kByLane}},
      {"%lanemask_lt", {TENON_SPECIAL(LaneBit(lane) - 1), Varies::kByLane}},
      {"%lanemask_le", {TENON_SPECIAL(2 * LaneBit(lane) - 1), Varies::kByLane}},
      {"%lanemask_gt", {TENON_SPECIAL(~(2 * LaneBit(lane) - 1)), Varies::kByLane}},
      {"%lanemask_ge", {TENON_SPECIAL(~(LaneBit(lane) - 1)), Varies::kByLane}},
      {"%warpid", {TENON_SPECIAL(warp.index)}},
      {"%nwarpid", {TENON_SPECIAL(kWarpSlots)}},
      {"%smid", {TENON_SPECIAL(warp.block->multiprocessor)}},
      {"%nsmid", {TENON_SPECIAL(warp.launch->setting.device.multiprocessors)}},
      {"%gridid", {TENON_SPECIAL(warp.launch->setting.id)}},
      {"%is_explicit_cluster", {TENON_SPECIAL(GridOf(warp).has_clusters ? kAllLanes : 0)}},
      {"%cluster_ctarank", {TENON_SPECIAL(warp.block->rank)}},
      {"%cluster_nctarank", {TENON_SPECIAL(warp.cluster->blocks.size())}},
      {"%dynamic_smem_size", {TENON_SPECIAL(GridOf(warp).dynamic_shared_bytes)}},
      {"%aggr_smem_size", {TENON_SPECIAL(GridOf(warp).shared_end())}},
      {"%total_smem_size",
       {TENON_SPECIAL((GridOf(warp).shared_end() - kReservedSharedBytes + kSharedUnit - 1) /
                      kSharedUnit * kSharedUnit)}},
      {"%reserved_smem_offset_begin", {Zero}},
      {"%reserved_smem_offset_end", {TENON_SPECIAL(kReservedSharedBytes)}},
      {"%reserved_smem_offset_cap", {TENON_SPECIAL(kReservedSharedBytes)}},
      {"%reserved_smem_offset_0", {TENON_SPECIAL(warp.block->rank << kRankShift)}},
      {"%reserved_smem_offset_1",
       {TENON_SPECIAL((warp.block->rank << kRankShift) + kReservedSharedBytes / 2)}},
      {"%current_graph_exec", {Zero}},
      // Where cooperative groups find their grid barrier.
      {"%envreg1", {TENON_SPECIAL(Workspace(warp) >> 32)}},
      {"%envreg2", {TENON_SPECIAL(Workspace(warp))}},
  };
  for (int i = 0; i < 32; ++i) table.emplace("%envreg" + std::to_string(i), Special{Zero});
  for (const char* name : {"%clock", "%clock64", "%globaltimer", "%globaltimer_lo"}) {
    table[name] = {Now, Varies::kWithTime};
  }
  table["%clock_hi"] = table["%globaltimer_hi"] = {NowHigh, Varies::kWithTime};
  AddAxes<ThreadId>(table, "%tid", Varies::kByLane);
  AddAxes<BlockSize>(table, "%ntid");
  AddAxes<BlockId>(table, "%ctaid");
  AddAxes<GridSize>(table, "%nctaid");
  AddAxes<ClusterId>(table, "%clusterid");
  AddAxes<Clusters>(table, "%nclusterid");
  AddAxes<BlockInCluster>(table, "%cluster_ctaid");
  AddAxes<ClusterSize>(table, "%cluster_nctaid");
  return table;
}

void ReadTime(Warp& warp, const Instruction& instruction, Lanes lanes) {
  constexpr uint64_t kNanosecondsPerRead = 32;
  warp.launch->nanoseconds += kNanosecondsPerRead;
  warp.launch->polls = 0;  // a loop on the clock does end
  const uint64_t time = instruction.Detail<Special>().value(warp, 0);
  for (const uint32_t lane : EachLane(lanes)) warp.Set(instruction[0], lane, time);
}

}  // namespace

std::optional<Operand> ReadSpecialRegister(Builder& builder, std::string_view name, uint32_t bits) {
  static const Table table = MakeTable();
  const auto found = table.find(name);
  if (found == table.end() || bits > 64 || (bits == 1) != (name == "%is_explicit_cluster")) {
    return std::nullopt;
  }
  builder.program().uses_reserved_shared |= name.starts_with("%reserved_smem");
  builder.program().reads_smid |= name == "%smid";
  const Special& special = found->second;
  if (special.varies != Varies::kWithTime) {
    return builder.Special(special.value, bits, special.varies == Varies::kByWarp);
  }
  const Operand reg = builder.NewRegister(bits);
  Operand result = reg;
  result.written = true;
  builder.Emit({.run = ReadTime, .detail = &special}, {result});
  return reg;
}

}  // namespace tenon::sim
