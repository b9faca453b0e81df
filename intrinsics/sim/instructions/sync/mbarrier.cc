// The mbarrier instructions. Their first operand here is the address.
#include "intrinsics/sim/machine/mbarrier.h"

#include <algorithm>

#include "intrinsics/sim/instructions/memory/qualifiers.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

// A state token is the phase, below the pending count of a noComplete arrival.
constexpr uint32_t kPendingShift = 40;

struct Form {
  Space space;
  Scope scope = Scope::kCta;
  bool relaxed = false;
  bool drops = false, expects = false, no_complete = false;  // an arrival's
  bool by_parity = false, may_sleep = false;                 // a wait's
};

// Calls `visit` for each mbarrier, with the lanes that name it.
template <class Visit>
void ForEachMbarrier(Warp& warp, const Instruction& instruction, Lanes lanes, Visit visit) {
  while (lanes != 0) {
    const uint64_t address = warp.Address(instruction[0], FirstLane(lanes));
    Lanes same = 0;
    for (const uint32_t lane : EachLane(lanes)) {
      same |= Lanes{warp.Address(instruction[0], lane) == address} << lane;
    }
    visit(MbarrierAt(warp, same, instruction.Detail<Form>().space, address), same);
    lanes &= ~same;
  }
}

void Init(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    InitMbarrier({warp, lane}, instruction.Detail<Form>().space, warp.Address(instruction[0], lane),
                 warp.Get(instruction[1], lane));
  }
}

void Invalidate(Warp& warp, const Instruction& instruction, Lanes lanes) {
  ForEachMbarrier(warp, instruction, lanes, [&](Mbarrier& mbarrier, Lanes same) {
    mbarrier.Invalidate({warp, FirstLane(same)});
  });
}

// The other operands are the count or the bytes, and the state.
void Arrive(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.Detail<Form>();
  ForEachMbarrier(warp, instruction, lanes, [&](Mbarrier& mbarrier, Lanes same) {
    mbarrier.NoteUse(warp, same);
    const auto count_of = [&](uint32_t lane) -> uint32_t {
      return form.expects ? 1 : warp.Get(instruction[1], lane);
    };
    // Lanes release together, as far as they arrive in one phase.
    for (Lanes rest = same; rest != 0;) {
      Lanes together = 0;
      uint64_t count = 0;
      for (const uint32_t lane : EachLane(rest)) {
        if (together != 0 && count >= mbarrier.pending()) break;
        together |= LaneBit(lane);
        count += count_of(lane);
      }
      mbarrier.CheckSurplus(warp, together);
      mbarrier.Release(warp, together, form.scope, form.relaxed);
      for (const uint32_t lane : EachLane(together)) {
        const uint64_t phase = mbarrier.phase(), pending = mbarrier.pending();
        if (form.expects) mbarrier.ExpectBytes(warp.origin(lane), warp.Get(instruction[1], lane));
        mbarrier.Arrive(warp.origin(lane), count_of(lane), form.drops);
        if (form.no_complete && mbarrier.phase() != phase) {
          Fail({warp, lane}, Fault::kUndefined, "its %u arrivals complete the phase",
               count_of(lane));
        }
        warp.Set(instruction[2], lane, phase | (form.no_complete ? pending << kPendingShift : 0));
      }
      rest &= ~together;
    }
  });
}

void Transact(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.Detail<Form>();
  ForEachMbarrier(warp, instruction, lanes, [&](Mbarrier& mbarrier, Lanes same) {
    mbarrier.NoteUse(warp, same);
    // It is a strong write, and so carries an earlier release fence.
    mbarrier.Release(warp, same, form.scope, /*relaxed=*/true);
    for (const uint32_t lane : EachLane(same)) {
      const uint32_t bytes = warp.Get(instruction[1], lane);
      if (form.expects) {
        mbarrier.ExpectBytes(warp.origin(lane), bytes);
      } else {
        mbarrier.CompleteBytes(warp.origin(lane), bytes);
      }
    }
  });
}

// The other operands are the parity or the state, and the result.
void Wait(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Form& form = instruction.Detail<Form>();
  ForEachMbarrier(warp, instruction, lanes, [&](Mbarrier& mbarrier, Lanes rest) {
    if (&mbarrier.block() != warp.block) {
      Fail({warp, FirstLane(rest)}, Fault::kUndefined, "it waits on an mbarrier of another block");
    }
    while (rest != 0) {
      const uint64_t phase = warp.Get(instruction[1], FirstLane(rest));
      Lanes same = 0;
      for (const uint32_t lane : EachLane(rest)) {
        same |= Lanes{warp.Get(instruction[1], lane) == phase} << lane;
      }
      const bool over =
          mbarrier.Test(warp, same, form.by_parity ? phase : phase % 2, form.scope, form.relaxed);
      warp.SetPredicate(instruction[2], same, over ? kAllLanes : 0);
      if (!over) warp.Poll(same, &mbarrier);
      // It gives false even when it is woken, so a caller that does not loop never gets away with
      // it.
      if (!over && form.may_sleep) warp.Sleep(same, mbarrier, Resume::kAfterOrTimeOut);
      rest &= ~same;
    }
  });
}

void PendingCount(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    const uint64_t pending = warp.Get(instruction[1], lane) >> kPendingShift;
    if (pending == 0)
      Fail({warp, lane}, Fault::kUndefined, "the state is not from a noComplete arrival");
    warp.Set(instruction[0], lane, pending);
  }
}

Form TakeForm(Decoder& decoder, size_t address) {
  decoder.Take("b64");
  Form form = {decoder.Address(decoder[address], decoder.TakeSpace())};
  form.relaxed = decoder.TakeAny({"release", "acquire", "relaxed"}) == "relaxed";
  form.scope = TakeScope(decoder, Scope::kCta);
  return form;
}

// Just before a load of the object, it only writes Hopper's cached bits back, for a hang's report.
void DecodeInvalidate(Decoder& decoder) {
  const Form form = TakeForm(decoder, 0);
  const auto following = decoder.following();
  const auto names_object = [&](const ptx::Operand& operand) {
    const ptx::Operand& object = decoder[0].elements[0];
    return operand.kind == ptx::Operand::Kind::kAddress && !operand.elements.empty() &&
           operand.elements[0].name == object.name && operand.elements[0].value == object.value;
  };
  if (!following.empty() && following[0].name == "ld" &&
      std::ranges::any_of(following[0].operands, names_object)) {
    return decoder.Run([](Warp&, const Instruction&, Lanes) {});
  }
  decoder.Run(Invalidate, form);
}

void DecodeArrive(Decoder& decoder, bool drops) {
  Form form = TakeForm(decoder, 1);
  form.drops = drops;
  form.expects = decoder.Take("expect_tx");
  form.no_complete = decoder.Take("noComplete");
  if (form.expects) decoder.NeedsSm(90);
  if (decoder.operand_count() > 2 || form.expects) {
    decoder.Read(decoder[2], kB32);
  } else {
    decoder.Constant(1, kB32);
  }
  decoder.Write(decoder[0], kB64);
  decoder.Run(Arrive, form);
}

void DecodeTransaction(Decoder& decoder, bool expects) {
  decoder.NeedsSm(90);
  Form form = TakeForm(decoder, 0);
  form.expects = expects;
  decoder.Read(decoder[1], kB32);
  decoder.Run(Transact, form);
}

void DecodeWait(Decoder& decoder, bool may_sleep) {
  if (may_sleep) decoder.NeedsSm(90);
  Form form = TakeForm(decoder, 1);
  form.may_sleep = may_sleep;
  form.by_parity = decoder.Take("parity");
  decoder.Read(decoder[2], form.by_parity ? kB32 : kB64);
  decoder.Write(decoder[0], kPred);
  if (may_sleep && decoder.operand_count() > 3) decoder.Read(decoder[3], kB32);
  decoder.Run(Wait, form);
}

const Opcodes opcodes = {
    {"mbarrier.init",
     [](Decoder& decoder) {
       decoder.Run(Init, TakeForm(decoder, 0));
       decoder.Read(decoder[1], kB32);
     }},
    {"mbarrier.inval", DecodeInvalidate},
    {"mbarrier.arrive", [](Decoder& decoder) { DecodeArrive(decoder, false); }},
    {"mbarrier.arrive_drop", [](Decoder& decoder) { DecodeArrive(decoder, true); }},
    {"mbarrier.expect_tx", [](Decoder& decoder) { DecodeTransaction(decoder, true); }},
    {"mbarrier.complete_tx", [](Decoder& decoder) { DecodeTransaction(decoder, false); }},
    {"mbarrier.test_wait", [](Decoder& decoder) { DecodeWait(decoder, false); }},
    {"mbarrier.try_wait", [](Decoder& decoder) { DecodeWait(decoder, true); }},
    {"mbarrier.pending_count.b64",
     [](Decoder& decoder) {
       decoder.Write(decoder[0], kB32);
       decoder.Read(decoder[1], kB64);
       decoder.Run(PendingCount);
     }},
};

}  // namespace
}  // namespace tenon::sim
