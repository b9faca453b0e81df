// Composable Kernel's arch.hpp.
#include "tests/conformance/case.h"

namespace tenon::conform {
namespace {

void CheckIds(Context& c, int32_t capacity) {
  std::vector<int32_t> expected;
  for (int32_t i = 0; i < 3 * 140; ++i) {
    const int32_t block = i / 140, x = i % 70;
    expected.insert(expected.end(), {32, 3, 70, x, x, 70 * block + x, block, block, i % 140 % 32,
                                     x / 32, capacity});
  }
  const auto out = c.Output<int32_t>(expected.size());
  c.Launch({.grid = {3}, .block = {70, 2}}, out);
  c.Expect(out, expected, "each thread's values", 11);
}

TENON_CASE(arch, arch_ids, "Ids and sizes use only the x axis.") {
  const uint32_t sm = host::GetInfo(c.device()).sm;
  CheckIds(c, sm == 80 || sm == 87 ? 166912 : sm < 90 || sm >= 120 ? 101376 : 232448);
}

TENON_CASE(arch, arch_ids_sm_86, "The capacity is the target's.", .kernel = "arch_ids",
           .target = "sm_86") {
  CheckIds(c, 101376);
}

void CheckSyncs(Context& c, int32_t pending, int32_t raw) {
  const auto in = c.RandomVector<uint32_t>(256, 0, 1 << 30);
  const auto out = c.Output<uint32_t>(256);
  c.Launch({.grid = {1}, .block = {64}, .shared_bytes = 1024}, out, c.Input(in), pending, raw);
  c.Expect(out, Tabulate<uint32_t>(256, [&](size_t i) { return in[i ^ 63]; }));
}

TENON_CASE(arch, block_syncs, "Each barrier waits for the copies that it says, committed or not.") {
  for (const int32_t raw : {0, 1}) CheckSyncs(c, 1, raw);
}

TENON_CASE(arch, block_sync_leaves_groups, "Reads a group that may still be in flight.",
           .kernel = "block_syncs", .backends = kSimOnly, .must_fail = "buffer in use") {
  CheckSyncs(c, 2, 0);
}

void CheckReadOnlyLoads(Context& c, bool casts_global) {
  const std::vector<uint64_t> words = {0x4142434445464748, 0x3132333435363738};
  std::vector<uint8_t> expected;
  for (const size_t bytes : {1, 2, 4, 8, 4, 8, 8, 1, 2, 4, 8, 4, 8, 8, 16, 16, 8, 16, 16}) {
    expected.resize(expected.size() + 16);
    std::memcpy(&expected[expected.size() - 16], words.data(), bytes);
  }
  const auto out = c.Input(std::vector<uint8_t>(expected.size()));
  const auto in = c.Input(words);
  c.Launch({.grid = {1}, .block = {1}}, out, in, casts_global ? in.data() : nullptr);
  c.Expect(out, expected, "each load", 16);
}

TENON_CASE(arch, read_only_loads, "Both casts, and every ld.const and plain ld.global.nc.") {
  CheckReadOnlyLoads(c, false);
}

TENON_CASE(arch, global_cast_to_constant, "Casts a global pointer, as code for AMD does.",
           .kernel = "read_only_loads", .backends = kSimOnly,
           .must_fail = "outside constant memory") {
  CheckReadOnlyLoads(c, true);
}

}  // namespace
}  // namespace tenon::conform
