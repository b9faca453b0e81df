// Oracles for votes, matches, reductions, shuffles and special registers.
#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/conformance/sweep/combine.h"
#include "tests/conformance/sweep/formats.h"

namespace tenon::conform {
namespace {

constexpr size_t kThreads = 8 * 64;

// The values of one warp or block after another are all zero, all alike, nearly alike and mixed.
Operands Values(Context& c, size_t group, uint64_t usual, uint64_t odd) {
  return Tabulate<uint64_t>(kThreads, [&](size_t i) {
    const size_t pattern = i / group % 4;
    if (pattern == 3) return c.Random(0, 1) * usual + c.Random(0, 1) * (odd - usual);
    return pattern == 0 ? 0 : pattern == 2 && i % group == 7 ? odd : usual;
  });
}

uint64_t Redux(const Function& f, const Operands& values) {
  if (!f.Has("f32")) {
    const Combiner combiner(f, f.LastWord());
    uint64_t total = values[0];
    for (size_t i = 1; i < values.size(); ++i) total = combiner.Combine(total, values[i]);
    return total;
  }
  const Format& format = Format::Find("f32");
  const auto value = [&](uint64_t bits) {
    return format.Value(f.Has("abs") ? bits & INT32_MAX : bits);
  };
  long double total = value(values[0]);
  for (const uint64_t bits : values)
    total = Extreme(f.Has("max"), f.Has("nan"), total, value(bits));
  return format.Round(total);
}

uint64_t WarpAnswer(const Function& f, uint32_t mask, const uint64_t* values, uint32_t lane) {
  Operands present;
  uint32_t ballot = 0;
  uint32_t alike = 0;
  for (uint32_t i = 0; i < 32; ++i) {
    if ((mask >> i & 1) == 0) continue;
    present.push_back(values[i]);
    if (values[i] != 0) ballot |= 1U << i;
    if (values[i] == values[lane]) alike |= 1U << i;
  }
  if (f.Has("redux")) return Redux(f, present);
  if (f.Has("match")) return f.Has("any") || alike == mask ? alike : 0;
  const std::string_view mode = f.Pick({"ballot", "all", "any", "uni"});
  if (mode == "ballot") return ballot;
  return mode == "any" ? ballot != 0 : ballot == mask || (mode == "uni" && ballot == 0);
}

void CheckWarpVote(Context& c, const Function& f) {
  for (const uint32_t mask : {0xffffffffU, 0x8f0f00f2U, 0x80U}) {
    c.Note("mask ", Hex({mask}));
    Operands values = Values(c, 32, 6, f.Has("b64") ? 6 + (uint64_t{1} << 40) : 0);
    if (f.Has("redux")) {
      const Format& format = Format::Find("f32");
      for (size_t i = 0; i < kThreads; ++i) values[i] = format.Sample(c, i / 2);
    }
    const Operands results = RunLanes(
        c, f, Tabulate<Operands>(kThreads, [&](size_t i) { return Operands{mask, values[i]}; }),
        mask);
    for (size_t i = 0; i < kThreads; ++i) {
      if ((mask >> i % 32 & 1) == 0) continue;
      if (f.name == "activemask") {
        c.Check((results[i] >> i % 32 & 1) != 0 && (results[i] & ~mask) == 0, "thread ", i, " has ",
                Hex({results[i]}));
        continue;
      }
      const uint64_t expected = WarpAnswer(f, mask, &values[i / 32 * 32], i % 32);
      c.Check(results[i] == expected, "thread ", i, " has ", Hex({results[i]}), ", not ",
              Hex({expected}));
    }
  }
}

// sync_threads_* takes the block. With bar_red_*, each warp has a barrier to itself.
void CheckBlockVote(Context& c, const Function& f) {
  const size_t group = f.Has("bar") ? 32 : 64;
  const Operands values = Values(c, group, 6, 0);
  const auto calls = Tabulate<Operands>(kThreads, [&](size_t i) {
    return f.Has("bar") ? Operands{1 + i / 32 % 2, 32, values[i]} : Operands{values[i]};
  });
  c.Expect(RunLanes(c, f, calls), Tabulate<uint64_t>(kThreads, [&](size_t i) -> uint64_t {
             const auto first = values.begin() + i / group * group;
             const size_t ayes = group - std::count(first, first + group, 0);
             return f.Has("popc") ? ayes : f.Has("and") ? ayes == group : ayes != 0;
           }));
}

void CheckShuffle(Context& c, const Function& f) {
  const auto shuffled = c.Output<uint32_t>(kThreads);
  std::vector<Operands> calls;
  Operands expected;
  Operands in_range;
  for (int i = 0; i < static_cast<int>(kThreads); ++i) {
    const int width = 2 << i / 32 % 5;
    const int operand = c.Random(0, width - 1);
    const int place = i % width;
    const int source = f.Has("idx")    ? operand
                       : f.Has("up")   ? place - operand
                       : f.Has("down") ? place + operand
                                       : place ^ operand;
    in_range.push_back(source >= 0 && source < width);
    expected.push_back(1000 + (in_range.back() ? i - place + source : i));
    calls.push_back({~0U, 1000U + i, 0U + operand, (32U - width) << 8 | (f.Has("up") ? 0 : 31)});
    if (f.Has("pred")) calls.back().insert(calls.back().begin(), Address(shuffled.data() + i));
  }
  c.Expect(RunLanes(c, f, calls), f.Has("pred") ? in_range : expected);
  if (f.Has("pred")) c.Expect(shuffled, {expected.begin(), expected.end()}, "shuffled");
}

// RunLanes asks for 1000 bytes of shared memory, and no clusters.
void CheckRegister(Context& c, const Function& f) {
  const auto read = [&] { return RunLanes(c, f, std::vector<Operands>(64)); };
  const Operands values = read();
  if (f.Has("lanemask")) {
    return c.Expect(values, Tabulate<uint64_t>(64, [&](size_t i) {
                      const uint32_t own = 1U << i % 32;
                      return (f.Has("lt") || f.Has("le") ? own - 1 : 0) |
                             (f.name.ends_with('t') ? 0 : own) |
                             (f.Has("gt") || f.Has("ge") ? ~(own | (own - 1)) : 0);
                    }));
  }
  const uint64_t value = values[0];
  const uint64_t later = read()[0];
  const uint32_t multiprocessors = host::GetInfo(c.device()).multiprocessors;
  const std::map<std::string_view, bool> is_right = {
      {"warpid", value < 64 && values[31] == value && values[32] != value},
      {"nwarpid", value == 64},
      {"nsmid", value >= multiprocessors && value < 2 * multiprocessors + 16},
      {"total_smem_size", value == 1024},
      {"aggr_smem_size", value == 1000 + 1024},
      {"gridid", values[63] == value && later != value},
      {"current_graph_exec", value == 0},
      {"is_explicit_cluster", value == 0},
      {"clock", later != value || values[32] != value},
      {"globaltimer_lo", later != value || values[32] != value},
      {"clock_hi", values[32] - value + 1 <= 2},
      {"globaltimer_hi", later - value <= 1},
  };
  c.Check(is_right.at(f.name), "it is ", value, ", and in the next launch ", later);
}

}  // namespace

TENON_CASES(lanes) {
  RegisterSweep({"vote", "lanes", [](Context& c, const Function& f) {
                   (f.Has("bar") || f.Has("threads") ? CheckBlockVote : CheckWarpVote)(c, f);
                 }});
  RegisterSweep({"warp", "lanes", CheckShuffle, [](const Function& f) { return f.Has("b32"); }});
  RegisterSweep({"special_registers", "lanes", CheckRegister});
}

}  // namespace tenon::conform
