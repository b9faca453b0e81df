// A warp: its registers, and where each of its lanes is.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "intrinsics/sim/machine/states.h"
#include "intrinsics/sim/order/ordering.h"
#include "intrinsics/sim/order/shadow.h"
#include "intrinsics/sim/program/instruction.h"

namespace tenon::sim {

struct Block;
struct Cluster;
class Launch;

// Something that lanes sleep on.
class Waitable {
 public:
  virtual ~Waitable() = default;
  // Completes "they wait for ...", saying what is missing.
  virtual std::string Describe() const = 0;
  void WakeAll();

 private:
  friend class Warp;
  std::vector<Warp*> sleepers_;
};

enum class Resume : uint8_t {
  kRetry,           // run the instruction again
  kAfter,           // go on with the next
  kAfterOrTimeOut,  // the same, and also when nothing else can run
};

// A lane's local memory and call stack.
struct Stack {
  static constexpr uint32_t kBottom = 16;  // so that no variable has the address 0
  static constexpr uint32_t kMostBytes = 512 << 10;

  struct Call {
    uint32_t return_pc;
    uint32_t function;
    uint32_t top;                 // the stack's size before the call
    std::vector<uint32_t> saved;  // the callee's registers, if it was already running
  };

  void Resize(size_t size) {
    bytes.resize(size);
    written.resize(size);
  }

  std::vector<std::byte> bytes;
  std::vector<uint8_t> written;
  std::vector<Call> calls;
};

class Warp {
 public:
  // ---- Registers. T is uint32_t, uint64_t or another type of the row's width. ----

  template <class T = uint32_t>
  const T* In(const Operand& operand) const {
    return reinterpret_cast<const T*>((operand.constant ? constants_ : rows_.data()) + operand.row);
  }
  // Write only the lanes that run the instruction. It may be the same row as an input.
  template <class T = uint32_t>
  T* Out(const Operand& operand) {
    return reinterpret_cast<T*>(rows_.data() + operand.row);
  }
  // One lane of a register of up to 64 bits, with zeros above its width.
  uint64_t Get(const Operand& operand, uint32_t lane) const {
    if (operand.bits >= 64) return In<uint64_t>(operand)[lane];
    return In(operand)[lane] & (~0U >> (32 - operand.bits));
  }
  void Set(const Operand& operand, uint32_t lane, uint64_t value) {
    if (operand.bits >= 64) {
      Out<uint64_t>(operand)[lane] = value;
    } else {
      Out(operand)[lane] = static_cast<uint32_t>(value);
    }
  }
  Lanes Predicate(const Operand& operand) const {
    return operand.negated ? ~*In(operand) : *In(operand);
  }
  void SetPredicate(const Operand& operand, Lanes lanes, Lanes values) {
    Lanes& predicate = *Out(operand);
    predicate = (predicate & ~lanes) | (values & lanes);
  }
  uint64_t Address(const Operand& operand, uint32_t lane) const {
    if (operand.bits == 64) return In<uint64_t>(operand)[lane] + operand.offset;
    return static_cast<uint32_t>(Get(operand, lane) + operand.offset);
  }
  uint32_t row_count() const { return rows_.size(); }

  // ---- Control, for the instruction being run ----

  const Instruction& instruction() const { return code_[pc_]; }
  uint32_t pc() const { return pc_; }
  Lanes live() const { return live_; }
  Origin origin(uint32_t lane) const;

  void Sleep(Lanes lanes, Waitable& on, Resume resume);
  void Jump(Lanes lanes, uint32_t target);
  void Exit(Lanes lanes);
  // The lanes have looked for another thread's work. Lets others run, and counts towards a
  // deadlock.
  void Poll(Lanes lanes, const Waitable* on = nullptr);

  // The same, where they may only be pausing.
  void Yield(Lanes lanes);

  // Lanes that are at one instruction.
  struct Party {
    const Instruction* instruction;
    Lanes lanes;
  };
  // For .sync instructions, whose `members` may be at different copies of it. Gives all parties
  // once the last has come, and lets them go on. Until then it gives none, and puts `lanes` to
  // sleep.
  std::span<const Party> Gather(Lanes lanes, Lanes members);

  // Puts the parties that Gather has just given to sleep, until they go on after it.
  void SleepAfterGather(Waitable& on);

  // While all its lanes are parked, makes this the instruction that it is said to be at.
  void LookBackAt(uint32_t pc) { pc_ = pc; }

  // ---- For the scheduler ----

  void Start(Block& owner, uint32_t index_in_block);
  bool can_run() const { return (live_ & ~asleep_) != 0; }
  // Runs about `budget` instructions, or until no lane can go on.
  void Run(uint32_t budget);
  void TimeOut();
  uint64_t HashState() const;
  // For each group of lanes, where it is and what it waits for.
  struct Activity {
    Lanes lanes;
    uint32_t pc;
    std::string text;
  };
  std::vector<Activity> Activities() const;

  Block* block = nullptr;
  Cluster* cluster = nullptr;
  Launch* launch = nullptr;
  uint32_t index = 0;             // in the block
  uint32_t index_in_cluster = 0;  // also its agent
  Ordering order;
  States states;
  std::vector<Stack> stacks;  // by lane; empty in a kernel with no local memory and no call

 private:
  friend class Waitable;

  struct Sleeper {
    Lanes lanes;
    uint32_t pc;
    const Waitable* on;  // null while they wait for other lanes of this warp
    Resume resume;
    Lanes members;  // those lanes; 0 at an aligned instruction
  };

  void Park(Lanes lanes, uint32_t pc);
  void Wake(const Waitable* on);
  template <class Test>
  void WakeIf(Test test);
  Lanes Converge(Lanes lanes);
  bool Choose();

  std::vector<Row> rows_;
  const Row* constants_ = nullptr;
  const Instruction* code_ = nullptr;

  uint32_t pc_ = 0, next_pc_ = 0;
  Lanes active_ = 0;  // the lanes at `pc_`. Each other lane's place is in `places_`
  Lanes live_ = 0;
  Lanes asleep_ = 0;
  Lanes yielded_ = 0;  // they have had their turn since the others last ran
  uint32_t places_[kWarpSize] = {};
  uint32_t choose_at_ = 0;  // from this instruction on, other lanes may join or go first
  uint32_t budget_ = 0;
  std::vector<Sleeper> sleepers_;
  std::vector<Party> parties_;
  Sleeper last_poll_ = {};
};

// One lane of a warp.
struct Thread {
  Warp& warp;
  uint32_t lane;
};

// Runs before each instruction that has a watched operand. It is in instructions/.
void CheckWatchedRegisters(Warp& warp, const Instruction& instruction, Lanes lanes);

}  // namespace tenon::sim
