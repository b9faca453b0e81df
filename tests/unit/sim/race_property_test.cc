// Random programs of accesses and barriers, judged by a plain vector clock for every thread and a
// list of every access. The simulator, with its shared clocks and its pruned cells, must agree.
#include <algorithm>
#include <array>
#include <random>

#include "tests/unit/sim/twins.h"

namespace tenon::sim {
namespace {

constexpr uint32_t kThreads = 96;
constexpr uint32_t kBytes = 1024;

class RandomProgram {
 public:
  explicit RandomProgram(uint32_t seed) : random_(seed) {
    for (uint32_t t = 0; t < kThreads; ++t) clocks_[t][t] = 1;
    const int steps = 4 + Below(24);
    // It stops at its first race, so that one missed is not hidden by another.
    for (int step = 0; step < steps && !has_race; ++step) {
      const uint32_t choice = Below(9);
      if (choice < 4) {
        AddAccess(step);
      } else if (choice < 6) {
        AddWarpBarrier();
      } else {
        AddBlockBarrier();
      }
    }
  }

  std::string body;
  bool has_race = false;

 private:
  struct Access {
    uint32_t thread, time;
    bool writes;
  };

  uint32_t Below(uint32_t bound) { return random_() % bound; }

  void Select(uint32_t first, uint32_t count) {
    body += "sub.u32 %r0, %t, " + std::to_string(first) + "; setp.lt.u32 %p0, %r0, " +
            std::to_string(count) + ";\n";
  }

  void AddAccess(int step) {
    const bool writes = Below(3) == 0;
    const uint32_t size = 1 << Below(5);
    const uint32_t count = std::array{1U, 4U, 16U, 32U, 64U}[Below(5)];
    const uint32_t first = Below(2) == 0 ? Below(3) * 32 : Below(kThreads);
    const uint32_t stride = size * std::array{1U, 1U, 1U, 2U, 0U}[Below(writes ? 4 : 5)];
    const uint32_t base = Below(2) * Below(256 / size) * size;
    Select(first, std::min(count, stride == 0 ? count : (kBytes - base) / stride));
    const std::string type = size == 16 ? ".v2.b64" : ".b" + std::to_string(8 * size);
    const std::string data = size == 16 ? "{%d0, %d1}" : "%d0";
    // Each store's bytes are its own, since equal ones would make a race a warning.
    body += "mad.lo.u32 %r1, %r0, " + std::to_string(stride) + ", %shared;\n" +
            "mul.lo.u64 %d0, 0x0101010101010101, " + std::to_string(step + 1) +
            "; mov.b64 %d1, %d0;\n";
    const std::string address = "[%r1 + " + std::to_string(base) + "]";
    body += writes ? "@%p0 st.shared" + type + " " + address + ", " + data + ";\n"
                   : "@%p0 ld.shared" + type + " " + data + ", " + address + ";\n";
    for (uint32_t i = 0; i < count && first + i < kThreads; ++i) {
      if (stride != 0 && i >= (kBytes - base) / stride) break;
      for (uint32_t byte = 0; byte < size; ++byte)
        Record(first + i, base + i * stride + byte, writes);
    }
  }

  void Record(uint32_t thread, uint32_t byte, bool writes) {
    for (const Access& earlier : accesses_[byte]) {
      has_race |= (writes || earlier.writes) && earlier.time > clocks_[thread][earlier.thread];
    }
    accesses_[byte].push_back({thread, clocks_[thread][thread], writes});
  }

  void Join(uint32_t first, uint32_t count) {
    std::array<uint32_t, kThreads> known = {};
    for (uint32_t t = first; t < first + count; ++t) {
      std::ranges::transform(known, clocks_[t], known.begin(), std::ranges::max);
    }
    for (uint32_t t = first; t < first + count; ++t) ++(clocks_[t] = known)[t];
  }

  void AddWarpBarrier() {
    const uint32_t count = 1 + Below(32), lane = Below(33 - count), first = Below(3) * 32 + lane;
    Select(first, count);
    body += "@%p0 bar.warp.sync " + std::to_string(((uint64_t{1} << count) - 1) << lane) + ";\n";
    Join(first, count);
  }

  void AddBlockBarrier() {
    const uint32_t id = Below(4), first = id == 2 ? 32 : 0, count = id == 1 || id == 2 ? 64 : 96;
    Select(first, count);
    body += "@%p0 bar.sync " + std::to_string(id) + ", " + std::to_string(count) + ";\n";
    Join(first, count);
  }

  std::mt19937 random_;
  std::array<std::array<uint32_t, kThreads>, kThreads> clocks_ = {};
  std::vector<std::vector<Access>> accesses_{kBytes};
};

TEST(RaceProperty, AgreesWithAPlainVectorClock) {
  uint32_t racy = 0;
  constexpr uint32_t kPrograms = 1500;
  for (uint32_t seed = 0; seed < kPrograms; ++seed) {
    const RandomProgram program(seed);
    const std::string report =
        Simulator(KernelOf(program.body))
            .Run(seed, {.grid = {1}, .block = {kThreads}, .shared_bytes = kBytes});
    ASSERT_EQ(report.starts_with("tenon_launch: data race"), program.has_race)
        << "seed " << seed << "\n"
        << program.body << report;
    ASSERT_TRUE(program.has_race || report.empty()) << report;
    racy += program.has_race;
  }
  EXPECT_GT(racy, kPrograms / 4);
  EXPECT_GT(kPrograms - racy, kPrograms / 20);
}

}  // namespace
}  // namespace tenon::sim
