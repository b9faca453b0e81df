// Extended-precision arithmetic.
#include "intrinsics/sim/instructions/arithmetic/integers.h"

namespace tenon::sim {
namespace {

// As in the hardware, a subtraction adds the complement, so its borrow is a carry of 0.
struct CarryFlags : State {
  Lanes set = 0;
};

struct Sum {
  enum class Term : uint8_t { kSecond, kComplement, kLowProduct, kHighProduct };

  Integer integer;
  Term term;
  bool carry_in, carry_out;
};

void RunSum(Warp& warp, const Instruction& instruction, Lanes lanes) {
  using Wide = unsigned __int128;
  using enum Sum::Term;
  const auto& [integer, term, carry_in, carry_out] = instruction.Detail<Sum>();
  Lanes& flags = warp.states.Get<CarryFlags>().set;
  const Lanes carries = carry_in ? flags : term == kComplement ? kAllLanes : 0;
  for (const uint32_t lane : EachLane(lanes)) {
    uint64_t a = warp.Get(instruction[1], lane), b = warp.Get(instruction[2], lane);
    if (term == kComplement) b = ~b;
    if (term >= kLowProduct) {
      a = Wide(integer.Value(a)) * Wide(integer.Value(b)) >>
          (term == kHighProduct ? integer.bits : 0);
      b = warp.Get(instruction[3], lane);
    }
    const Wide sum = Wide{a & integer.mask()} + (b & integer.mask()) + (carries >> lane & 1);
    warp.Set(instruction[0], lane, sum);
    if (carry_out) flags = (flags & ~LaneBit(lane)) | Lanes(sum >> integer.bits) << lane;
  }
}

const Opcodes opcodes = {
    {"addc", DecodeWithCarry}, {"subc", DecodeWithCarry}, {"madc", DecodeWithCarry}};

}  // namespace

void DecodeWithCarry(Decoder& decoder) {
  using enum Sum::Term;
  const std::string_view opcode = decoder.opcode();
  const Type type = TakeTypeOf(decoder, {"u32", "s32", "u64", "s64"});
  Sum sum = {Integer(type), opcode.starts_with("sub") ? kComplement : kSecond,
             opcode.ends_with('c'), decoder.Take("cc")};
  if (opcode.starts_with("mad")) {
    sum.term = TakeChoice(decoder, {"lo", "hi"}) == 0 ? kLowProduct : kHighProduct;
    Operands(decoder, type, {type, type, type});
  } else {
    Operands(decoder, type, {type, type});
  }
  decoder.Run(RunSum, sum);
}

}  // namespace tenon::sim
