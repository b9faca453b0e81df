// A GEMM problem with random operands in device memory, and the check of its result.
#pragma once

#include <functional>
#include <vector>

#include "intrinsics/gemm/problem.h"
#include "tests/bench/bench.h"

namespace tenon::bench {

// The parts of a problem that live in device memory. Each may be empty.
struct Routing {
  std::vector<int32_t> gather, scatter, group_sizes;
};

class GemmWorkload {
 public:
  // Takes the sizes, types, layouts and factors from `shape`. Rows follow one another with no gap.
  GemmWorkload(Bench& bench, const gemm::Problem& shape, const Routing& routing = {});

  const gemm::Problem& problem() const { return problem_; }
  double Flops() const { return 2.0 * problem_.m * problem_.n * problem_.k; }

  // Resets C, calls `launch`, and throws unless C is right and all around it is untouched.
  // `slack` widens the tolerance, for a peer that rounds partial sums to 16 bits.
  void Check(const std::function<void()>& launch, double slack = 1) const;

 private:
  // Returns the start of `bytes` bytes between guard zones, all poisoned.
  char* AllocateGuarded(int64_t bytes);
  const int32_t* Upload(const std::vector<int32_t>& values);
  void Fill(const gemm::Matrix& matrix, gemm::Element element, uint64_t seed) const;

  Bench& bench_;
  gemm::Problem problem_;
  std::vector<host::Memory<char>> allocations_;
  void* findings_;
};

}  // namespace tenon::bench
