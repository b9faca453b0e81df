#include "tests/conformance/case.h"

namespace tenon::conform {
namespace {

void ReadWaitRead(Context& c, uint32_t protect) {
  for (uint32_t kind = 0; kind <= 10; ++kind) {
    c.Note("kind ", kind);
    const auto out = c.Output<uint32_t>(64);
    c.Launch({.grid = {1}, .block = {64}, .cluster = {1}, .shared_bytes = 8},
             c.Input(std::vector<uint32_t>(32, 1)), out, kind, protect);
    for (const uint32_t before : out.Slice(0, 32).Read()) {
      c.Check(before == 1 || before == 2, "the first read gave ", before);
    }
    c.Expect(out.Slice(32, 32), std::vector<uint32_t>(32, 2), "the second read");
  }
}

void PeerArrival(Context& c, uint32_t protect) {
  const auto out = c.Output<uint32_t>(5);
  for (uint32_t variant = 0; variant < 32; ++variant) {
    const uint32_t target = variant % 4;
    const uint32_t form = variant / 4 % 4;
    c.Note("target ", target, ", form ", form, ", predicated ", variant / 16);
    out.Fill();
    c.Launch({.grid = {4}, .block = {32}, .cluster = {4}, .shared_bytes = 8}, out, target, form,
             variant / 16, protect);
    auto expected = Tabulate<uint32_t>(5, [&](size_t rank) { return rank == target; });
    if (form < 2) expected[4] = Marker<uint32_t>();
    c.Expect(out, expected);
  }
}

void CpAsyncGroups(Context& c, uint32_t protect) {
  const auto in = c.RandomVector<uint32_t>(10 * 32, 0, 9999);
  const auto out = c.Output<uint32_t>(in.size());
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 1280}, c.Input(in), out, protect);
  c.Expect(out, in, "out", 32);
}

}  // namespace

TENON_CASES(barrier_twins) {
  RegisterWithTwin(
      {.family = "barrier",
       .name = "read_wait_read",
       .convention =
           "(u32* data, u32* out, u32 kind, u32 protect). Warp 0 sleeps, sets data[lane] to 2 and "
           "signals. Warp 1 loads data[lane] before and after its wait, into out[lane] and out[32 "
           "+ "
           "lane]. The kinds of wait: sync_threads; bar_sync; bar_sync for a bar_arrive; "
           "cluster_sync; "
           "cluster_wait; and six mbarrier waits. With protect 0 the first load stands for both. "
           "The first load races on purpose, so the simulator would report it.",
       .backends = kGpuOnly,
       .must_fail = "the second read differs"},
      kGpuOnly, ReadWaitRead);
  RegisterWithTwin(
      {.family = "mbarrier",
       .name = "mbarrier_peer_arrival",
       .convention =
           "(u32* out, u32 target, u32 form, u32 predicated, u32 protect). In a cluster of 4, rank "
           "`target` starts late, and the next rank arrives on its mbarrier: at block or cluster "
           "scope "
           "(form 0, 1), or so with 48 bytes (2, 3), which the target completes after noting the "
           "phase in out[4]. out[rank] is whether that rank's phase completed. With protect 0 the "
           "arrival comes before the first cluster wait.",
       .must_fail = "peer not running|undefined use"},
      kSimOnly, PeerArrival);
  RegisterWithTwin(
      {.family = "cp_async",
       .name = "cp_async_groups",
       .convention =
           "(const u32* in, u32* out, u32 protect). 32 threads copy 10 rows of 32 words, a group "
           "each, then wait for 9, 8, ... 0 pending groups and copy one row out after each. With "
           "protect 0 they do not wait.",
       .must_fail = "buffer in use|differs"},
      kBoth, CpAsyncGroups);
}

TENON_CASE(barrier, wait_then_read, "As read_wait_read, with 1 in place of the first load.") {
  ReadWaitRead(c, 1);
}

TENON_CASE(
    barrier, named_barriers,
    "(u32* out). Each thread of 15 pairs of warps starts with its index. Pair p, on barrier p + "
    "1, makes p + 1 rounds of adding 1000 and swapping with thread t ^ 32 through shared memory.") {
  const auto out = c.Output<uint32_t>(960);
  c.Launch({.grid = {1}, .block = {960}, .shared_bytes = 4 * 960}, out);
  c.Expect(out,
           Tabulate<uint32_t>(
               960, [](size_t t) { return 1000 * (t / 64 + 1) + (t / 64 % 2 ? t : t ^ 32); }),
           "out", 64);
}

TENON_CASE(
    warp, warp_barrier,
    "(u32* out). Lane l stores 100 + l to shared memory, the odd ones late. Lanes 0 to 7 and 8 to "
    "31 synchronise apart, and each reads the word of lane l ^ 1.") {
  const auto out = c.Output<uint32_t>(32);
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 128}, out);
  c.Expect(out, Tabulate<uint32_t>(32, [](size_t lane) { return 100 + (lane ^ 1); }));
}

TENON_CASE(
    mbarrier, mbarrier_phases,
    "(u32* out, u32 predicated). One thread does: init 2; arrive twice; arrive_expect_tx 32 and "
    "16; complete_tx 32 and 16; expect_tx 64; arrive twice; complete_tx 64; inval and init 1; "
    "arrive. After each it writes the current phase's parity four times, once by each query.") {
  static constexpr uint32_t kParities[] = {0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 0, 1};
  for (const uint32_t predicated : {0, 1}) {
    c.Note("predicated ", predicated);
    const auto out = c.Output<uint32_t>(4 * std::size(kParities));
    c.Launch({.grid = {1}, .block = {1}, .shared_bytes = 8}, out, predicated);
    c.Expect(out, Tabulate<uint32_t>(out.size(), [](size_t i) { return kParities[i / 4]; }), "out",
             4);
  }
}

TENON_CASE(
    fence, fenced_messages,
    "(u32* data, volatile u32* flag, u32* out, u32 kind). Two warps, or the two blocks of a "
    "cluster, take 64 turns: wait until *flag is the turn, fence, copy *data to out[turn], set "
    "*data to turn + 1, fence, and set *flag. The kinds are acq_rel and sc at each scope.") {
  for (uint32_t kind = 0; kind < 8; ++kind) {
    c.Note("kind ", kind);
    const uint32_t blocks = kind < 2 ? 1 : 2;
    const auto out = c.Output<uint32_t>(64);
    const std::vector<uint32_t> zero = {0};
    c.Launch({.grid = {blocks}, .block = {64 / blocks}, .cluster = {blocks}}, c.Input(zero),
             c.Input(zero), out, kind);
    c.Expect(out, Tabulate<uint32_t>(64, std::identity()));
  }
}

TENON_CASE(
    cp_async, cp_async_sizes,
    "(const u8* in, u8* out, u32 predicated). Thread t of 32 copies from in + 16 t to offset 16 t "
    "of 8 marked rows of 512 bytes, which go to `out`: ca_4, ca_8, ca_16 and cg_16, each followed "
    "by its zfill form with t % (size + 1) source bytes.") {
  const auto in = c.RandomVector<uint8_t>(512, 1, 127);
  const auto expected = Tabulate<uint8_t>(8 * 512, [&](size_t i) {
    const size_t size = std::array{4, 8, 16, 16}[i / 1024];
    const size_t valid = i / 512 % 2 ? i % 512 / 16 % (size + 1) : size;
    return i % 16 < valid ? in[i % 512] : i % 16 < size ? 0 : kMarkerByte;
  });
  for (const uint32_t predicated : {0, 1}) {
    c.Note("predicated ", predicated);
    const auto out = c.Output<uint8_t>(expected.size());
    c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 8 * 512}, c.Input(in), out, predicated);
    c.Expect(out, expected, "shared memory", 512);
  }
}

TENON_CASE(
    cp_async, cp_async_mbarrier,
    "(const u32* in, u32* out, u32 counted, u32 predicated). 64 threads each copy a word, and "
    "arrive through cp.async: with noinc if `counted`, and otherwise with a plain arrival too. "
    "After the mbarrier's phase, thread t writes word 63 - t.") {
  for (uint32_t variant = 0; variant < 4; ++variant) {
    c.Note("counted ", variant % 2, ", predicated ", variant / 2);
    const auto in = c.RandomVector<uint32_t>(64, 0, 9999);
    const auto out = c.Output<uint32_t>(64);
    c.Launch({.grid = {1}, .block = {64}, .shared_bytes = 264}, c.Input(in), out, variant % 2,
             variant / 2);
    c.Expect(out, std::vector(in.rbegin(), in.rend()));
  }
}

}  // namespace tenon::conform
