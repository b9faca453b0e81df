// Random launches of the launch-control and work-loop kernels, and the check that each piece ran.
#pragma once

#include <algorithm>

#include "tenon/tenon.h"
#include "tests/conformance/case.h"

namespace tenon::conform {

// One block on each multiprocessor, so that small grids have clusters that wait.
inline uint32_t HalfOfShared(Context& c) {
  return host::GetInfo(c.device()).shared_bytes / 1024 * 544;
}

inline uint32_t Blocks(tenon_dim3 size) {
  return std::max(size.x, 1U) * std::max(size.y, 1U) * std::max(size.z, 1U);
}

inline tenon_dim3 Times(tenon_dim3 cluster, tenon_dim3 clusters) {
  return {std::max(cluster.x, 1U) * clusters.x, std::max(cluster.y, 1U) * clusters.y,
          std::max(cluster.z, 1U) * clusters.z};
}

// Registers a launch-control case for sm_90a, with Tenon's counter, and again for sm_100a.
void OnBothForms(Case test);

class Workloads {
 public:
  // At most `capacity` launches come between two calls of Clear.
  Workloads(Context& c, uint32_t capacity);

  // Forgets the launches, and zeroes the counts on the default stream.
  void Clear();
  // Queues a launch, with counts of its own, and does not wait.
  void LaunchRandom(tenon_stream stream, uint32_t flags = 0);
  // Waits for the device. Each block's part of each piece has run this many times.
  void ExpectRuns(uint32_t runs);

 private:
  struct Launched {
    std::string description;
    uint32_t blocks;
    uint32_t threads;  // of each block, that count
  };

  uint32_t Random(uint32_t low, uint32_t high) { return c_.Random(low, high); }
  tenon_dim3 RandomCluster();

  Context& c_;
  uint32_t most_blocks_;
  Buffer<uint32_t> counts_;
  std::vector<Launched> launched_;
};

}  // namespace tenon::conform
