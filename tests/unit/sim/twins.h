// A kernel with a fault, and its twin without.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/unit/sim/simulator.h"

namespace tenon::sim {

constexpr uint64_t kTwinSeeds = 8;

// `body` with each <<broken|fixed>> replaced by one side.
inline std::string Side(std::string body, bool fixed) {
  for (size_t open = 0; (open = body.find("<<")) != std::string::npos;) {
    const size_t bar = body.find('|', open), close = body.find(">>", bar);
    body.replace(
        open, close + 2 - open,
        fixed ? body.substr(bar + 1, close - bar - 1) : body.substr(open + 2, bar - open - 2));
  }
  return body;
}

inline void ExpectClean(const std::string& body, const tenon_launch_config& config) {
  for (uint64_t seed = 0; seed < kTwinSeeds; ++seed) {
    ASSERT_EQ(Simulator(KernelOf(body)).Run(seed, config), "");
  }
}

// The broken side's report matches `pattern` on every seed, and the fixed side has none.
inline void ExpectTwins(const std::string& body, const tenon_launch_config& config,
                        const std::string& pattern) {
  ExpectClean(Side(body, true), config);
  for (uint64_t seed = 0; seed < kTwinSeeds; ++seed) {
    ASSERT_THAT(Simulator(KernelOf(Side(body, false))).Run(seed, config),
                testing::ContainsRegex(pattern))
        << "seed " << seed;
  }
}

constexpr tenon_launch_config kOneWarp = {.grid = {1}, .block = {32}, .shared_bytes = 2048};
constexpr tenon_launch_config kOneBlock = {.grid = {1}, .block = {128}, .shared_bytes = 2048};
constexpr tenon_launch_config kOneCluster = {
    .grid = {2}, .block = {64}, .cluster = {2}, .shared_bytes = 2048};
constexpr tenon_launch_config kManyBlocks = {.grid = {20}, .block = {64}, .shared_bytes = 2048};

}  // namespace tenon::sim
