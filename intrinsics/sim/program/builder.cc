#include "intrinsics/sim/program/builder.h"

#include <algorithm>
#include <charconv>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

using Kind = ptx::Statement::Kind;

constexpr size_t kMostInstructions = 1 << 22;  // as a Stamp can name
constexpr uint32_t kMostParameterBytes = 32764;
constexpr uint32_t kMostStaticSharedBytes = 256 << 10;
// Tells a label from a register, until Finish replaces it.
constexpr uint8_t kLabelBits = 255;

uint64_t RoundUp(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

// Takes room at `end`, up to `limit`.
uint32_t Take(uint32_t& end, const ptx::Variable& variable, uint32_t limit, const char* what) {
  const uint64_t offset = RoundUp(end, variable.alignment);
  if (offset + variable.bytes() > limit) {
    Refuse(variable.line, Format("%s takes more than %u bytes", what, limit));
  }
  end = offset + variable.bytes();
  return offset;
}

uint64_t SharedBase(const Warp& warp, uint32_t /*lane*/) { return warp.block->rank << kRankShift; }

uint64_t DynamicSharedBase(const Warp& warp, uint32_t lane) {
  return SharedBase(warp, lane) + warp.launch->program.dynamic_shared_offset;
}

}  // namespace

void Refuse(uint32_t line, const std::string& why, bool is_malformed) {
  host::Fail(is_malformed ? TENON_ERROR_INVALID_MODULE : TENON_ERROR_UNSUPPORTED, "PTX line ", line,
             ": ", why);
}

const std::vector<uint32_t>* Program::Directive(std::string_view name) const {
  const auto found = kernel().directives.find(name);
  return found == kernel().directives.end() ? nullptr : &found->second;
}

std::shared_ptr<const Program> BuildProgram(std::shared_ptr<LoadedModule> module,
                                            const ptx::Function& kernel) {
  auto program = std::make_shared<Program>();
  program->module = std::move(module);
  Builder(*program, kernel).Build();
  return program;
}

Builder::Builder(Program& program, const ptx::Function& kernel)
    : program_(program), module_(*program.module) {
  program_.functions.push_back({&kernel});
}

void Builder::Build() {
  for (function_ = 0; function_ < program_.functions.size(); ++function_) BuildFunction();
  Finish();
}

void Builder::BuildFunction() {
  const ptx::Function& syntax = *program_.functions[function_].syntax;
  EndBlock();
  program_.functions[function_].entry = program_.code.size();
  program_.functions[function_].frame = NewRegister(32);
  registers_.back().lasting = true;
  scopes_.clear();
  frame_bytes_ = 0;
  scopes_.emplace_back();
  program_.functions[function_].results = DeclareParameters(syntax.results);
  program_.functions[function_].parameters = DeclareParameters(syntax.parameters);
  OpenScope(0);
  for (size_t i = 0; i < syntax.body.size(); ++i) {
    statement_ = &syntax.body[i];
    switch (statement_->kind) {
      case Kind::kInstruction:
        Decoder(*this, *statement_).Finish();
        break;
      case Kind::kLabel:
        label_pcs_[statement_] = program_.code.size();
        break;
      case Kind::kDeclaration:
        Declare(syntax.variables[statement_->variable]);
        break;
      case Kind::kOpenScope:
        OpenScope(i + 1);
        break;
      case Kind::kCloseScope:
        frame_bytes_ = scopes_.back().frame_bytes;
        scopes_.pop_back();
        break;
      case Kind::kBranchTargets:
        break;
    }
  }
  // Control may run off a body's end.
  auto last = std::make_shared<ptx::Statement>(ptx::Statement{
      .name = "ret", .text = "ret;", .line = syntax.body.empty() ? syntax.line : statement_->line});
  program_.details.push_back(last);
  statement_ = last.get();
  Decoder(*this, *last).Finish();
}

// A label can be named before it is written, so a scope learns its own at once.
void Builder::OpenScope(size_t statement) {
  const std::vector<ptx::Statement>& body = program_.functions[function_].syntax->body;
  NameScope& scope = scopes_.emplace_back();
  scope.frame_bytes = frame_bytes_;
  for (int depth = 0; statement < body.size() && depth >= 0; ++statement) {
    const ptx::Statement& next = body[statement];
    depth += next.kind == Kind::kOpenScope ? 1 : next.kind == Kind::kCloseScope ? -1 : 0;
    if (depth == 0 && (next.kind == Kind::kLabel || next.kind == Kind::kBranchTargets) &&
        !scope.labels.emplace(next.name, &next).second) {
      Refuse(next.line, "the label " + std::string(next.name) + " is defined twice");
    }
  }
}

void Builder::Declare(const ptx::Variable& variable) {
  auto& names = variable.range != 0 ? scopes_.back().ranges : scopes_.back().names;
  const auto [entry, is_new] = names.emplace(variable.name, Declaration{&variable});
  if (!is_new) Refuse(variable.line, std::string(variable.name) + " is declared twice");
  if (variable.space == Space::kLocal || variable.space == Space::kParam) {
    entry->second.symbol = PlaceInFrame(variable);
  }
}

std::vector<Parameter> Builder::DeclareParameters(const std::vector<ptx::Variable>& variables) {
  std::vector<Parameter> parameters;
  for (const ptx::Variable& variable : variables) {
    Declaration& declaration = scopes_.back().names[variable.name] = {&variable};
    const auto bytes = static_cast<uint32_t>(variable.bytes());
    if (variable.space == Space::kReg) {
      const std::optional<Operand> reg = FindRegister({.name = variable.name});
      if (in_kernel() || !reg || reg->bits == 1 || reg->bits > 64) {
        Refuse(variable.line, "this parameter cannot be a register");
      }
      registers_[reg->row].lasting = true;
      parameters.push_back({0, bytes, *reg});
      continue;
    }
    declaration.symbol = !in_kernel() ? PlaceInFrame(variable)
                                      : Symbol{Space::kParam, std::nullopt,
                                               Take(program_.parameter_bytes, variable,
                                                    kMostParameterBytes, "the parameter list"),
                                               bytes};
    parameters.push_back({static_cast<uint32_t>(declaration.symbol->offset), bytes});
  }
  return parameters;
}

Builder::Symbol Builder::PlaceInFrame(const ptx::Variable& variable) {
  Function& function = program_.functions[function_];
  const uint32_t offset = Take(frame_bytes_, variable, Stack::kMostBytes, "the local memory");
  if (variable.alignment > Stack::kMostBytes) Refuse(variable.line, "the alignment is too large");
  function.frame_bytes = std::max(function.frame_bytes, frame_bytes_);
  function.frame_alignment = std::max(function.frame_alignment, variable.alignment);
  program_.needs_stacks = true;
  return {Space::kLocal, function.frame, offset, variable.bytes()};
}

Builder::Symbol Builder::PlaceStatic(const ptx::Variable& variable) {
  if (const auto found = statics_.find(&variable); found != statics_.end()) return found->second;
  Symbol symbol = {variable.space, std::nullopt, 0, variable.bytes()};
  if (variable.space != Space::kShared) {
    const auto address = module_.variable_addresses.find(&variable);
    if (address == module_.variable_addresses.end()) {
      Refuse(statement_->line, "nothing defines " + std::string(variable.name));
    }
    symbol.offset = address->second;
  } else if (variable.alignment > kMostStaticSharedBytes) {
    Refuse(variable.line, "the alignment is too large");
  } else if (variable.is_extern) {
    dynamic_alignment_ = std::max(dynamic_alignment_, variable.alignment);
    symbol.base = Special(DynamicSharedBase, 32, true);
  } else {
    uint32_t end = kReservedSharedBytes + program_.static_shared_bytes;
    symbol.base = Special(SharedBase, 32, true);
    symbol.offset = Take(end, variable, kMostStaticSharedBytes, "the static shared memory");
    program_.static_shared_bytes = end - kReservedSharedBytes;
  }
  return statics_[&variable] = symbol;
}

// With its index, if it is one of a range.
std::pair<Builder::Declaration*, uint32_t> Builder::FindDeclaration(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) {
      return {&found->second, 0};
    }
    for (size_t split = digits; split < name.size() && !scope->ranges.empty(); ++split) {
      const auto found = scope->ranges.find(name.substr(0, split));
      uint32_t index = 0;
      if (found != scope->ranges.end() &&
          std::from_chars(&name[split], name.data() + name.size(), index).ec == std::errc() &&
          index < found->second.variable->range) {
        return {&found->second, index};
      }
    }
  }
  return {};
}

uint32_t Builder::VectorLength(std::string_view name) {
  const Declaration* declaration = FindDeclaration(name).first;
  const bool is_vector = declaration != nullptr && declaration->variable->space == Space::kReg &&
                         declaration->variable->vector > 1;
  return is_vector ? declaration->variable->vector : 0;
}

std::optional<Operand> Builder::FindRegister(const ptx::Operand& operand) {
  std::string_view name = operand.name;
  size_t component = operand.byte < 0 ? std::string_view::npos : operand.byte;
  if (name.size() > 2 && name[name.size() - 2] == '.') {
    component = std::string_view("xyzwrgba").find(name.back()) % 4;
    name.remove_suffix(2);
  }
  const auto [declaration, index] = FindDeclaration(name);
  if (declaration == nullptr || declaration->variable->space != Space::kReg) return std::nullopt;
  const ptx::Variable& variable = *declaration->variable;
  if (variable.vector == 1 && component == std::string_view::npos) {
    component = 0;
  } else if (component >= variable.vector) {
    return std::nullopt;
  }
  Operand& reg = declaration->registers[index * 8 + component];
  if (reg.bits == 0) reg = NewRegister(variable.type == "pred" ? 1 : 8 * variable.element_bytes);
  return reg;
}

std::optional<Builder::Symbol> Builder::FindSymbol(std::string_view name) {
  if (const Declaration* declaration = FindDeclaration(name).first) {
    if (declaration->variable->space == Space::kReg) return std::nullopt;
    return declaration->symbol ? *declaration->symbol : PlaceStatic(*declaration->variable);
  }
  if (const auto found = module_.variables.find(name); found != module_.variables.end()) {
    return PlaceStatic(*found->second);
  }
  if (const auto found = module_.functions.find(name); found != module_.functions.end()) {
    return Symbol{Space::kGeneric, std::nullopt, module_.AddressOf(*found->second)};
  }
  return std::nullopt;
}

Operand Builder::NewRegister(uint32_t bits) {
  registers_.push_back({.bits = static_cast<uint8_t>(bits), .function = function_});
  return {.row = static_cast<uint32_t>(registers_.size() - 1), .bits = static_cast<uint8_t>(bits)};
}

Operand Builder::Constant(uint64_t value, uint32_t bits) {
  const uint32_t rows = RowsOf(bits);
  const auto [entry, is_new] = constants_.try_emplace({value, bits}, program_.constants.size());
  if (is_new) {
    program_.constants.resize(entry->second + rows);
    Row* row = &program_.constants[entry->second];
    if (rows == 1) {
      std::fill_n(row->lanes, kWarpSize, bits == 1 ? (value != 0 ? kAllLanes : 0) : value);
    } else {
      std::fill_n(reinterpret_cast<uint64_t*>(row), kWarpSize, value);
    }
  }
  return {.row = entry->second, .bits = static_cast<uint8_t>(bits), .constant = true};
}

Operand Builder::Special(uint64_t (*value)(const Warp&, uint32_t), uint32_t bits, bool uniform) {
  for (const SpecialRegister& special : program_.specials) {
    if (special.value == value && special.reg.bits == bits) return special.reg;
  }
  program_.specials.push_back({NewRegister(bits), value, uniform});
  registers_.back().lasting = true;
  return program_.specials.back().reg;
}

const ptx::Statement& Builder::FindLabel(std::string_view name, Kind kind) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->labels.find(name);
    if (found != scope->labels.end() && found->second->kind == kind) return *found->second;
  }
  Refuse(statement_->line, "there is no label " + std::string(name));
}

Operand Builder::Label(std::string_view name) {
  labels_.push_back(&FindLabel(name, Kind::kLabel));
  return {.bits = kLabelBits, .constant = true, .offset = std::ssize(labels_) - 1};
}

const std::vector<ptx::Operand>& Builder::BranchTargets(std::string_view name) {
  return FindLabel(name, Kind::kBranchTargets).operands;
}

std::optional<uint32_t> Builder::Callee(std::string_view name) {
  const auto found = module_.functions.find(name);
  if (found == module_.functions.end() || !found->second->is_defined || found->second->is_kernel) {
    return std::nullopt;
  }
  const auto [entry, is_new] = callees_.try_emplace(found->second, program_.functions.size());
  if (is_new) program_.functions.push_back({found->second});
  program_.needs_stacks = true;
  return entry->second;
}

void Builder::AddAllFunctions() {
  for (const ptx::Function& function : module_.syntax.functions) Callee(function.name);
}

void Builder::Emit(Instruction instruction, const std::vector<Operand>& operands) {
  if (program_.code.size() == kMostInstructions) {
    Refuse(statement_->line, Format("the kernel has more than %zu instructions", kMostInstructions),
           /*is_malformed=*/false);
  }
  instruction.statement = statement_;
  program_.code.push_back(instruction);
  first_operands_.push_back(program_.operands.size());
  program_.operands.insert(program_.operands.end(), operands.begin(), operands.end());
}

void Builder::Finish() {
  first_operands_.push_back(program_.operands.size());
  for (size_t i = 0; i < program_.code.size(); ++i) {
    program_.code[i].operands =
        std::span(program_.operands)
            .subspan(first_operands_[i], first_operands_[i + 1] - first_operands_[i]);
  }
  for (Operand& operand : program_.operands) {
    if (operand.bits != kLabelBits) continue;
    operand.offset = label_pcs_.at(labels_[operand.offset]);
    block_starts_.push_back(operand.offset);
  }
  AssignRows(program_, registers_, block_starts_);
  program_.dynamic_shared_offset =
      RoundUp(kReservedSharedBytes + program_.static_shared_bytes, dynamic_alignment_);
  program_.acquires |= std::ranges::any_of(acquires_, [&](uint32_t pc) {
    return std::ranges::any_of(program_.code[pc].operands, [](const Operand& operand) {
      return operand.written && !operand.unused;
    });
  });
}

}  // namespace tenon::sim
