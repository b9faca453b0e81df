#include <algorithm>
#include <cmath>

#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using Triple = std::array<uint32_t, 3>;

// The point of a box with this index, x running fastest.
Triple Point(uint32_t index, Triple box) {
  return {index % box[0], index / box[0] % box[1], index / box[0] / box[1]};
}

tenon_dim3 Dim3(Triple size) { return {size[0], size[1], size[2]}; }

// Rows of 32 slots of 16 bytes: the first `widths[row]` bytes of each slot of `in`, then markers.
std::vector<uint8_t> Slots(const std::vector<uint8_t>& in, const std::vector<size_t>& widths) {
  return Tabulate<uint8_t>(512 * widths.size(), [&](size_t i) {
    return i % 16 < widths[i / 512] ? in[i % 512] : kMarkerByte;
  });
}

float Canonical(float value) { return std::isnan(value) ? NAN : value; }

}  // namespace

TENON_CASE(
    ids, special_registers,
    "(u32* out). Each thread writes 30 words, in order of block and thread with x fastest: x, "
    "y and z of tid, ntid, ctaid, nctaid, cluster_ctaid, cluster_nctaid, clusterid and "
    "nclusterid; then cluster_ctarank, cluster_nctarank, block_rank_in_cluster, laneid, "
    "dynamic_smem_size and target_sm.") {
  constexpr Triple kGrid = {8, 6, 2};
  constexpr Triple kBlock = {5, 3, 4};
  const uint32_t sm = host::GetInfo(c.device()).sm;
  for (const Triple asked : {Triple{}, Triple{2, 3, 1}, Triple{4, 1, 2}}) {
    c.Note("clusters of ", asked[0], "x", asked[1], "x", asked[2]);
    const Triple cluster = asked[0] == 0 ? Triple{1, 1, 1} : asked;
    std::vector<uint32_t> expected;
    for (uint32_t i = 0; i < 96 * 60; ++i) {
      const Triple block = Point(i / 60, kGrid);
      Triple inner, outer, clusters;
      for (int axis = 0; axis < 3; ++axis) {
        inner[axis] = block[axis] % cluster[axis];
        outer[axis] = block[axis] / cluster[axis];
        clusters[axis] = kGrid[axis] / cluster[axis];
      }
      const uint32_t rank = inner[0] + cluster[0] * (inner[1] + cluster[1] * inner[2]);
      for (const Triple words : {Point(i % 60, kBlock), kBlock, block, kGrid, inner, cluster, outer,
                                 clusters, Triple{rank, cluster[0] * cluster[1] * cluster[2], rank},
                                 Triple{i % 60 % 32, 1232, sm}}) {
        expected.insert(expected.end(), words.begin(), words.end());
      }
    }
    const auto out = c.Output<uint32_t>(expected.size());
    c.Launch({Dim3(kGrid), Dim3(kBlock), Dim3(asked), 1232}, out);
    c.Expect(out, expected, "out", 30);
  }
}

TENON_CASE(ids, timers,
           "(u64* out). Blocks of one thread sleep for about 2 ms. Each writes how far clock64 and "
           "globaltimer moved, and smid.") {
  const auto buffer = c.Output<uint64_t>(3 * 8);
  c.Launch({.grid = {8}, .block = {1}}, buffer);
  const auto out = buffer.Read();
  bool spread = false;
  for (size_t i = 0; i < out.size(); i += 3) {
    c.Check(out[i] > 0 && out[i] < 1e11, "clock64 moved by ", out[i]);
    c.Check(out[i + 1] > 0 && out[i + 1] < 1e11, "globaltimer moved by ", out[i + 1]);
    c.Check(out[i + 2] < 1024, "smid is ", out[i + 2]);
    spread |= out[i + 2] != out[2];
  }
  c.Check(spread, "all eight blocks saw smid ", out[2]);
}

TENON_CASE(
    shared_memory, shared_addresses,
    "(u32* out, u32 alignment). With base = dynamic_shared(alignment), thread t of 32 stores t "
    "to word t through shared_pointer, and 100 + t to word 32 + t by st_shared. After a barrier "
    "it writes five words: base % alignment; whether base is under `alignment` above "
    "dynamic_shared(16); shared_address of word t, less base; word 31 - t by ld_shared; and "
    "word 63 - t through the pointer.") {
  std::vector<uint32_t> expected;
  for (uint32_t t = 0; t < 32; ++t) expected.insert(expected.end(), {0, 1, 4 * t, 31 - t, 131 - t});
  for (const uint32_t alignment : {16, 128, 1024, 4096}) {
    c.Note("alignment ", alignment);
    const auto out = c.Output<uint32_t>(5 * 32);
    c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 256 + alignment - 16}, out, alignment);
    c.Expect(out, expected, "out", 5);
  }
}

TENON_CASE(
    shared_memory, shared_stores,
    "(u8* in, u8* out). Thread t of 32 stores from in + 16 t to offset 16 t of 18 marked rows "
    "of 512 bytes, which go to `out`: u8, u16, u32, f32, u64 and f64, each followed by its _if "
    "form in odd threads; then v2_u32, v2_f32, v4_u32, v4_f32, v2_u64 and v2_f64.") {
  const auto in = c.RandomVector<uint8_t>(512, 0, 255);
  auto expected = Slots(in, {1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 8, 8, 8, 8, 16, 16, 16, 16});
  for (size_t i = 0; i < 12 * 512; ++i) {
    if (i / 512 % 2 == 1 && i / 16 % 2 == 0) expected[i] = kMarkerByte;
  }
  const auto out = c.Output<uint8_t>(expected.size());
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 18 * 512}, c.Input(in), out);
  c.Expect(out, expected, "shared memory", 512);
}

TENON_CASE(
    shared_memory, shared_loads,
    "(u8* in, u8* out). 512 bytes of `in` go to shared memory. Thread t of 32 loads from offset "
    "16 t to offset 16 t of 12 rows of `out`: u8, u16, u32, f32, u64, f64, v2_u32, v2_f32, "
    "v4_u32, v4_f32, v2_u64 and v2_f64.") {
  const auto in = c.RandomVector<uint8_t>(512, 0, 255);
  auto expected = Slots(in, {4, 4, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16});
  for (size_t i = 0; i < 2 * 512; ++i) {
    if (i % 16 > i / 512 && i % 16 < 4) expected[i] = 0;  // u8 and u16 are extended
  }
  const auto out = c.Output<uint8_t>(expected.size());
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = 512}, c.Input(in), out);
  c.Expect(out, expected, "out", 512);
}

TENON_CASE(warp, elect_one_lane,
           "(i32* out, u32 mask). In two warps, each lane of the mask calls elect_sync twice, into "
           "out[t] and out[64 + t].") {
  for (const uint32_t mask : {0xFFFFFFFFu, 0x80000000u, 0x00F0F000u, 0xAAAAAAAAu}) {
    c.Note("mask ", mask);
    const auto buffer = c.Output<int32_t>(128);
    c.Launch({.grid = {1}, .block = {64}}, buffer, mask);
    const auto out = buffer.Read();
    const size_t elected = std::find(out.begin(), out.end(), 1) - out.begin();
    c.Check(elected < 32, "no lane was elected");
    c.Expect(out,
             Tabulate<int32_t>(128,
                               [&](size_t i) {
                                 return mask >> i % 32 & 1 ? i % 32 == elected : Marker<int32_t>();
                               }),
             "out", 32);
  }
}

TENON_CASE(
    warp, shuffles,
    "(u32* integers, f32* floats, u32 lane). 64 threads shuffle their index by idx, up, down and "
    "bfly, into four rows of 64 of each type.") {
  for (const uint32_t lane : {0, 1, 5, 16, 31}) {
    c.Note("lane ", lane);
    const auto source = [&](size_t i) {
      const uint32_t own = i % 32;
      const uint32_t other = std::array{lane, own - lane, own + lane, own ^ lane}[i / 64];
      return i % 64 - own + (other < 32 ? other : own);
    };
    const auto integers = c.Output<uint32_t>(256);
    const auto floats = c.Output<float>(256);
    c.Launch({.grid = {1}, .block = {64}}, integers, floats, lane);
    c.Expect(integers, Tabulate<uint32_t>(256, source), "integers", 64);
    c.Expect(floats, Tabulate<float>(256, source), "floats", 64);
  }
}

TENON_CASE(
    convert, round_to_16_bits,
    "(const f32* in, u32* out, u32 count). One block writes four words for each i: in[i] as f16 "
    "and as bf16, then the pair in[i], in[i ^ 1] as f16x2 and as bf16x2.") {
  std::vector<float> in = {0.0f,       -0.0f,           INFINITY,  -INFINITY, NAN,
                           65504,      65519.99f,       65520,     0x1p-24f,  0x1p-25f,
                           0x1.8p-24f, 0x1.fffffep127f, 0x1p-149f, 0x1p-134f};
  // Any bits; then the ties of f16 and of bf16, and their neighbours.
  for (int i = 0; i < 1000; ++i) {
    const uint32_t bits = c.Random(0, UINT32_MAX);
    const uint32_t near = c.Random(-1, 1);
    const uint32_t in_f16_range = (bits & 0x807FE000) | c.Random(100, 143) << 23;
    for (const uint32_t value :
         {bits, in_f16_range + 0x1000 + near, (bits & 0xFFFF0000) + 0x8000 + near}) {
      in.push_back(std::bit_cast<float>(value));
    }
  }
  const auto out = c.Output<uint32_t>(4 * in.size());
  c.Launch({.grid = {1}, .block = {64}}, c.Input(in), out, static_cast<uint32_t>(in.size()));
  c.Expect(out,
           Tabulate<uint32_t>(out.size(),
                              [&](size_t i) {
                                const auto round = i % 2 == 0 ? ToF16 : ToBf16;
                                return round(in[i / 4]) |
                                       (i % 4 < 2 ? 0 : uint32_t{round(in[i / 4 ^ 1])} << 16);
                              }),
           "out", 4);
}

TENON_CASE(
    convert, widen_16_bits,
    "(f32* out). One block widens each 16-bit pattern i, with other bits above it, as f16 into "
    "out[2 i] and as bf16 into out[2 i + 1].") {
  const auto buffer = c.Output<float>(2 * 65536);
  c.Launch({.grid = {1}, .block = {64}}, buffer);
  const auto out = buffer.Read();
  c.Expect(Tabulate<float>(out.size(), [&](size_t i) { return Canonical(out[i]); }),
           Tabulate<float>(out.size(),
                           [](size_t i) { return Canonical((i % 2 ? FromBf16 : FromF16)(i / 2)); }),
           "out", 2);
}

TENON_CASE(
    control, move_registers,
    "(const u32* in, u32* out). Of three warpgroups the first lowers its registers to 24. The "
    "others raise theirs to 240, and reverse 192 rows of 256 words, holding a column in each "
    "thread's registers across a barrier.") {
  const auto in = c.RandomVector<uint32_t>(192 * 256, 0, UINT32_MAX);
  const auto out = c.Output<uint32_t>(in.size());
  c.Launch({.grid = {1}, .block = {384}}, c.Input(in), out);
  c.Expect(
      out,
      Tabulate<uint32_t>(in.size(), [&](size_t i) { return in[(191 - i / 256) * 256 + i % 256]; }),
      "out", 256);
}

TENON_CASE(control, trap_ends_the_kernel, "(u32 thread). That thread of 64 calls trap.") {
  c.Launch({.grid = {1}, .block = {64}}, 64u);
  try {
    c.Launch({.grid = {1}, .block = {64}}, 37u);
  } catch (const host::Error& error) {
    c.Check(error.status() == TENON_ERROR_KERNEL_FAULT, "not a kernel's fault: ", error.what());
    return;
  }
  c.Fail("the host saw no error");
}

}  // namespace tenon::conform
