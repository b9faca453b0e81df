#include "intrinsics/sim/program/decoder.h"

#include <algorithm>
#include <bit>
#include <map>

#include "intrinsics/sim/machine/report.h"
#include "intrinsics/sim/program/builder.h"
#include "intrinsics/sim/program/special_registers.h"

namespace tenon::sim {
namespace {

using Kind = ptx::Operand::Kind;

std::map<std::string, Opcodes::Decode, std::less<>>& OpcodeTable() {
  static std::map<std::string, Opcodes::Decode, std::less<>> table;
  return table;
}

std::string Spelling(const ptx::Statement& statement) {
  std::string text(statement.name);
  for (const std::string_view modifier : statement.modifiers) text.append(".").append(modifier);
  return text;
}

// A variable's address, where that depends on the block or the frame.
void AddOffset(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for (const uint32_t lane : EachLane(lanes)) {
    warp.Set(instruction[0], lane, warp.Get(instruction[1], lane) + instruction[1].offset);
  }
}

}  // namespace

std::optional<Type> TypeNamed(std::string_view name) {
  if (name == "pred") return kPred;
  if (name == "f32" || name == "f64") return name == "f32" ? kF32 : kF64;
  if (name == "b128") return kB128;
  const size_t kind = name.empty() ? 3 : std::string_view("bus").find(name[0]);
  constexpr Type::Kind kKinds[] = {Type::Kind::kBits, Type::Kind::kUnsigned, Type::Kind::kSigned};
  for (const auto& [digits, bits] : {std::pair{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}}) {
    if (kind < 3 && name.substr(1) == digits) return Type{kKinds[kind], static_cast<uint8_t>(bits)};
  }
  return std::nullopt;
}

Opcodes::Opcodes(std::initializer_list<std::pair<std::string_view, Decode>> opcodes) {
  for (const auto& [name, decode] : opcodes) OpcodeTable().emplace(name, decode);
}

Decoder::Decoder(Builder& builder, const ptx::Statement& statement)
    : builder_(builder), statement_(statement), used_(statement.operands.size()) {}

void Decoder::Finish() {
  Opcodes::Decode decode = nullptr;
  std::string name(statement_.name);
  size_t taken = 0;
  for (size_t count = 0;; name.append(".").append(statement_.modifiers[count++])) {
    const auto next = OpcodeTable().lower_bound(name);
    if (next == OpcodeTable().end() || !next->first.starts_with(name)) break;
    if (next->first == name) decode = next->second, taken = count;
    if (count == statement_.modifiers.size()) break;
  }
  if (decode == nullptr) NoModel("this instruction");
  modifiers_.assign(statement_.modifiers.begin() + taken, statement_.modifiers.end());
  if (statement_.guard) {
    instruction_.guard = Read(*statement_.guard, kPred);
    operands_.clear();
  }
  decode(*this);
  if (!modifiers_.empty()) NoModel("the qualifier ." + std::string(modifiers_[0]) + " here");
  if (std::ranges::count(used_, false) != 0) Malformed("it has too many operands");
  if (instruction_.run == nullptr) NoModel("this form");
  builder_.Emit(instruction_, operands_);
  if (ends_block_) builder_.EndBlock();
}

void Decoder::Malformed(const std::string& why) const {
  Refuse(statement_.line, Spelling(statement_) + ": " + why);
}

void Decoder::NoModel(const std::string& what) const {
  Refuse(statement_.line, Spelling(statement_) + ": the simulator has no model of " + what,
         /*is_malformed=*/false);
}

std::string_view Decoder::target() const { return builder_.program().module->syntax.target; }
uint32_t Decoder::sm() const { return builder_.program().module->sm; }

std::span<const ptx::Statement> Decoder::following() const {
  const auto& body = builder_.program().functions[builder_.function()].syntax->body;
  return {&statement_ + 1, body.data() + body.size()};
}

void Decoder::NeedsSm(uint32_t least) {
  if (sm() < least) {
    Malformed(Format("it needs sm_%u or later, and the module's target is %s", least,
                     std::string(target()).c_str()));
  }
}

bool Decoder::Has(std::string_view modifier) const {
  return std::ranges::count(modifiers_, modifier) != 0;
}

bool Decoder::Take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::string_view Decoder::TakeAny(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return {};
  const std::string_view modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

Type Decoder::TakeType() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = TypeNamed(modifier); type && Take(modifier)) return *type;
  }
  Malformed("it has no type, or one that it cannot have");
}

Space Decoder::TakeSpace() {
  const Space space = TakeOne<Space>({{"global", Space::kGlobal},
                                      {"shared", Space::kShared},
                                      {"shared::cta", Space::kShared},
                                      {"shared::cluster", Space::kCluster},
                                      {"local", Space::kLocal},
                                      {"const", Space::kConst},
                                      {"param", Space::kParam},
                                      {"param::entry", Space::kParam},
                                      {"param::func", Space::kLocal}})
                          .value_or(Space::kGeneric);
  if (space == Space::kCluster) NeedsSm(90);
  return space;
}

const ptx::Operand& Decoder::operator[](size_t index) {
  if (index >= used_.size()) Malformed("it has too few operands");
  used_[index] = true;
  return statement_.operands[index];
}

Operand Decoder::Add(Operand operand) { return operands_.emplace_back(operand); }

void Decoder::Keep(std::shared_ptr<const void> detail) {
  instruction_.detail = detail.get();
  builder_.program().details.push_back(std::move(detail));
}

Operand Decoder::Register(const ptx::Operand& operand, Type type, Fit fit) {
  const std::string name(operand.name);
  if (operand.kind != Kind::kName || operand.value != 0) Malformed("an operand must be a register");
  std::optional<Operand> reg = builder_.FindRegister(operand);
  if (!reg) Malformed("no register " + name + " is declared");
  const bool fits = reg->bits == type.bits || (fit == Fit::kOrWider && type.bits > 1 &&
                                               type.bits < reg->bits && reg->bits <= 64);
  if (!fits) {
    Malformed(Format("%s has %u bits, where %u are needed", name.c_str(), reg->bits, type.bits));
  }
  if (operand.negated && type != kPred) Malformed("only a predicate can be negated");
  reg->negated = operand.negated;
  return *reg;
}

Operand Decoder::Constant(uint64_t value, Type type) {
  Operand operand = builder_.Constant(value, type.bits);
  operand.read = true;
  return Add(operand);
}

Operand Decoder::Read(const ptx::Operand& operand, Type type, Fit fit) {
  const bool wants_float = type.kind == Type::Kind::kFloat;
  const auto as_float = [&](double value) {
    return Constant(type.bits == 64 ? std::bit_cast<uint64_t>(value)
                                    : std::bit_cast<uint32_t>(static_cast<float>(value)),
                    type);
  };
  const auto bits = static_cast<uint64_t>(operand.value);
  if (operand.kind == Kind::kInteger) {
    return wants_float ? as_float(static_cast<double>(operand.value)) : Constant(bits, type);
  }
  if (operand.kind == Kind::kFloat || operand.kind == Kind::kDouble) {
    if (type.bits != 32 && type.bits != 64)
      Malformed("a floating-point constant has 32 or 64 bits");
    if (type.bits == (operand.kind == Kind::kFloat ? 32 : 64)) return Constant(bits, type);
    return as_float(operand.kind == Kind::kDouble
                        ? std::bit_cast<double>(bits)
                        : std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  if (operand.kind != Kind::kName) Malformed("an operand must be a register or a constant");

  Operand result;
  if (builder_.FindRegister(operand)) {
    result = Register(operand, type, fit);
  } else if (const auto special = ReadSpecialRegister(builder_, operand.name, type.bits)) {
    result = *special;
    result.negated = operand.negated;
  } else if (const auto symbol = builder_.FindSymbol(operand.name)) {
    if (type.bits != 32 && type.bits != 64) Malformed("an address has 32 or 64 bits");
    if (!symbol->base) return Constant(symbol->offset + operand.value, type);
    Operand base = *symbol->base;
    base.read = true;
    base.offset = static_cast<int64_t>(symbol->offset + bits);
    result = builder_.NewRegister(type.bits);
    result.written = true;
    builder_.Emit({.run = AddOffset}, {result, base});
    result.written = false;
  } else {
    Malformed(std::string(operand.name) + " is not declared");
  }
  result.read = true;
  return Add(result);
}

Operand Decoder::Sink(Type type) {
  Operand reg = builder_.NewRegister(type.bits);
  reg.written = true;
  return Add(reg);
}

Operand Decoder::Write(const ptx::Operand& operand, Type type, Fit fit) {
  if (operand.kind == Kind::kSink) return Sink(type);
  Operand reg = Register(operand, type, fit);
  if (reg.negated) Malformed("a result cannot be negated");
  reg.written = true;
  return Add(reg);
}

Operand Decoder::Update(const ptx::Operand& operand, Type type) {
  Operand reg = Register(operand, type, Fit::kExact);
  reg.read = reg.written = true;
  return Add(reg);
}

Space Decoder::Address(const ptx::Operand& operand, Space space) {
  if (operand.kind != Kind::kAddress || operand.elements.empty()) {
    Malformed("an operand must be an address in brackets");
  }
  const ptx::Operand& where = operand.elements[0];
  Operand base = builder_.Constant(0, 64);
  uint64_t offset = where.value;
  if (where.kind == Kind::kName) {
    if (const std::optional<Operand> reg = builder_.FindRegister(where)) {
      if (reg->bits == 1 || reg->bits > 64) Malformed("an address has at most 64 bits");
      base = *reg;
    } else if (const auto symbol = builder_.FindSymbol(where.name)) {
      const bool same_space = space == symbol->space ||
                              (space == Space::kParam && symbol->space == Space::kLocal) ||
                              (space == Space::kCluster && symbol->space == Space::kShared);
      if (!same_space && space != Space::kGeneric) {
        Malformed(std::string(where.name) + " lies in another state space");
      }
      if (space != Space::kCluster) space = symbol->space;
      base = symbol->base.value_or(base);
      offset += symbol->offset;
    } else {
      Malformed(std::string(where.name) + " is not declared");
    }
  } else if (where.kind != Kind::kInteger) {
    Malformed("an address is a register, a variable or a number");
  }
  base.read = true;
  base.offset = static_cast<int64_t>(offset);
  Add(base);
  return space;
}

void Decoder::Label(const ptx::Operand& operand) {
  if (operand.kind != Kind::kName) Malformed("an operand must be a label");
  Add(builder_.Label(operand.name));
}

std::vector<ptx::Operand> Decoder::Elements(const ptx::Operand& operand) {
  if (operand.kind == Kind::kVector) return operand.elements;
  const uint32_t length = operand.kind == Kind::kName ? builder_.VectorLength(operand.name) : 0;
  std::vector<ptx::Operand> elements(std::max(length, 1U), operand);
  for (uint32_t i = 0; i < length; ++i) elements[i].byte = static_cast<int8_t>(i);
  return elements;
}

std::vector<ptx::Operand> Decoder::Elements(const ptx::Operand& operand, size_t count) {
  std::vector<ptx::Operand> elements = Elements(operand);
  if (elements.size() != count) {
    Malformed(Format("an operand has %zu elements, where %zu are needed", elements.size(), count));
  }
  return elements;
}

uint32_t Decoder::RegisterBits(const ptx::Operand& operand) {
  return operand.kind == Kind::kName ? builder_.FindRegister(operand).value_or(Operand{}).bits : 0;
}

int64_t Decoder::Integer(const ptx::Operand& operand) {
  if (operand.kind != Kind::kInteger) Malformed("an operand must be an integer constant");
  return operand.value;
}

}  // namespace tenon::sim
