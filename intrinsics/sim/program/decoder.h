// Turns one statement into an Instruction. Each file in instructions/ describes its opcodes with
// it.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "intrinsics/sim/program/instruction.h"

namespace tenon::sim {

// The types that a register or a constant can have. Packed and narrow formats travel as bits.
struct Type {
  enum class Kind : uint8_t { kPredicate, kBits, kUnsigned, kSigned, kFloat };

  bool operator==(const Type&) const = default;
  uint32_t bytes() const { return bits / 8; }

  Kind kind;
  uint8_t bits;
};

constexpr Type kPred = {Type::Kind::kPredicate, 1};
constexpr Type kB16 = {Type::Kind::kBits, 16}, kB32 = {Type::Kind::kBits, 32};
constexpr Type kB64 = {Type::Kind::kBits, 64}, kB128 = {Type::Kind::kBits, 128};
constexpr Type kF32 = {Type::Kind::kFloat, 32}, kF64 = {Type::Kind::kFloat, 64};

// Knows pred, b8 to b128, u8 to u64, s8 to s64, f32 and f64.
std::optional<Type> TypeNamed(std::string_view name);

// ld, st and cvt take a register that is wider than their type.
enum class Fit : uint8_t { kExact, kOrWider };

class Builder;

class Decoder {
 public:
  Decoder(Builder& builder, const ptx::Statement& statement);

  std::string_view opcode() const { return statement_.name; }

  // ---- Modifiers. One that is left over refuses the instruction. ----

  std::span<const std::string_view> modifiers() const { return modifiers_; }
  bool Has(std::string_view modifier) const;
  bool Take(std::string_view modifier);
  // The first that is one of `choices`, or an empty string.
  std::string_view TakeAny(std::initializer_list<std::string_view> choices);
  template <class T>
  std::optional<T> TakeOne(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const std::string_view modifier : modifiers_) {
      for (const auto& [name, value] : choices) {
        if (name == modifier && Take(name)) return value;
      }
    }
    return std::nullopt;
  }
  // The first that TypeNamed knows. Refuses the instruction if there is none.
  Type TakeType();
  // kGeneric if there is none. shared::cluster is kCluster.
  Space TakeSpace();

  // ---- Operands. Each call adds to the instruction's, and gives what it added. ----

  size_t operand_count() const { return statement_.operands.size(); }
  // Refuses the instruction if it has no such operand. So does one that is never asked for.
  const ptx::Operand& operator[](size_t index);
  // How many have been added, which is the index of the next.
  uint32_t added() const { return operands_.size(); }

  // A register, a special register, a constant, or a variable's or function's address.
  Operand Read(const ptx::Operand& operand, Type type, Fit fit = Fit::kExact);
  // A register or `_`.
  Operand Write(const ptx::Operand& operand, Type type, Fit fit = Fit::kExact);
  // A register that is read and written.
  Operand Update(const ptx::Operand& operand, Type type);
  // Stands in for an optional operand.
  Operand Constant(uint64_t value, Type type);
  Operand Sink(Type type);
  // `[base + offset]`, for Warp::Address. Gives `space`, or kLocal for a call's parameter.
  Space Address(const ptx::Operand& operand, Space space);
  // The elements of `{a, b}` or of a vector register, or the operand itself. There are `count`.
  std::vector<ptx::Operand> Elements(const ptx::Operand& operand, size_t count);
  // The same, of any number.
  std::vector<ptx::Operand> Elements(const ptx::Operand& operand);
  // The width of a register, or 0 for anything else.
  uint32_t RegisterBits(const ptx::Operand& operand);
  // An operand that must be a constant. It adds nothing.
  int64_t Integer(const ptx::Operand& operand);
  // The register added last may be owned by this instruction after it has issued.
  void Watch() { operands_.back().watched = true; }

  // ---- The result ----

  void Run(Handler handler) { instruction_.run = handler; }
  template <class T>
  void Run(Handler handler, T detail) {
    Keep(std::make_shared<const T>(std::move(detail)));
    Run(handler);
  }
  // PTX's .aligned: the handler runs once, for every lane that has not exited.
  void Aligned() { instruction_.aligned = true; }
  // It only copies registers.
  void IsMove() { instruction_.is_move = true; }

  // The module's .target, such as "sm_90a", and its number.
  std::string_view target() const;
  uint32_t sm() const;
  void NeedsSm(uint32_t least);

  // Fails the kernel's load, naming the line. The first is for what PTX forbids, and the second for
  // what it allows but has no model.
  [[noreturn]] void Malformed(const std::string& why) const;
  [[noreturn]] void NoModel(const std::string& what) const;

  // The rest of the function, after this instruction.
  std::span<const ptx::Statement> following() const;

  // For control flow.
  Builder& builder() { return builder_; }
  // Adds an operand whose `offset` is the label's instruction.
  void Label(const ptx::Operand& operand);
  // Other code runs between this instruction and the next.
  void EndsBlock() { ends_block_ = true; }
  // Runs the opcode's function, checks that it used everything, and adds the instruction to the
  // program.
  void Finish();

 private:
  Operand Add(Operand operand);
  Operand Register(const ptx::Operand& operand, Type type, Fit fit);
  void Keep(std::shared_ptr<const void> detail);

  Builder& builder_;
  const ptx::Statement& statement_;
  std::vector<std::string_view> modifiers_;
  std::vector<bool> used_;
  std::vector<Operand> operands_;
  Instruction instruction_;
  bool ends_block_ = false;
};

// At namespace scope: `const Opcodes opcodes = {{"add", DecodeAdd}, {"cp.async.bulk",
// DecodeBulk}};` The longest name that matches wins, and the modifiers in it are already taken.
struct Opcodes {
  using Decode = void (*)(Decoder&);
  Opcodes(std::initializer_list<std::pair<std::string_view, Decode>> opcodes);
};

}  // namespace tenon::sim
