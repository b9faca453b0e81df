// Oracles for global loads and stores, cache control and multimem.
#include <algorithm>
#include <bit>
#include <optional>

#include "tenon/tenon.h"
#include "tests/conformance/sweep/combine.h"

namespace tenon::conform {
namespace {

constexpr size_t kPlace = 128;  // of the access, in memory three times that size

// A load or a store moves its bytes and no others. The rest change nothing, but for a discarded
// line.
void CheckAccess(Context& c, const Function& f) {
  const std::string_view type = f.LastWord();
  const size_t bytes = f.Has("v8")                        ? 32
                       : f.Has("v4") || f.Has("cp_async") ? 16
                       : type == "u8"                     ? 1
                       : type == "u16"                    ? 2
                       : type.ends_with("64")             ? 8
                                                          : 4;
  Bytes memory = c.RandomVector<uint8_t>(3 * kPlace, 0, 255);
  Bytes registers = c.RandomVector<uint8_t>(32, 0, 255);
  const auto combiner = f.Has("red") ? std::optional(Combiner(f, type)) : std::nullopt;
  if (combiner) {
    combiner->Randomise(c, memory);
    combiner->Randomise(c, registers);
  }
  const auto global = c.Input(memory);
  const auto values = c.Input(registers);
  uint64_t value = 0;
  std::memcpy(&value, registers.data(), sizeof value);
  Arguments arguments = {{"address", Address(global.data() + kPlace)},
                         {"source", Address(global.data() + kPlace)},
                         {"destination", 32},
                         {"source_bytes", 11},
                         {"value", value},
                         {"values", Address(values.data())},
                         {"policy", TENON_L2_EVICT_FIRST}};
  Script script(c);
  Bytes shared = script.shared;
  // A hinted form runs with each combination, all of which have the same effect.
  size_t last = 0;
  for (uint32_t hints = 0; hints < (f.Has("hinted") ? 24 : 1); ++hints) {
    arguments["l1"] = hints % 6;
    arguments["l2_bytes"] = hints < 6 ? 0 : 32 << hints / 6;
    last = script.Add(f.name, arguments);
  }
  script.Run();

  uint8_t* place = &memory[kPlace];
  uint64_t loaded = 0;
  const std::string_view kind =
      f.Pick({"ld", "st", "red", "cp_async", "prefetch", "applypriority", "discard"});
  if (kind == "ld")
    std::memcpy(bytes > 8 ? static_cast<void*>(registers.data()) : &loaded, place, bytes);
  if (kind == "st") std::copy_n(registers.data(), bytes, place);
  if (combiner) combiner->Combine(place, registers.data(), bytes);
  if (kind == "cp_async") std::fill_n(std::copy_n(place, 11, &shared[32]), 5, 0);
  if (kind == "discard") std::copy_n(&global.Read()[kPlace], 128, place);
  for (size_t i = 0; i <= last; ++i) c.Expect<uint64_t>({script.Result(i)}, {loaded}, "the result");
  c.Expect(values, registers, "the registers");
  c.Expect(global, memory, "global memory");
  c.Expect(script.shared, shared, "shared memory");
}

// A policy is opaque, so a load under it must work, and another operand must give another policy.
void CheckPolicy(Context& c, const Function& f) {
  const auto global = c.Input(std::vector<uint32_t>(1 << 12, 77));
  Arguments arguments = {{"address", Address(global.data())},
                         {"fraction", std::bit_cast<uint32_t>(0.5F)},
                         {"bytes", 4096},
                         {"total_bytes", 16384},
                         {"policy", 0}};
  Script script(c);
  const size_t policy = script.Add(f.name, arguments);
  const size_t load = script.Add("ld_global_cache_hint_u32", arguments);
  script.Feed("policy", policy);
  arguments["fraction"] = std::bit_cast<uint32_t>(1.0F);
  arguments["bytes"] = 16384;
  const size_t other = script.Add(f.name, arguments);
  script.Run();
  c.Check(script.Result(load) == 77, "the load gave ", script.Result(load));
  if (c.simulated()) return;
  c.Check(script.Result(policy) != script.Result(other), "both policies are ",
          Hex({script.Result(policy)}));
  // The constants are what this instruction makes.
  if (f.name == "createpolicy_fractional_evict_first")
    c.Expect<uint64_t>({script.Result(other)}, {TENON_L2_EVICT_FIRST});
  if (f.name == "createpolicy_fractional_evict_last")
    c.Expect<uint64_t>({script.Result(other)}, {TENON_L2_EVICT_LAST});
}

}  // namespace

TENON_CASES(accesses) {
  RegisterSweep({"cache", "accesses", [](Context& c, const Function& f) {
                   (f.Has("createpolicy") ? CheckPolicy : CheckAccess)(c, f);
                 }});
  RegisterSweep({"ordered_access", "accesses", CheckAccess});
  // A multimem address takes several GPUs.
  RegisterSweep({"multimem", "multimem", CheckAccess, nullptr, kSimOnly});
}

}  // namespace tenon::conform
