#include "tests/conformance/case.h"

namespace tenon::conform {
namespace {

void EachRing(Context& c, const std::function<void(uint32_t stages, uint32_t trips)>& run) {
  for (uint32_t stages = 1; stages <= 5; ++stages) {
    for (uint32_t trips = 0; trips <= 11; ++trips) {
      c.Note(stages, " stages and ", trips, " trips");
      run(stages, trips);
    }
  }
}

void Stamps(Context& c, uint32_t protect) {
  EachRing(c, [&](uint32_t stages, uint32_t trips) {
    const size_t stamps = 3 * trips * 32;
    const auto out = c.Output<uint32_t>(2 * stamps);
    c.Launch({.grid = {1}, .block = {96}, .shared_bytes = 144 * stages}, out, stages, trips,
             (stages + trips) % 2, protect);
    c.Expect(out, Tabulate<uint32_t>(2 * stamps, [&](size_t i) { return i % stamps; }), "out", 32);
  });
}

void Multicast(Context& c, uint32_t protect) {
  const auto rows = c.RandomVector<uint32_t>(11 * 64, 0, UINT32_MAX);
  const tenon_tensor_map map = c.Map({.element = TENON_ELEMENT_U32,
                                      .rank = 2,
                                      .base = c.Input(rows).data(),
                                      .sizes = {64, 11},
                                      .pitches = {256},
                                      .box = {32, 1}});
  EachRing(c, [&](uint32_t stages, uint32_t trips) {
    const auto out = c.Output<uint32_t>(2 * trips * 64);
    c.Launch({.grid = {2}, .block = {96}, .cluster = {2}, .shared_bytes = 272 * stages + 128}, map,
             out, stages, trips, (stages + trips) % 2, protect);
    c.Expect(out, Tabulate<uint32_t>(out.size(), [&](size_t i) { return rows[i % (trips * 64)]; }),
             "out", 64);
  });
}

void Refill(Context& c, uint32_t protect) {
  const auto rows = c.RandomVector<uint32_t>(128, 0, UINT32_MAX);
  const tenon_tensor_map map = c.Map({.element = TENON_ELEMENT_U32,
                                      .rank = 1,
                                      .base = c.Input(rows).data(),
                                      .sizes = {128},
                                      .box = {64}});
  const uint32_t trips = c.simulated() ? 6 : 10000;
  const auto out = c.Output<uint32_t>(64 * trips);
  c.Launch({.grid = {1}, .block = {96}, .shared_bytes = 400}, map, out, trips, protect);
  c.Expect(out, Tabulate<uint32_t>(out.size(), [&](size_t i) { return rows[i % 128]; }), "out", 64);
}

}  // namespace

TENON_CASES(pipeline) {
  RegisterWithTwin(
      {.family = "pipeline",
       .name = "pipeline_refill",
       .convention = "(tensor_map map by value, u32* out, u32 trips, u32 protect). TMA "
                     "loads two rows of 64 words into one stage by turns. Two warps "
                     "append each to `out` with ordinary loads, and release it with no "
                     "fence of their own. With protect 0 the release is unfenced.",
       .must_fail = "proxy"},
      kSimOnly, Refill);
  RegisterWithTwin(
      {.family = "pipeline",
       .name = "pipeline_stamps",
       .convention =
           "(u32* out, u32 stages, u32 trips, u32 predicated, u32 protect). For 3 tiles of `trips` "
           "steps, warp 0 fills a stage with the next 32 numbers, and warps 1 and 2 each append "
           "what "
           "they read to their half of `out`. With protect 0 the producer does not acquire.",
       .must_fail = "data race|deadlock"},
      kSimOnly, Stamps);
  RegisterWithTwin({.family = "pipeline",
                    .name = "pipeline_multicast",
                    .convention = "(tensor_map map by value, u32* out, u32 stages, u32 trips, u32 "
                                  "predicated, u32 protect). On "
                                  "trip t, each of two blocks multicasts its half of row t, of 64 "
                                  "words. Two warps of each append "
                                  "the row to their block's half of `out`, and release to both. "
                                  "With protect 0 the producers "
                                  "do not drain.",
                    .must_fail = "peer not running"},
                   kSimOnly, Multicast);
}

}  // namespace tenon::conform
