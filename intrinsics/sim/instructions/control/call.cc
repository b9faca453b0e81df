// call, ret and the stack. Each function has its own registers, which a lane saves only to recurse.
#include <algorithm>
#include <cinttypes>

#include "intrinsics/sim/instructions/control/system_calls.h"
#include "intrinsics/sim/instructions/memory/lane_bytes.h"
#include "intrinsics/sim/machine/launch.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

using Kind = ptx::Operand::Kind;
using Bytes = std::vector<std::byte>;

constexpr size_t kDeepestCall = 1024;

// A call's result or argument: a register, or `bytes` of local memory at an address.
struct Passed {
  uint32_t operand;
  uint32_t bytes;
  bool in_memory;
};

struct Call {
  std::vector<Passed> results, arguments;
  std::optional<uint32_t> function;
  const SystemCall* system = nullptr;  // with neither, the last operand holds an address
};

// The same, from either side of a call.
struct Slot {
  const Operand* reg;
  uint64_t address;
  uint32_t bytes;
};

Slot CallerSlot(const Warp& warp, const Instruction& call, const Passed& passed, uint32_t lane) {
  const Operand& operand = call[passed.operand];
  if (passed.in_memory) return {nullptr, warp.Address(operand, lane), passed.bytes};
  return {&operand, 0, passed.bytes};
}

Slot CalleeSlot(const Warp& warp, const Function& callee, const Parameter& parameter,
                uint32_t lane) {
  if (parameter.reg.bits != 0) return {&parameter.reg, 0, parameter.bytes};
  return {nullptr, warp.Get(callee.frame, lane) + parameter.offset, parameter.bytes};
}

Bytes ReadSlot(Thread thread, const Slot& slot) {
  Bytes value(slot.bytes);
  if (slot.reg != nullptr) {
    LaneToBytes(thread.warp, *slot.reg, thread.lane, value.data(), slot.bytes);
  } else if (slot.bytes != 0) {
    std::copy_n(Locate(thread, Space::kLocal, slot.address, slot.bytes, 1, Use::kRead).data,
                slot.bytes, value.data());
  }
  return value;
}

void WriteSlot(Thread thread, const Slot& slot, Bytes value) {
  value.resize(slot.bytes);
  if (slot.reg != nullptr)
    return BytesToLane(thread.warp, *slot.reg, thread.lane, value.data(), slot.bytes);
  if (slot.bytes == 0) return;
  std::ranges::copy(value,
                    Locate(thread, Space::kLocal, slot.address, slot.bytes, 1, Use::kWrite).data);
  std::fill_n(&thread.warp.stacks[thread.lane].written[slot.address], slot.bytes, 1);
}

// Calls `visit` on each word of one lane of a function's registers. A predicate is one bit of its.
template <class Visit>
void ForEachWord(Thread thread, const Function& function, Visit visit) {
  for (const Operand& reg : function.registers) {
    uint32_t* row = thread.warp.Out(reg);
    if (reg.bits <= 32) {
      visit(row[reg.bits == 1 ? 0 : thread.lane], reg.bits == 1 ? LaneBit(thread.lane) : ~0U);
      continue;
    }
    for (uint32_t word = 0; word < reg.bits / 32U; ++word) {
      visit(row[word / 2 * 2 * kWarpSize + 2 * thread.lane + word % 2], ~0U);
    }
  }
}

// Gives the address of `bytes` more.
uint32_t Grow(Thread thread, uint64_t bytes, uint64_t alignment) {
  Stack& stack = thread.warp.stacks[thread.lane];
  const uint64_t start = (stack.bytes.size() + alignment - 1) / alignment * alignment;
  if (stack.calls.size() > kDeepestCall || bytes > Stack::kMostBytes ||
      start + bytes > Stack::kMostBytes) {
    Fail(thread, Fault::kResources, "its stack overflows: the limits are %u bytes and %zu calls",
         Stack::kMostBytes, kDeepestCall);
  }
  stack.Resize(start + bytes);
  return start;
}

uint32_t FindCallee(Thread thread, const Instruction& instruction) {
  const Program& program = thread.warp.launch->program;
  const uint64_t address = thread.warp.Get(instruction.operands.back(), thread.lane);
  for (uint32_t i = 1; i < program.functions.size(); ++i) {
    if (program.module->AddressOf(*program.functions[i].syntax) == address) return i;
  }
  Fail(thread, Fault::kOutOfRange, "it calls %#" PRIx64 ", which is no function", address);
}

void Enter(Thread thread, const Instruction& instruction, const std::vector<Bytes>& arguments) {
  auto& [warp, lane] = thread;
  const Call& call = instruction.Detail<Call>();
  const uint32_t index = call.function ? *call.function : FindCallee(thread, instruction);
  const Function& callee = warp.launch->program.functions[index];
  if (arguments.size() != callee.parameters.size() || call.results.size() > callee.results.size()) {
    Fail(thread, Fault::kUndefined, "it passes %zu arguments and takes %zu results, unlike %s",
         arguments.size(), call.results.size(), std::string(callee.syntax->name).c_str());
  }
  Stack& stack = warp.stacks[lane];
  Stack::Call record = {warp.pc() + 1, index, static_cast<uint32_t>(stack.bytes.size())};
  if (std::ranges::count(stack.calls, index, &Stack::Call::function) != 0) {
    ForEachWord(thread, callee, [&](uint32_t word, uint32_t) { record.saved.push_back(word); });
  }
  stack.calls.push_back(std::move(record));
  warp.Set(callee.frame, lane, Grow(thread, callee.frame_bytes, callee.frame_alignment));
  for (size_t i = 0; i < arguments.size(); ++i) {
    WriteSlot(thread, CalleeSlot(warp, callee, callee.parameters[i], lane), arguments[i]);
  }
  warp.Jump(LaneBit(lane), callee.entry);
}

void RunSystemCall(Thread thread, const Instruction& instruction, std::vector<Bytes>& arguments) {
  const Call& call = instruction.Detail<Call>();
  std::vector<uint64_t> words(arguments.size());
  for (size_t i = 0; i < words.size(); ++i) {
    arguments[i].resize(sizeof(uint64_t));
    std::memcpy(&words[i], arguments[i].data(), sizeof(uint64_t));
  }
  const auto result = std::bit_cast<std::array<std::byte, 8>>(call.system->run(thread, words));
  for (const Passed& passed : call.results) {
    WriteSlot(thread, CallerSlot(thread.warp, instruction, passed, thread.lane),
              {result.begin(), result.end()});
  }
}

void RunCall(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Call& call = instruction.Detail<Call>();
  std::vector<Bytes> arguments(call.arguments.size());
  for (const uint32_t lane : EachLane(lanes)) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = ReadSlot({warp, lane}, CallerSlot(warp, instruction, call.arguments[i], lane));
    }
    if (call.system != nullptr) {
      RunSystemCall({warp, lane}, instruction, arguments);
    } else {
      Enter({warp, lane}, instruction, arguments);
    }
  }
}

void Return(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) {
  const Program& program = warp.launch->program;
  for (const uint32_t lane : EachLane(lanes)) {
    const Thread thread = {warp, lane};
    Stack& stack = warp.stacks[lane];
    const Stack::Call record = std::move(stack.calls.back());
    stack.calls.pop_back();
    const Function& callee = program.functions[record.function];
    const Instruction& site = program.code[record.return_pc - 1];
    const std::vector<Passed>& wanted = site.Detail<Call>().results;
    std::vector<Bytes> results(wanted.size());
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = ReadSlot(thread, CalleeSlot(warp, callee, callee.results[i], lane));
    }
    if (const uint32_t* saved = record.saved.data(); !record.saved.empty()) {
      ForEachWord(thread, callee, [&](uint32_t& word, uint32_t mine) {
        word = (word & ~mine) | (*saved++ & mine);
      });
    }
    stack.Resize(record.top);
    for (size_t i = 0; i < results.size(); ++i) {
      WriteSlot(thread, CallerSlot(warp, site, wanted[i], lane), std::move(results[i]));
    }
    warp.Jump(LaneBit(lane), record.return_pc);
  }
}

void ExitKernel(Warp& warp, const Instruction& /*instruction*/, Lanes lanes) { warp.Exit(lanes); }

std::vector<Passed> DecodeList(Decoder& decoder, const ptx::Operand& list, bool are_results) {
  std::vector<Passed> passed;
  for (const ptx::Operand& element : list.elements) {
    const uint32_t bits = decoder.RegisterBits(element);
    const auto symbol =
        element.kind == Kind::kName ? decoder.builder().FindSymbol(element.name) : std::nullopt;
    if (symbol && symbol->space == Space::kLocal) {
      passed.push_back({decoder.added(), static_cast<uint32_t>(symbol->bytes), true});
      decoder.Address({.kind = Kind::kAddress, .elements = {element}}, Space::kParam);
      continue;
    }
    if (bits == 1) decoder.Malformed("a predicate cannot be passed");
    const uint8_t width = bits != 0 ? bits : element.kind == Kind::kFloat ? 32 : 64;
    passed.push_back({decoder.added(), width / 8U, false});
    if (are_results) {
      // The callee's temporary registers come and go before it is written.
      decoder.Update(element, {Type::Kind::kBits, width});
    } else {
      decoder.Read(element, {Type::Kind::kBits, width});
    }
  }
  return passed;
}

void DecodeCall(Decoder& decoder) {
  Builder& builder = decoder.builder();
  decoder.Take("uni");
  decoder.EndsBlock();
  builder.EndBlock();
  Call call;
  size_t next = 0;
  if (decoder[next].kind == Kind::kList) call.results = DecodeList(decoder, decoder[next++], true);
  const ptx::Operand& target = decoder[next++];
  if (next < decoder.operand_count() && decoder[next].kind == Kind::kList) {
    call.arguments = DecodeList(decoder, decoder[next++], false);
  }
  if (next < decoder.operand_count()) decoder[next];  // a prototype, or a list of targets
  if (decoder.RegisterBits(target) != 0) {
    decoder.Read(target, kB32, Fit::kOrWider);
    builder.AddAllFunctions();
  } else if (call.function = builder.Callee(target.name); !call.function) {
    call.system = FindSystemCall(target.name);
    if (call.system == nullptr || call.system->arguments != call.arguments.size()) {
      decoder.Malformed(
          "nothing defines the function " + std::string(target.name) +
          (target.name.starts_with("tenon_") ? "; link the kernel with Tenon first" : ""));
    }
    builder.program().allocates |= target.name == "malloc" || target.name == "free";
  }
  builder.program().needs_stacks = true;
  decoder.Run(RunCall, std::move(call));
}

void Allocate(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    warp.Set(instruction[0], lane,
             Grow({warp, lane}, warp.Get(instruction[1], lane), instruction.Detail<uint32_t>()));
  }
}

void SaveStack(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes))
    warp.Set(instruction[0], lane, warp.stacks[lane].bytes.size());
}

void RestoreStack(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    const uint64_t top = warp.Get(instruction[0], lane);
    if (top > warp.stacks[lane].bytes.size()) {
      Fail({warp, lane}, Fault::kUndefined, "%#" PRIx64 " did not come from stacksave", top);
    }
    warp.stacks[lane].Resize(top);
  }
}

Type TakeStackType(Decoder& decoder) {
  decoder.builder().program().needs_stacks = true;
  const Type type = decoder.TakeType();
  if (type.bits != 32 && type.bits != 64) decoder.Malformed("an address has 32 or 64 bits");
  return type;
}

const Opcodes opcodes = {
    {"call", DecodeCall},
    {"ret",
     [](Decoder& decoder) {
       decoder.Take("uni");
       decoder.Run(decoder.builder().in_kernel() ? ExitKernel : Return);
     }},
    {"alloca",
     [](Decoder& decoder) {
       const Type type = TakeStackType(decoder);
       decoder.Write(decoder[0], type);
       decoder.Read(decoder[1], type);
       const int64_t alignment = decoder.operand_count() > 2 ? decoder.Integer(decoder[2]) : 0;
       decoder.Run(Allocate,
                   static_cast<uint32_t>(std::clamp<int64_t>(alignment, 16, Stack::kMostBytes)));
     }},
    {"stacksave",
     [](Decoder& decoder) {
       decoder.Write(decoder[0], TakeStackType(decoder));
       decoder.Run(SaveStack);
     }},
    {"stackrestore",
     [](Decoder& decoder) {
       decoder.Read(decoder[0], TakeStackType(decoder));
       decoder.Run(RestoreStack);
     }},
};

}  // namespace
}  // namespace tenon::sim
