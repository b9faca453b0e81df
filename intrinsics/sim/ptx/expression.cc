#include "intrinsics/sim/ptx/expression.h"

#include <bit>
#include <charconv>
#include <utility>

namespace tenon::sim::ptx {
namespace {

struct Value {
  enum class Type : uint8_t { kSigned, kUnsigned, kFloat, kDouble };

  bool is_integer() const { return type == Type::kSigned || type == Type::kUnsigned; }
  double real() const { return std::bit_cast<double>(bits); }

  Type type;
  uint64_t bits;
};
using enum Value::Type;

Value Truth(bool value) { return {kSigned, value}; }
Value Real(double value) { return {kDouble, std::bit_cast<uint64_t>(value)}; }

Value ReadNumber(Lexer& lexer) {
  const std::string_view text = lexer.Take().text;
  const auto read = [&](std::string_view digits, auto value, auto format) {
    const auto result =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, format);
    if (result.ec == std::errc::result_out_of_range) {
      lexer.Fail("the constant " + Quoted(text) + " does not fit in 64 bits");
    }
    if (result.ec != std::errc() || result.ptr != digits.data() + digits.size())
      lexer.Fail(Quoted(text) + " is not a number");
    return value;
  };
  const char prefix = text.size() > 2 && text[0] == '0' ? text[1] | 32 : 0;
  if (prefix == 'f' || prefix == 'd') {
    if (text.size() != (prefix == 'f' ? 10 : 18)) {
      lexer.Fail(Quoted(text) + " is not a number: 0f takes 8 hexadecimal digits, and 0d takes 16");
    }
    return {prefix == 'f' ? kFloat : kDouble, read(text.substr(2), uint64_t{}, 16)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return Real(read(text, 0.0, std::chars_format::general));
  }
  const bool has_suffix = text.ends_with('U');
  const std::string_view digits = text.substr(0, text.size() - has_suffix);
  const uint64_t bits = prefix == 'x'   ? read(digits.substr(2), uint64_t{}, 16)
                        : prefix == 'b' ? read(digits.substr(2), uint64_t{}, 2)
                                        : read(digits, uint64_t{}, text[0] == '0' ? 8 : 10);
  return {has_suffix || bits >> 63 ? kUnsigned : kSigned, bits};
}

constexpr int kAdditive = 9;

// As in C. 0 for what is not a binary operator.
int Precedence(const Token& token) {
  if (token.kind != Token::Kind::kSymbol) return 0;
  const bool single = token.text.size() == 1;
  switch (token.text[0]) {
    case '*':
    case '/':
    case '%':
      return 10;
    case '+':
    case '-':
      return kAdditive;
    case '<':
    case '>':
      return single || token.text[1] == '=' ? 7 : 8;
    case '=':
    case '!':
      return single ? 0 : 6;
    case '&':
      return single ? 5 : 2;
    case '^':
      return 4;
    case '|':
      return single ? 3 : 1;
    default:
      return 0;
  }
}

template <class T>
std::optional<Value> Compare(std::string_view op, T a, T b) {
  if (op == "<") return Truth(a < b);
  if (op == ">") return Truth(a > b);
  if (op == "<=") return Truth(a <= b);
  if (op == ">=") return Truth(a >= b);
  if (op == "==") return Truth(a == b);
  if (op == "!=") return Truth(a != b);
  return std::nullopt;
}

Value ApplyToReals(Lexer& lexer, std::string_view op, double a, double b) {
  if (op == "+") return Real(a + b);
  if (op == "-") return Real(a - b);
  if (op == "*") return Real(a * b);
  if (op == "/") return Real(a / b);
  if (const auto truth = Compare(op, a, b)) return *truth;
  lexer.Fail(Quoted(op) + " takes integers");
}

Value Apply(Lexer& lexer, std::string_view op, Value left, Value right) {
  if (left.type == kDouble && right.type == kDouble) {
    return ApplyToReals(lexer, op, left.real(), right.real());
  }
  if (!left.is_integer() || !right.is_integer()) {
    lexer.Fail(Quoted(op) + " takes two integers or two doubles");
  }
  const Value::Type type = left.type == right.type ? left.type : kUnsigned;
  const uint64_t a = left.bits, b = right.bits;
  const auto signed_a = static_cast<int64_t>(a), signed_b = static_cast<int64_t>(b);
  if (op == "+") return {type, a + b};
  if (op == "-") return {type, a - b};
  if (op == "*") return {type, a * b};
  if (op == "/" || op == "%") {
    if (b == 0) lexer.Fail("a constant is divided by zero");
    if (op == "%") return {kSigned, a % b};
    if (type == kUnsigned) return {type, a / b};
    return {type, signed_b == -1 ? -a : static_cast<uint64_t>(signed_a / signed_b)};
  }
  // The ISA does not say what a count past 63 does. ptxas takes its low bits.
  if (op == "<<") return {left.type, a << (b & 63)};
  if (op == ">>") return {left.type, left.type == kSigned ? signed_a >> (b & 63) : a >> (b & 63)};
  if (op == "&") return {type, a & b};
  if (op == "|") return {type, a | b};
  if (op == "^") return {type, a ^ b};
  if (op == "&&") return Truth(a && b);
  if (op == "||") return Truth(a || b);
  return *(type == kSigned ? Compare(op, signed_a, signed_b) : Compare(op, a, b));
}

uint64_t IntegerOf(Lexer& lexer, Value value) {
  if (!value.is_integer()) lexer.Fail("expected an integer, but found a floating-point constant");
  return value.bits;
}

Value Conditional(Lexer& lexer);

Value Unary(Lexer& lexer) {
  lexer.RereadAsNumber();
  if (lexer.At(Token::Kind::kNumber)) return ReadNumber(lexer);
  if (lexer.Accept("WARP_SZ")) return {kSigned, 32};
  const Lexer::Nested nested(lexer);
  if (lexer.Accept("+")) return Unary(lexer);
  if (lexer.Accept("!")) return Truth(IntegerOf(lexer, Unary(lexer)) == 0);
  if (lexer.Accept("~")) return {kUnsigned, ~IntegerOf(lexer, Unary(lexer))};
  if (lexer.Accept("-")) {
    const Value value = Unary(lexer);
    if (value.is_integer()) return {value.type, -value.bits};
    return {value.type, value.bits ^ uint64_t{1} << (value.type == kFloat ? 31 : 63)};
  }
  if (!lexer.Accept("(")) lexer.Expected("an operand");
  if (lexer.At(".s64") || lexer.At(".u64")) {
    const Value::Type type = lexer.Take().text == ".s64" ? kSigned : kUnsigned;
    lexer.Expect(")");
    return {type, IntegerOf(lexer, Unary(lexer))};
  }
  const Value value = Conditional(lexer);
  lexer.Expect(")");
  return value;
}

Value Binary(Lexer& lexer, int least) {
  Value left = Unary(lexer);
  while (const int precedence = Precedence(lexer.next())) {
    if (precedence < least) break;
    const std::string_view op = lexer.Take().text;
    left = Apply(lexer, op, left, Binary(lexer, precedence + 1));
  }
  return left;
}

Value Conditional(Lexer& lexer) {
  const Value condition = Binary(lexer, 1);
  if (!lexer.Accept("?")) return condition;
  const Lexer::Nested nested(lexer);
  const Value yes = Conditional(lexer);
  lexer.Expect(":");
  const Value no = Conditional(lexer);
  if (yes.type != no.type && !(yes.is_integer() && no.is_integer())) {
    lexer.Fail("'?' chooses between two integers or two doubles");
  }
  return {yes.type == no.type ? yes.type : kUnsigned,
          IntegerOf(lexer, condition) ? yes.bits : no.bits};
}

}  // namespace

Operand ParseConstant(Lexer& lexer) {
  const Value value = Conditional(lexer);
  return {.kind = value.is_integer()     ? Operand::Kind::kInteger
                  : value.type == kFloat ? Operand::Kind::kFloat
                                         : Operand::Kind::kDouble,
          .value = static_cast<int64_t>(value.bits)};
}

int64_t ParseOffset(Lexer& lexer) {
  if (lexer.At("-")) return static_cast<int64_t>(IntegerOf(lexer, Binary(lexer, kAdditive)));
  if (!lexer.Accept("+")) return 0;
  if (lexer.At(Token::Kind::kName) && !lexer.At("WARP_SZ")) lexer.Expected("a constant offset");
  return static_cast<int64_t>(IntegerOf(lexer, Conditional(lexer)));
}

uint64_t ParseLiteral(Lexer& lexer, std::string_view what, uint64_t most) {
  if (lexer.Accept("WARP_SZ")) return 32;
  if (!lexer.At(Token::Kind::kNumber)) lexer.Expected(what);
  const uint64_t value = IntegerOf(lexer, ReadNumber(lexer));
  if (value > most) {
    lexer.Fail(std::string(what) + " is " + std::to_string(value) + ", past the limit of " +
               std::to_string(most));
  }
  return value;
}

}  // namespace tenon::sim::ptx
