// Cluster groups, their barrier, and peer shared memory.
#include "tests/conformance/card.h"
#include "tests/conformance/cases/work.h"
#include "tests/conformance/kernels/peer_memory.h"

namespace tenon::conform {
namespace {

constexpr uint32_t kClusterValues = 19;

// Calls `visit` with a launch of 3-D blocks for each of a few cluster shapes, or for all of them.
template <class Visit>
void ForEachClusterShape(Context& c, Visit visit) {
  std::vector<tenon_dim3> shapes = {{}, {3, 1, 1}, {2, 3, 2}, {1, 4, 4}};
  for (uint32_t i = 0; i < 16 * 16 * 16 && !c.simulated(); ++i) {
    const tenon_dim3 shape = {i % 16 + 1, i / 16 % 16 + 1, i / 256 + 1};
    if (Blocks(shape) <= 16) shapes.push_back(shape);
  }
  for (const tenon_dim3 shape : shapes) {
    c.Note("clusters of ", shape.x, "x", shape.y, "x", shape.z);
    visit(tenon_launch_config{
        .grid = Times(shape, {2, 1, 2}), .block = {5, 3, 4}, .cluster = shape, .shared_bytes = 16});
  }
}

tenon_dim3 Position(uint32_t index, tenon_dim3 size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

std::vector<uint32_t> ExpectedClusterValues(const tenon_launch_config& config) {
  const tenon_dim3 shape = Times(config.cluster, {1, 1, 1}), block = config.block;
  const uint32_t blocks = Blocks(shape), threads = Blocks(block);
  std::vector<uint32_t> values;
  for (uint32_t i = 0; i < Blocks(config.grid) * threads; ++i) {
    const tenon_dim3 id = Position(i / threads, config.grid), tid = Position(i % threads, block);
    const tenon_dim3 index = {id.x % shape.x, id.y % shape.y, id.z % shape.z};
    const tenon_dim3 corner = Times(block, index);
    for (const auto [x, y, z] : {index,
                                 shape,
                                 {corner.x + tid.x, corner.y + tid.y, corner.z + tid.z},
                                 Times(block, shape)}) {
      values.insert(values.end(), {x, y, z});
    }
    const uint32_t rank = index.x + shape.x * (index.y + shape.y * index.z);
    const uint32_t thread_rank = rank * threads + i % threads;
    values.insert(values.end(), {rank, blocks, thread_rank, blocks * threads, blocks * threads,
                                 100 + thread_rank % blocks, thread_rank % blocks});
  }
  return values;
}

TENON_CASE(cluster, cluster_values, "Each thread writes every value of its cluster group.") {
  ForEachClusterShape(c, [&](const tenon_launch_config& config) {
    const std::vector<uint32_t> expected = ExpectedClusterValues(config);
    const auto out = c.Output<uint32_t>(expected.size());
    c.Launch(config, out);
    c.Expect(out, expected, "each thread's values", kClusterValues);
  });
}

TENON_CASE(cluster, cluster_values_match_cuda,
           "One kernel writes the values of Tenon's cluster_group and of cooperative_groups'.") {
  RequireClusters(c);
  ForEachClusterShape(c, [&](const tenon_launch_config& config) {
    const std::vector<uint32_t> expected = ExpectedClusterValues(config);
    const auto ours = c.Output<uint32_t>(expected.size());
    const auto theirs = c.Output<uint32_t>(expected.size());
    c.Launch(config, ours, theirs);
    c.Expect(ours, theirs.Read(), "Tenon's values against CUDA's", kClusterValues);
    c.Expect(ours, expected, "each thread's values", kClusterValues);
  });
}

TENON_CASE(
    cluster, ring_exchange,
    "(u32* out), 128 threads, 512 bytes of dynamic shared memory, clusters of 1 to 8 along "
    "x. Between two cluster barriers, thread t stores 1000 * ctaid.x + t into word t of the "
    "next rank, or of rank 0 from the last. Then out[128 * ctaid.x + t] is its own word t.") {
  for (const uint32_t size : {1, 2, 3, 8}) {
    c.Note("clusters of ", size);
    const auto out = c.Output<uint32_t>(size_t{3} * size * 128);
    c.Launch({.grid = {3 * size}, .block = {128}, .cluster = {size}, .shared_bytes = 512}, out);
    c.Expect(out, Tabulate<uint32_t>(out.size(), [&](size_t i) {
               const size_t block = i / 128;
               return 1000 * (block / size * size + (block + size - 1) % size) + i % 128;
             }));
  }
}

TENON_CASE(cluster, divergent_cluster_barrier,
           "Odd and even lanes pass the cluster group's barrier in different calls.") {
  const auto out = c.Output<uint32_t>(size_t{2} * 3 * 64);
  c.Launch({.grid = {3}, .block = {64}, .cluster = {3}, .shared_bytes = 256}, out);
  c.Expect(out, Tabulate<uint32_t>(out.size(), [](size_t i) {
             const size_t neighbour = (i / 2 + 64) % 192 ^ 1;
             return i % 2 == 0 ? neighbour : neighbour / 64;
           }));
}

void PeerAlive(Context& c, uint32_t skipped_barrier) {
  const auto out = c.Output<uint32_t>(128);
  for (uint32_t late = 0; late < 8; ++late) {
    c.Note("rank ", late % 4, late < 4 ? " is late at entry" : " is late to read");
    out.Fill();
    c.Launch(c.Kernel("peer_alive"),
             {.grid = {4}, .block = {32}, .cluster = {4}, .shared_bytes = 128}, out, late, late - 4,
             skipped_barrier);
    c.Expect(out,
             Tabulate<uint32_t>(128, [](size_t i) { return (i / 32 + 1) % 4 * 1000 + i % 32; }));
  }
}

TENON_CASE(cluster, peer_alive,
           "Each rank in turn is late at entry, and to its last remote read.") {
  PeerAlive(c, 0);
}

TENON_CASE(cluster, peer_not_started, "No barrier at entry.", .kernel = "peer_alive",
           .backends = kSimOnly, .must_fail = "may not have started") {
  PeerAlive(c, 1);
}

TENON_CASE(cluster, peer_has_exited, "No barrier at exit.", .kernel = "peer_alive",
           .backends = kSimOnly, .must_fail = "exits while another block|which has exited") {
  PeerAlive(c, 2);
}

TENON_CASE(cluster, peer_address_as_local, "Gives ld.shared a peer's address.",
           .backends = kSimOnly, .must_fail = "only the block's own|this block's own") {
  c.Launch({.grid = {2}, .block = {32}, .cluster = {2}, .shared_bytes = 16}, c.Output<uint32_t>(1));
}

// A cluster of no blocks is a launch with no cluster attribute.
void CheckPeerAccess(Context& c, PeerAccess access, uint32_t blocks, uint32_t source,
                     uint32_t target) {
  c.Note("access ", static_cast<int>(access), " from rank ", source, " to rank ", target);
  const uint32_t grid = std::max(blocks, 1U);
  // No such bytes make a NaN, which a float register need not keep.
  auto memories = c.RandomVector<uint8_t>(size_t{grid} * kPeerBytes, 1, 100);
  auto cells = c.RandomVector<uint8_t>(kPeerBytes, 1, 100);
  const auto memories_out = c.Input(memories), cells_out = c.Input(cells);
  uint8_t* theirs = &memories[size_t{target} * kPeerBytes];
  uint32_t async_bytes = 0;
  if (access >= PeerAccess::kBulkCopy) {
    async_bytes = 112;
    std::memcpy(theirs + 16, &memories[source * kPeerBytes + 32], async_bytes);
  } else {
    const bool async = access == PeerAccess::kStoreAsync, loads = access == PeerAccess::kLoad;
    for (size_t form = async ? kFirstAsyncForm : 0; form < kPeerForms; ++form) {
      uint8_t *cell = &cells[16 * form], *remote = theirs + 16 * form;
      std::memcpy(loads ? cell : remote, loads ? remote : cell, kPeerFormBytes[form]);
      if (async) async_bytes += kPeerFormBytes[form];
    }
  }
  c.Launch({.grid = {grid}, .block = {32}, .cluster = {blocks}, .shared_bytes = kPeerBytes + 8},
           memories_out, cells_out, access, source, target, async_bytes);
  c.Expect(memories_out, memories, "each rank's shared memory", kPeerBytes);
  c.Expect(cells_out, cells, "the cells", 16);
}

TENON_CASE(cluster, peer_access, "Every load, store and copy touches the named rank alone.") {
  using enum PeerAccess;
  for (const PeerAccess access : {kLoad, kStore, kStoreAsync, kBulkCopy}) {
    for (uint32_t pair = 0; pair < 16; ++pair) {
      const uint32_t source = pair / 4, target = pair % 4;
      if (access != kBulkCopy || source != target) CheckPeerAccess(c, access, 4, source, target);
    }
  }
  for (const PeerAccess access : {kLoad, kStore}) CheckPeerAccess(c, access, 0, 0, 0);
}

TENON_CASE(cluster, st_async_without_clusters, "The launch has no cluster attribute.",
           .kernel = "peer_access", .backends = kSimOnly,
           .must_fail = "no cluster attribute|a cluster size") {
  CheckPeerAccess(c, PeerAccess::kStoreAsync, 0, 0, 0);
}

TENON_CASE(cluster, unfenced_copy_to_peer, "No proxy fence follows the writes to the source.",
           .kernel = "peer_access", .backends = kSimOnly, .must_fail = "missing proxy fence") {
  CheckPeerAccess(c, PeerAccess::kUnfencedBulkCopy, 2, 0, 1);
}

}  // namespace
}  // namespace tenon::conform
