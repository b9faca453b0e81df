
#include "tests/conformance/case.h"
#include "tests/conformance/oracle.h"

namespace tenon::conform {
namespace {

using Bytes = std::vector<uint8_t>;
using Desc = tenon_tensor_map_desc;

// A box at some place in a random tensor whose pitches leave gaps.
struct Copy {
  Copy(Context& c, const Desc& shape, uint32_t element_bytes)
      : desc(shape), element_bytes(element_bytes) {
    uint64_t bytes = (desc.sizes[0] * element_bytes + 15) / 16 * 16;
    for (uint32_t i = 1; i < desc.rank; ++i) {
      desc.pitches[i - 1] = bytes + 16;
      bytes = desc.pitches[i - 1] * desc.sizes[i];
    }
    tensor = c.RandomVector<uint8_t>(bytes, 1, 127);
  }

  uint32_t Step(uint32_t axis) const { return std::max(desc.element_strides[axis], 1u); }
  uint32_t Extent(uint32_t axis) const { return (desc.box[axis] + Step(axis) - 1) / Step(axis); }

  uint32_t BoxBytes() const {
    uint32_t bytes = element_bytes;
    for (uint32_t axis = 0; axis < desc.rank; ++axis) bytes *= Extent(axis);
    return bytes;
  }

  // Where the box's byte `offset` lies in the tensor, or -1 outside it.
  int64_t Place(uint32_t offset) const {
    int64_t place = offset % element_bytes;
    uint32_t index = offset / element_bytes;
    for (uint32_t axis = 0; axis < desc.rank; index /= Extent(axis++)) {
      const int64_t coordinate = int64_t{at[axis]} + index % Extent(axis) * Step(axis);
      if (coordinate < 0 || coordinate >= static_cast<int64_t>(desc.sizes[axis])) return -1;
      place += coordinate * (axis == 0 ? element_bytes : desc.pitches[axis - 1]);
    }
    return place;
  }

  Desc desc;
  uint32_t element_bytes;
  Bytes tensor;
  std::vector<int32_t> at = std::vector<int32_t>(5);
};

struct Form {
  uint32_t multicast = 0;
  uint32_t hinted = 0;
  uint32_t predicated = 0;
};

// The low bytes of `fill` are what an element outside the tensor becomes.
void Load(Context& c, Copy copy, Form form, uint64_t fill = 0) {
  const uint32_t bytes = copy.BoxBytes();
  const uint32_t blocks = 1 + form.multicast;
  copy.desc.base = c.Input(copy.tensor).data();
  copy.desc.load_only = 1;
  Bytes expected(blocks * (bytes + 128), kMarkerByte);
  for (uint32_t i = 0; i < blocks * bytes; ++i) {
    const int64_t place = copy.Place(i % bytes);
    expected[i / bytes * (bytes + 128) + Swizzle(i % bytes, copy.desc.swizzle_bytes)] =
        place < 0 ? fill >> 8 * (i % copy.element_bytes) : copy.tensor[place];
  }
  const auto out = c.Output<uint8_t>(expected.size());
  c.Launch({.grid = {blocks}, .block = {32}, .cluster = {blocks}, .shared_bytes = bytes + 2048},
           c.Map(copy.desc), c.Input(copy.at), out, copy.desc.rank, bytes, 0b11 * form.multicast,
           form.hinted, form.predicated);
  c.Expect(out, expected, "shared memory", copy.desc.box[0] * copy.element_bytes);
}

void Store(Context& c, Copy copy, Form form) {
  const auto tensor = c.Input(copy.tensor);
  const auto tile = c.RandomVector<uint8_t>(copy.BoxBytes(), 128, 255);
  copy.desc.base = tensor.data();
  c.Launch({.grid = {1}, .block = {32}, .shared_bytes = copy.BoxBytes() + 1024}, c.Map(copy.desc),
           c.Input(copy.at), c.Input(tile), copy.desc.rank, copy.BoxBytes(), form.hinted,
           form.predicated);
  for (uint32_t i = 0; i < tile.size(); ++i) {
    const int64_t place = copy.Place(i);
    if (place >= 0) copy.tensor[place] = tile[Swizzle(i, copy.desc.swizzle_bytes)];
  }
  c.Expect(tensor, copy.tensor, "the tensor");
}

// Each axis has its own size and start, so that swapped coordinates show. The box hangs over the
// far edges, or for a negative `sign` the near ones.
Copy OfRank(Context& c, uint32_t rank, int sign) {
  Copy copy(c,
            {.element = TENON_ELEMENT_U32,
             .rank = rank,
             .sizes = {20, 7, 5, 4, 6},
             .box = {16, 4, 3, 2, 2}},
            4);
  copy.at = sign > 0 ? std::vector{8, 4, 3, 1, 5} : std::vector{-4, -3, -2, 2, -1};
  return copy;
}

Copy Swizzled(Context& c, uint32_t span) {
  Copy copy(c,
            {.element = TENON_ELEMENT_BF16,
             .rank = 2,
             .sizes = {72, 21},
             .box = {span / 2, 16},
             .swizzle_bytes = span},
            2);
  copy.at = {16, 7};
  return copy;
}

// Rows of 128 words, a box each.
tenon_tensor_map RowMap(Context& c, const Buffer<uint32_t>& rows) {
  return c.Map({.element = TENON_ELEMENT_U32,
                .rank = 2,
                .base = rows.data(),
                .sizes = {128, rows.size() / 128},
                .pitches = {512},
                .box = {128, 1}});
}

void StoreGroups(Context& c, uint32_t protect) {
  const uint32_t rows = c.simulated() ? 20 : 1000;
  for (const uint32_t buffers : {1, 2, 3, 8, 9}) {
    c.Note(buffers, " buffers");
    const auto out = c.Output<uint32_t>(128 * rows);
    c.Launch({.grid = {1}, .block = {128}, .shared_bytes = 512 * buffers + 128}, RowMap(c, out),
             rows, buffers, buffers % 2, protect);
    c.Expect(out, Tabulate<uint32_t>(out.size(), std::identity()), "the tensor", 128);
  }
}

void MulticastMasks(Context& c, uint32_t protect) {
  const auto row = c.RandomVector<uint32_t>(128, 0, 9999);
  const tenon_tensor_map map = RowMap(c, c.Input(row));
  const auto out = c.Output<uint32_t>(4 * 128);
  for (uint32_t mask = 1; mask < 16; ++mask) {
    for (uint32_t late = 0; late < 4; ++late) {
      const uint32_t sender = (late + 1 + mask % 3) % 4;
      c.Note("mask ", mask, ", sender ", sender, ", late rank ", late);
      c.Launch({.grid = {4}, .block = {32}, .cluster = {4}, .shared_bytes = 1024}, map, out, mask,
               sender, late, protect);
      c.Expect(out,
               Tabulate<uint32_t>(out.size(),
                                  [&](size_t i) {
                                    return mask >> i / 128 & 1 ? row[i % 128] : Marker<uint32_t>();
                                  }),
               "shared memory", 128);
    }
  }
}

// Two rows of input alternate through one buffer, into the rows of an output.
void Alternate(Context& c,
               const std::function<void(Buffer<uint32_t>, Buffer<uint32_t>, uint32_t)>& launch) {
  const auto in = c.RandomVector<uint32_t>(2 * 128, 0, UINT32_MAX);
  for (const uint32_t trips : {0, c.simulated() ? 100 : 10'000}) {
    c.Note(trips, " trips");
    const auto out = c.Output<uint32_t>(128 * (trips + 1));
    launch(c.Input(in), out, trips);
    c.Expect(out, Tabulate<uint32_t>(out.size(), [&](size_t i) { return in[i % 256]; }), "out",
             128);
  }
}

constexpr tenon_launch_config kOneRow = {.grid = {1}, .block = {128}, .shared_bytes = 1024};

void FenceBeforeStore(Context& c, uint32_t protect) {
  Alternate(c, [&](Buffer<uint32_t> in, Buffer<uint32_t> out, uint32_t trips) {
    c.Launch(kOneRow, RowMap(c, out), in, trips, protect);
  });
}

void FenceBeforeLoad(Context& c, uint32_t protect) {
  Alternate(c, [&](Buffer<uint32_t> in, Buffer<uint32_t> out, uint32_t trips) {
    const auto staging = c.Output<uint32_t>(128);
    c.Launch(kOneRow, RowMap(c, staging), staging, in, out, trips, protect);
  });
}

}  // namespace

TENON_CASE(
    tma, tma_load,
    "(tensor_map map by value, const i32* at, u8* out, u32 rank, u32 bytes, u32 mask, u32 hinted, "
    "u32 predicated). Loads the box at `at` to marked shared memory aligned to 1024: rank 0 "
    "multicasts it if there is a mask. Each block writes its bytes + 128 bytes to `out`.") {
  for (uint32_t rank = 1; rank <= 5; ++rank) {
    for (uint32_t bits = 0; bits < 8; ++bits) {
      const Form form = {bits & 1, bits >> 1 & 1, bits >> 2};
      c.Note("rank ", rank, ", multicast ", form.multicast, ", hinted ", form.hinted,
             ", predicated ", form.predicated);
      for (const int sign : {1, -1}) Load(c, OfRank(c, rank, sign), form);
    }
  }
}

TENON_CASE(
    tma, tma_store,
    "(tensor_map map by value, const i32* at, const u8* in, u32 rank, u32 bytes, u32 hinted, u32 "
    "predicated). Copies `bytes` of `in` to shared memory aligned to 1024, and stores them as the "
    "box at `at`.") {
  for (uint32_t rank = 1; rank <= 5; ++rank) {
    for (uint32_t bits = 0; bits < 4; ++bits) {
      c.Note("rank ", rank, ", hinted ", bits & 1, ", predicated ", bits >> 1);
      Store(c, OfRank(c, rank, 1), {.hinted = bits & 1, .predicated = bits >> 1});
    }
  }
}

TENON_CASE(tma, tma_load_layouts, "As tma_load, with each swizzle, element size, stride and fill.",
           .kernel = "tma_load") {
  for (const uint32_t span : {32, 64, 128}) {
    c.Note("swizzle ", span);
    Load(c, Swizzled(c, span), {});
  }
  struct Element {
    tenon_element element;
    uint32_t bytes;
    bool is_float;
  };
  for (const auto [element, bytes, is_float] : {Element{TENON_ELEMENT_U8, 1},
                                                {TENON_ELEMENT_U16, 2},
                                                {TENON_ELEMENT_I32, 4},
                                                {TENON_ELEMENT_U64, 8},
                                                {TENON_ELEMENT_I64, 8},
                                                {TENON_ELEMENT_F16, 2, true},
                                                {TENON_ELEMENT_BF16, 2, true},
                                                {TENON_ELEMENT_F32, 4, true},
                                                {TENON_ELEMENT_F64, 8, true}}) {
    c.Note("element ", +element);
    // The rows end in the middle of 16 bytes, and loads clip exactly there.
    Copy copy(c,
              {.element = element,
               .rank = 2,
               .sizes = {29, 3},
               .box = {32, 4},
               .l2_promotion_bytes = 32 * bytes / 64 * 64},
              bytes);
    Load(c, copy, {});
    c.Note("element ", +element, " and NaN fill");
    copy.desc.nan_fill = 1;
    if (is_float) Load(c, copy, {}, 0x7FF77FF77FF77FF7);
  }
  c.Note("element strides");
  Copy strided(c,
               {.element = TENON_ELEMENT_U32,
                .rank = 3,
                .sizes = {8, 9, 20},
                .box = {8, 8, 15},
                .element_strides = {1, 2, 5}},
               4);
  strided.at = {0, 3, 2};
  Load(c, strided, {});
}

TENON_CASE(tma, tma_store_layouts, "As tma_store, with each swizzle.", .kernel = "tma_store") {
  for (const uint32_t span : {32, 64, 128}) {
    c.Note("swizzle ", span);
    Store(c, Swizzled(c, span), {});
  }
}

TENON_CASE(
    tma, map_slot_reused,
    "(const tensor_map* map, u32* out). Each block loads the box at (0, 0), 128 words, to its row "
    "of `out`. Between launches the host switches the map between two tensors.") {
  const std::vector<uint32_t> rows[] = {c.RandomVector<uint32_t>(128, 0, 9999),
                                        c.RandomVector<uint32_t>(128, 0, 9999)};
  const tenon_tensor_map maps[] = {RowMap(c, c.Input(rows[0])), RowMap(c, c.Input(rows[1]))};
  const uint32_t blocks = host::GetInfo(c.device()).multiprocessors;
  const auto slot = c.Output<tenon_tensor_map>(1);
  const auto out = c.Output<uint32_t>(128 * blocks);
  for (uint32_t launch = 0; launch < 40; ++launch) {
    c.Note("launch ", launch);
    slot.Write({maps[launch % 2]});
    c.Launch({.grid = {blocks}, .block = {32}, .shared_bytes = 1024}, slot, out);
    c.Expect(out,
             Tabulate<uint32_t>(out.size(), [&](size_t i) { return rows[launch % 2][i % 128]; }),
             "out", 128);
  }
}

TENON_CASES(tma_twins) {
  RegisterWithTwin({.family = "tma",
                    .name = "tma_store_groups",
                    .convention = "(tensor_map map by value, u32 rows, u32 buffers, u32 "
                                  "predicated, u32 protect). 128 threads "
                                  "store rows of consecutive numbers through a ring of buffers, "
                                  "each reused as soon as its "
                                  "group has been read. With protect 0 nothing waits for that.",
                    .must_fail = "buffer in use"},
                   kSimOnly, StoreGroups);
  RegisterWithTwin(
      {.family = "tma",
       .name = "multicast_masks",
       .convention =
           "(tensor_map map by value, u32* out, u32 mask, u32 sender, u32 late, u32 protect). Four "
           "blocks mark 128 words, `late` after a sleep. `sender` multicasts over them, and each "
           "block "
           "writes its words to its row of `out`. With protect 0 the sender does not wait for the "
           "marking.",
       .must_fail = "data race|buffer in use|missing proxy fence|differs"},
      kBoth, MulticastMasks);
  RegisterWithTwin({.family = "fence",
                    .name = "fence_before_tma_store",
                    .convention = "(tensor_map map by value, const u32* in, u32 trips, u32 "
                                  "protect). For t from 0 to trips, "
                                  "128 threads write row t % 2 of `in` to one shared buffer, and "
                                  "TMA stores it as row t. With "
                                  "protect 0 there is no proxy fence.",
                    .must_fail = "missing proxy fence"},
                   kSimOnly, FenceBeforeStore);
  RegisterWithTwin(
      {.family = "fence",
       .name = "fence_before_tma_load",
       .convention =
           "(tensor_map map by value, u32* staging, const u32* in, u32* out, u32 trips, u32 "
           "protect). "
           "For t from 0 to trips, 128 threads write row t % 2 of `in` to `staging` and mark a "
           "shared "
           "buffer; TMA loads the one over the other, which goes to row t of `out`. With protect 0 "
           "there is no proxy fence.",
       .must_fail = "missing proxy fence"},
      kSimOnly, FenceBeforeLoad);
}

}  // namespace tenon::conform
