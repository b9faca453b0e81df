#include "intrinsics/sim/ptx/body.h"

#include <iterator>
#include <utility>

#include "intrinsics/sim/ptx/expression.h"
#include "intrinsics/sim/ptx/variables.h"

namespace tenon::sim::ptx {
namespace {

// Keeps the searches that decoders make short. A wgmma has about ten.
constexpr size_t kMaxModifiers = 32;

class BodyParser {
 public:
  BodyParser(Lexer& lexer, LineTable& lines, const ElementSizes& module_arrays, Function& function)
      : lexer_(lexer), lines_(lines), module_arrays_(module_arrays), function_(function) {
    for (const Variable& parameter : function.parameters) NoteElementSize(parameter, arrays_);
  }

  void Parse() {
    for (uint32_t depth = 0;;) {
      first_ = lexer_.next();
      if (lexer_.At(Token::Kind::kName) || lexer_.At("@")) {
        ParseLabelOrInstruction();
      } else if (lexer_.At(Token::Kind::kDotted)) {
        ParseDirective();
      } else if (lexer_.Accept("{")) {
        if (++depth > kMaxNesting) {
          lexer_.Fail("scopes are nested deeper than the limit of " + std::to_string(kMaxNesting));
        }
        Add(Statement::Kind::kOpenScope);
      } else if (lexer_.Accept("}")) {
        if (depth-- == 0) return;
        Add(Statement::Kind::kCloseScope);
      } else if (!lexer_.Accept(";")) {
        lexer_.Expected("a statement or the '}' that ends " + Quoted(function_.name));
      }
    }
  }

 private:
  Statement& Add(Statement::Kind kind, std::string_view name = {}) {
    lexer_.Charge(1, sizeof(Statement));
    Statement& statement = function_.body.emplace_back();
    statement.kind = kind;
    statement.name = name;
    statement.line = first_.line;
    statement.location = lines_.current();
    return statement;
  }

  void ParseDirective() {
    if (lines_.AcceptDirective()) return;
    if (lexer_.Accept(".pragma")) return lexer_.SkipPast(";");
    if (!AtSpace(lexer_) && !lexer_.At(".align")) {
      lexer_.Expected("a statement or the '}' that ends " + Quoted(function_.name));
    }
    const Variable type = ParseVariableType(lexer_);
    do {
      Add(Statement::Kind::kDeclaration).variable = function_.variables.size();
      NoteElementSize(function_.variables.emplace_back(ParseDeclarator(lexer_, type)), arrays_);
    } while (lexer_.Accept(","));
    lexer_.Expect(";");
  }

  void ParseLabelOrInstruction() {
    std::optional<Operand> guard;
    if (lexer_.Accept("@")) {
      const bool negated = lexer_.Accept("!");
      guard = Operand{.kind = Operand::Kind::kName,
                      .negated = negated,
                      .name = lexer_.Expect(Token::Kind::kName, "a predicate")};
    }
    const std::string_view name = lexer_.Expect(Token::Kind::kName, "an instruction");
    if (!guard && lexer_.Accept(":")) return ParseLabelled(name);

    Statement& statement = Add(Statement::Kind::kInstruction, name);
    statement.guard = std::move(guard);
    opcode_ = name;
    modifiers_.clear();
    while (lexer_.At(Token::Kind::kDotted)) {
      modifiers_.push_back(lexer_.Take().text.substr(1));
      if (modifiers_.size() > kMaxModifiers) {
        lexer_.Fail(Quoted(name) + " has more modifiers than the limit of " +
                    std::to_string(kMaxModifiers));
      }
    }
    lexer_.Charge(modifiers_.size(), sizeof(std::string_view));
    statement.modifiers = modifiers_;
    statement.operands = ParseOperands(";");
    statement.text = lexer_.Since(first_.text);
  }

  void ParseLabelled(std::string_view label) {
    if (lexer_.Accept(".callprototype") || lexer_.Accept(".calltargets")) {
      lexer_.SkipPast(";");
    } else if (lexer_.Accept(".branchtargets")) {
      opcode_ = {};
      Add(Statement::Kind::kBranchTargets, label).operands = ParseOperands(";");
    } else {
      Add(Statement::Kind::kLabel, label);
    }
  }

  // Takes `closer` too.
  std::vector<Operand> ParseOperands(std::string_view closer) {
    if (lexer_.Accept(closer)) return {};
    const Lexer::Nested nested(lexer_);
    const size_t start = pending_.size();
    do {
      lexer_.Charge(1, sizeof(Operand));
      Operand operand = ParseOperand();
      if (lexer_.Accept("|")) {
        lexer_.Charge(2, sizeof(Operand));
        operand = {.kind = Operand::Kind::kPair, .elements = {std::move(operand), ParseOperand()}};
      }
      pending_.push_back(std::move(operand));
    } while (lexer_.Accept(","));
    if (!lexer_.Accept(closer)) lexer_.Expected("',' or " + Quoted(closer));
    std::vector<Operand> operands(std::make_move_iterator(pending_.begin() + start),
                                  std::make_move_iterator(pending_.end()));
    pending_.resize(start);
    return operands;
  }

  bool AtName() const { return lexer_.At(Token::Kind::kName) && !lexer_.At("WARP_SZ"); }

  Operand ParseOperand() {
    if (AtName()) return ParseName();
    if (lexer_.Accept("{")) return {.kind = Operand::Kind::kVector, .elements = ParseOperands("}")};
    if (lexer_.Accept("[")) return ParseAddress();
    if (opcode_ == "call" && lexer_.Accept("(")) {
      return {.kind = Operand::Kind::kList, .elements = ParseOperands(")")};
    }
    if (lexer_.At("!") || (lexer_.At("-") && opcode_ == "vmad")) {
      const Lexer before = lexer_;
      lexer_.Take();
      if (AtName()) {
        Operand operand = ParseName();
        operand.negated = true;
        return operand;
      }
      lexer_ = before;
    }
    return ParseConstant(lexer_);
  }

  Operand ParseAddress() {
    Operand address = {.kind = Operand::Kind::kAddress, .elements = ParseOperands("]")};
    if (address.elements.empty() || address.elements[0].negated ||
        (address.elements[0].kind != Operand::Kind::kName &&
         address.elements[0].kind != Operand::Kind::kInteger)) {
      lexer_.Fail("an address starts with a register, a variable or an integer");
    }
    lexer_.Accept(".unified");
    return address;
  }

  Operand ParseName() {
    std::string_view name = lexer_.Take().text;
    if (name == "_") return {.kind = Operand::Kind::kSink};
    if (lexer_.At(Token::Kind::kDotted) && lexer_.next().text.data() == lexer_.taken_end()) {
      lexer_.Take();
      name = lexer_.Since(name);
    }
    if (lexer_.Accept("[")) return ParseArrayElement(name);
    return {.kind = Operand::Kind::kName, .value = ParseOffset(lexer_), .name = name};
  }

  // `table[2]` is the element's address to mov and cvta, and the element itself to the rest.
  Operand ParseArrayElement(std::string_view name) {
    const ElementSizes& arrays = arrays_.contains(name) ? arrays_ : module_arrays_;
    if (!arrays.contains(name)) lexer_.Fail(Quoted(name) + " is indexed, but is not an array");
    if (AtName()) lexer_.Fail("the simulator takes only a constant as an index into an array");
    const uint64_t index = ParseConstant(lexer_).value;
    lexer_.Expect("]");
    Operand element = {.kind = Operand::Kind::kName,
                       .value = static_cast<int64_t>(index * arrays.at(name)),
                       .name = name};
    if (opcode_ == "mov" || opcode_ == "cvta") return element;
    return {.kind = Operand::Kind::kAddress, .elements = {std::move(element)}};
  }

  Lexer& lexer_;
  LineTable& lines_;
  const ElementSizes& module_arrays_;
  Function& function_;
  ElementSizes arrays_;

  // Of the statement being read. The vectors are reused, so that each list is allocated once.
  Token first_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::vector<Operand> pending_;
};

}  // namespace

void NoteElementSize(const Variable& variable, ElementSizes& sizes) {
  if (variable.is_array) sizes[variable.name] = variable.vector * variable.element_bytes;
}

void ParseBody(Lexer& lexer, LineTable& lines, const ElementSizes& module_arrays,
               Function& function) {
  BodyParser(lexer, lines, module_arrays, function).Parse();
  lines.EndFunction();
}

}  // namespace tenon::sim::ptx
