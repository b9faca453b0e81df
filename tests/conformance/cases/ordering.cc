#include "tests/conformance/case.h"

namespace tenon::conform {

TENON_CASE(fence_forms, one_way_messages,
           "(u32* data, u32* flag, u32* out, u32 kind). Two warps, or two blocks, take 64 turns: "
           "acquire the flag, copy data to out[turn], write turn + 1 to data, release the flag.") {
  for (uint32_t kind = 0; kind < 8; ++kind) {
    c.Note("kind ", kind);
    const uint32_t blocks = kind < 2 ? 1 : 2;
    const auto out = c.Output<uint32_t>(64);
    c.Launch({.grid = {blocks}, .block = {64 / blocks}, .cluster = {blocks}},
             c.Input<uint32_t>({0}), c.Input<uint32_t>({0}), out, kind);
    c.Expect(out, Tabulate<uint32_t>(64, [](size_t turn) { return turn; }));
  }
}

TENON_CASE(
    fence_forms, restricted_fences,
    "(u32* out). Two blocks of 64 threads read each other's shared words, 1000 rank + thread, "
    "and store them by a bulk copy, with the restricted fences between.") {
  const auto out = c.Output<uint32_t>(128);
  c.Launch({.grid = {2}, .block = {64}, .cluster = {2}, .shared_bytes = 512}, out);
  c.Expect(out, Tabulate<uint32_t>(128, [](size_t i) { return (i < 64 ? 1000 : 0) + i % 64; }));
}

TENON_CASE(
    barrier, divergent_barriers,
    "(u32* out). Of three warps, the last exits. The first hands words to the second, whose "
    "even and odd lanes wait in different places, and takes them back after a block barrier.") {
  const auto out = c.Output<uint32_t>(96);
  c.Launch({.grid = {1}, .block = {96}, .cluster = {1}, .shared_bytes = 128}, out);
  c.Expect(out, Tabulate<uint32_t>(96, [](size_t i) -> size_t {
             return i < 64 ? (100 + i % 32) * (1 + i % 2) + (i < 32) : Marker<uint32_t>();
           }));
}

TENON_CASES(map_slot_edited) {
  RegisterWithTwin(
      {.family = "tensor_map_edit",
       .name = "map_slot_edited",
       .convention =
           "(tensor_map* slot, const u32* tensors, u32* out, u32 rounds, u32 protect). "
           "One warp points the slot at each of two tensors of 32 words in turn, in place "
           "and through shared memory, and loads through it. `protect` acquires the map.",
       .must_fail = "has not acquired it"},
      kSimOnly, [](Context& c, uint32_t protect) {
        const uint32_t rounds = c.simulated() ? 200 : 10000;
        const auto tensors = c.Input(Tabulate<uint32_t>(64, [](size_t i) { return i; }));
        const auto slot = c.DeviceMap({.element = TENON_ELEMENT_U32,
                                       .rank = 1,
                                       .base = tensors.data() + 32,
                                       .sizes = {32},
                                       .box = {32}});
        const auto out = c.Output<uint32_t>(rounds);
        c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 512}, slot, tensors, out, rounds,
                 protect);
        c.Expect(out, Tabulate<uint32_t>(rounds, [](size_t i) { return i % 2 * 32 + i % 32; }));
      });
}

}  // namespace tenon::conform
