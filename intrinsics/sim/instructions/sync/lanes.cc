// Instructions among the lanes of a warp. Only bar.warp.sync orders memory.
// Their first operand here is the member mask, and the second the lane's own value.
#include <algorithm>
#include <cmath>

#include "intrinsics/sim/instructions/combine.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/program/decoder.h"

namespace tenon::sim {
namespace {

// What a lane reads from one that takes no part. PTX leaves it undefined but harmless if unused.
constexpr uint32_t kUndefinedValue = 0xfffdfffd;

using Parties = std::span<const Warp::Party>;

template <void (*run)(Warp&, Parties, Lanes)>
void Collective(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const uint32_t* masks = warp.In(instruction[0]);
  while (lanes != 0) {
    const Lanes members = masks[FirstLane(lanes)];
    Lanes same = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) same |= Lanes{masks[lane] == members} << lane;
    same &= lanes;
    if (const Lanes outside = same & ~members; outside != 0) {
      Fail({warp, FirstLane(outside)}, Fault::kUndefined, "lane %u is not in mask %#x",
           FirstLane(outside), members);
    }
    const Parties parties = warp.Gather(same, members);
    if (!parties.empty()) {
      warp.order.MeetLanes(members & warp.live());
      run(warp, parties, members & warp.live());
    }
    lanes &= ~same;
  }
}

template <class Visit>
void ForEachMember(Parties parties, Visit visit) {
  for (const auto& [instruction, lanes] : parties) {
    for (const uint32_t lane : EachLane(lanes)) visit(*instruction, lane);
  }
}

std::array<uint64_t, kWarpSize> ValuesOf(const Warp& warp, Parties parties) {
  std::array<uint64_t, kWarpSize> values;
  values.fill(kUndefinedValue);
  ForEachMember(parties, [&](const Instruction& instruction, uint32_t lane) {
    values[lane] = warp.Get(instruction[1], lane);
  });
  return values;
}

// Adds the results of `d` or `d|p`.
void WriteWithPredicate(Decoder& decoder, const ptx::Operand& operand) {
  const bool is_pair = operand.kind == ptx::Operand::Kind::kPair;
  decoder.Write(is_pair ? operand.elements.at(0) : operand, kB32);
  if (is_pair) {
    decoder.Write(operand.elements.at(1), kPred);
  } else {
    decoder.Sink(kPred);
  }
}

void ReadMask(Decoder& decoder) {
  if (!decoder.Take("sync")) decoder.Malformed("only its .sync form exists from sm_70 on");
  decoder.Read(decoder[decoder.operand_count() - 1], kB32);
}

void SyncLanes(Warp& warp, Parties /*parties*/, Lanes members) { warp.order.SyncLanes(members); }

enum class Shuffle : uint8_t { kUp, kDown, kButterfly, kIndex };

void RunShuffle(Warp& warp, Parties parties, Lanes /*members*/) {
  const auto values = ValuesOf(warp, parties);
  const Shuffle mode = parties[0].instruction->Detail<Shuffle>();
  ForEachMember(parties, [&](const Instruction& instruction, uint32_t lane) {
    const int self = static_cast<int>(lane);
    const int operand = static_cast<int>(warp.In(instruction[2])[lane] % kWarpSize);
    const uint32_t control = warp.In(instruction[3])[lane];
    const int segment = static_cast<int>(control >> 8 & 31);
    const int limit = (self & segment) | (static_cast<int>(control & 31) & ~segment);
    const int source = mode == Shuffle::kUp          ? self - operand
                       : mode == Shuffle::kDown      ? self + operand
                       : mode == Shuffle::kButterfly ? self ^ operand
                                                     : (self & segment) | (operand & ~segment);
    const bool in_range = mode == Shuffle::kUp ? source >= limit : source <= limit;
    warp.Out(instruction[4])[lane] = values[in_range ? source : self];
    if (instruction[5].unused) return;
    warp.SetPredicate(instruction[5], LaneBit(lane), in_range ? kAllLanes : 0);
  });
}

void DecodeShuffle(Decoder& decoder) {
  ReadMask(decoder);
  const auto mode = decoder.TakeOne<Shuffle>({{"up", Shuffle::kUp},
                                              {"down", Shuffle::kDown},
                                              {"bfly", Shuffle::kButterfly},
                                              {"idx", Shuffle::kIndex}});
  if (!mode || !decoder.Take("b32")) decoder.Malformed("it needs a mode and the type b32");
  for (size_t i = 1; i <= 3; ++i) decoder.Read(decoder[i], kB32);
  WriteWithPredicate(decoder, decoder[0]);
  decoder.Run(Collective<RunShuffle>, *mode);
}

enum class Vote : uint8_t { kAll, kAny, kUniform, kBallot };

void RunVote(Warp& warp, Parties parties, Lanes members) {
  Lanes ayes = 0;
  for (const auto& [instruction, lanes] : parties)
    ayes |= warp.Predicate((*instruction)[1]) & lanes;
  const Vote vote = parties[0].instruction->Detail<Vote>();
  const bool holds =
      vote == Vote::kAny ? ayes != 0 : ayes == members || (vote == Vote::kUniform && ayes == 0);
  for (const auto& [instruction, lanes] : parties) {
    if (vote != Vote::kBallot) {
      warp.SetPredicate((*instruction)[2], lanes, holds ? kAllLanes : 0);
      continue;
    }
    for (const uint32_t lane : EachLane(lanes)) warp.Set((*instruction)[2], lane, ayes);
  }
}

void DecodeVote(Decoder& decoder) {
  ReadMask(decoder);
  const auto vote = decoder.TakeOne<Vote>({{"all", Vote::kAll},
                                           {"any", Vote::kAny},
                                           {"uni", Vote::kUniform},
                                           {"ballot", Vote::kBallot}});
  if (!vote) decoder.Malformed("it has no mode");
  decoder.TakeType();
  decoder.Read(decoder[1], kPred);
  decoder.Write(decoder[0], *vote == Vote::kBallot ? kB32 : kPred);
  decoder.Run(Collective<RunVote>, *vote);
}

void RunMatch(Warp& warp, Parties parties, Lanes members) {
  const auto values = ValuesOf(warp, parties);
  ForEachMember(parties, [&](const Instruction& instruction, uint32_t lane) {
    Lanes alike = 0;
    for (const uint32_t other : EachLane(members))
      alike |= Lanes{values[other] == values[lane]} << other;
    const bool needs_all = instruction.Detail<bool>();
    warp.Set(instruction[2], lane, needs_all && alike != members ? 0 : alike);
    warp.SetPredicate(instruction[3], LaneBit(lane), alike == members ? kAllLanes : 0);
  });
}

void DecodeMatch(Decoder& decoder) {
  ReadMask(decoder);
  const Type type = decoder.TakeType();
  if (type != kB32 && type != kB64) decoder.Malformed("its type is b32 or b64");
  decoder.Read(decoder[1], type);
  WriteWithPredicate(decoder, decoder[0]);
  decoder.Run(Collective<RunMatch>, decoder.TakeAny({"any", "all"}) == "all");
}

struct Reduction {
  uint32_t Combine(uint32_t a, uint32_t b) const {
    if (!is_float) {
      combiner.Apply(reinterpret_cast<std::byte*>(&a), reinterpret_cast<const std::byte*>(&b),
                     nullptr, /*global=*/false);
      return a;
    }
    constexpr uint32_t kCanonicalNan = 0x7fffffff;
    const auto is_nan = [](uint32_t bits) { return std::isnan(std::bit_cast<float>(bits)); };
    if (is_nan(a) || is_nan(b)) {
      return keeps_nan || (is_nan(a) && is_nan(b)) ? kCanonicalNan : is_nan(a) ? b : a;
    }
    // In this order -0 is below +0.
    const auto rank = [](uint32_t bits) { return bits >> 31 != 0 ? ~bits : bits | 1U << 31; };
    return (rank(a) < rank(b)) == (combiner.op == Combiner::Op::kMin) ? a : b;
  }

  Combiner combiner;
  bool is_float = false, absolute = false, keeps_nan = false;
};

void RunReduction(Warp& warp, Parties parties, Lanes members) {
  const auto values = ValuesOf(warp, parties);
  const auto& reduction = parties[0].instruction->Detail<Reduction>();
  const uint32_t mask = reduction.absolute ? ~0U >> 1 : ~0U;
  uint32_t total = values[FirstLane(members)] & mask;
  for (const uint32_t lane : EachLane(reduction.is_float ? members : members & (members - 1))) {
    total = reduction.Combine(total, values[lane] & mask);
  }
  ForEachMember(parties, [&](const Instruction& instruction, uint32_t lane) {
    warp.Set(instruction[2], lane, total);
  });
}

void DecodeReduction(Decoder& decoder) {
  ReadMask(decoder);
  Reduction reduction = {};
  if (decoder.Take("f32")) {
    decoder.NeedsSm(100);
    reduction = {MakeCombiner(decoder.TakeAny({"min", "max"}), "u32"), true, decoder.Take("abs"),
                 decoder.Take("NaN")};
  } else {
    reduction.combiner = TakeCombiner(decoder);
  }
  if (reduction.combiner.bytes != 4 || reduction.combiner.op >= Combiner::Op::kExch) {
    decoder.Malformed("it has no such operation");
  }
  decoder.Read(decoder[1], kB32);
  decoder.Write(decoder[0], kB32);
  decoder.Run(Collective<RunReduction>, reduction);
}

void RunElection(Warp& warp, Parties parties, Lanes members) {
  ForEachMember(parties, [&](const Instruction& instruction, uint32_t lane) {
    warp.Set(instruction[1], lane, FirstLane(members));
    warp.SetPredicate(instruction[2], LaneBit(lane), LaneBit(FirstLane(members)));
  });
}

void DecodeElection(Decoder& decoder) {
  decoder.NeedsSm(90);
  ReadMask(decoder);
  WriteWithPredicate(decoder, decoder[0]);
  decoder.Run(Collective<RunElection>);
}

void ActiveMask(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) warp.Set(instruction[0], lane, lanes);
}

const Opcodes opcodes = {
    {"shfl", DecodeShuffle},
    {"vote", DecodeVote},
    {"match", DecodeMatch},
    {"redux", DecodeReduction},
    {"elect", DecodeElection},
    {"bar.warp",
     [](Decoder& decoder) {
       ReadMask(decoder);
       decoder.Run(Collective<SyncLanes>);
     }},
    {"activemask.b32",
     [](Decoder& decoder) {
       decoder.Write(decoder[0], kB32);
       decoder.Run(ActiveMask);
     }},
};

}  // namespace
}  // namespace tenon::sim
