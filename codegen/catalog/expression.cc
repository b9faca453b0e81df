#include "codegen/catalog/expression.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include "codegen/support/error.h"

namespace tenon {
namespace {

struct Operator {
  llvm::StringLiteral symbol;
  int precedence;
  int64_t (*apply)(int64_t, int64_t);  // null for those that compare text
};

int64_t Divisor(int64_t value) {
  if (value == 0) Fail("division by zero");
  return value;
}

// Longer symbols come before their prefixes.
constexpr Operator kOperators[] = {
    {"||", 1, [](int64_t a, int64_t b) -> int64_t { return a || b; }},
    {"&&", 2, [](int64_t a, int64_t b) -> int64_t { return a && b; }},
    {"|", 3, [](int64_t a, int64_t b) { return a | b; }},
    {"&", 4, [](int64_t a, int64_t b) { return a & b; }},
    {"==", 5, nullptr},
    {"!=", 5, nullptr},
    {"in ", 5, nullptr},
    {"<<", 7, [](int64_t a, int64_t b) { return a << b; }},
    {">>", 7, [](int64_t a, int64_t b) { return a >> b; }},
    {"<=", 6, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {">=", 6, [](int64_t a, int64_t b) -> int64_t { return a >= b; }},
    {"<", 6, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {">", 6, [](int64_t a, int64_t b) -> int64_t { return a > b; }},
    {"+", 8, [](int64_t a, int64_t b) { return a + b; }},
    {"-", 8, [](int64_t a, int64_t b) { return a - b; }},
    {"*", 9, [](int64_t a, int64_t b) { return a * b; }},
    {"/", 9, [](int64_t a, int64_t b) { return a / Divisor(b); }},
    {"%", 9, [](int64_t a, int64_t b) { return a % Divisor(b); }},
};

bool IsTrue(const std::string& value) { return !value.empty() && value != "0" && value != "false"; }

bool CompareTexts(llvm::StringRef symbol, llvm::StringRef left, llvm::StringRef right) {
  if (symbol != "in ") return (left == right) == (symbol == "==");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(right, words);
  return llvm::is_contained(words, left);
}

// Every value is text; arithmetic reads it as an integer. An arm that is not `live` is only parsed,
// so it may name a field that this variant lacks.
class Evaluator {
 public:
  Evaluator(llvm::StringRef text, const Scope& scope) : rest_(text), scope_(scope) {}

  std::string Run() {
    std::string value = Conditional(true);
    if (!rest_.ltrim().empty()) Fail("unexpected '", rest_.trim().str(), "' in an expression");
    return value;
  }

 private:
  bool Take(llvm::StringRef symbol) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(symbol);
  }

  void Expect(llvm::StringRef symbol) {
    if (!Take(symbol)) Fail("expected '", symbol.str(), "' before '", rest_.str(), "'");
  }

  std::string Conditional(bool live) {
    std::string condition = Binary(1, live);
    if (!Take("?")) return condition;
    const std::string yes = Conditional(live && IsTrue(condition));
    Expect(":");
    const std::string no = Conditional(live && !IsTrue(condition));
    return IsTrue(condition) ? yes : no;
  }

  const Operator* NextOperator() {
    rest_ = rest_.ltrim();
    for (const Operator& candidate : kOperators) {
      if (rest_.starts_with(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  std::string Binary(int lowest, bool live) {
    std::string left = Unary(live);
    for (const Operator* op = NextOperator(); op && op->precedence >= lowest; op = NextOperator()) {
      Take(op->symbol);
      const bool logical = op->precedence <= 2;
      const bool decided = logical && IsTrue(left) == (op->symbol == "||");
      const std::string right = Binary(op->precedence + 1, live && !decided);
      if (!live) continue;
      if (!op->apply) {
        left = CompareTexts(op->symbol, left, right) ? "1" : "0";
      } else if (logical) {
        left = std::to_string(op->apply(IsTrue(left), IsTrue(right)));
      } else {
        left = std::to_string(op->apply(ParseInteger(left), ParseInteger(right)));
      }
    }
    return left;
  }

  std::string Unary(bool live) {
    if (Take("!")) return IsTrue(Unary(live)) ? "0" : "1";
    if (Take("-")) return "-" + Unary(live);
    if (Take("(")) {
      std::string value = Conditional(live);
      Expect(")");
      return value;
    }
    if (Take("'")) {
      const llvm::StringRef word = TakeWhile([](char c) { return c != '\''; });
      Expect("'");
      return word.str();
    }
    std::string word = Word();
    if (rest_.consume_front("::")) word += "::" + Word();
    return !live || llvm::isDigit(word[0]) ? word : LookUp(word);
  }

  std::string Word() {
    const llvm::StringRef word =
        TakeWhile([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
    if (word.empty()) Fail("expected a value before '", rest_.str(), "'");
    return word.str();
  }

  llvm::StringRef TakeWhile(llvm::function_ref<bool(char)> accept) {
    const llvm::StringRef taken = rest_.take_while(accept);
    rest_ = rest_.drop_front(taken.size());
    return taken;
  }

  std::string LookUp(const std::string& name) const {
    if (llvm::isUpper(name[0])) {
      if (const auto constant = scope_.Constant(name)) return std::to_string(*constant);
    }
    const auto [node, scope] = scope_.Find(name);
    if (node->kind != Yaml::Kind::kText) Fail("'", name, "' is a list or a map, and not a text");
    return Expand(node->text, scope);
  }

  llvm::StringRef rest_;
  const Scope& scope_;
};

}  // namespace

std::string Expand(std::string_view text, const Scope& scope) {
  std::string result;
  for (size_t open = text.find("${"); open != text.npos; open = text.find("${")) {
    const size_t close = text.find('}', open);
    if (close == text.npos) Fail("'${' is not closed");
    result += text.substr(0, open);
    std::string_view expression = text.substr(open + 2, close - open - 2);
    const bool prefixed = expression.find_first_of("_.,") == 0;
    const std::string value = Evaluator(expression.substr(prefixed), scope).Run();
    if (prefixed && !value.empty()) result += expression[0] == ',' ? ", " : expression.substr(0, 1);
    result += value;
    text.remove_prefix(close + 1);
  }
  return result += text;
}

bool Holds(std::string_view condition, const Scope& scope) {
  return IsTrue(Evaluator(condition, scope).Run());
}

int64_t ParseInteger(std::string_view text) {
  int64_t value = 0;
  if (llvm::StringRef(text).getAsInteger(0, value)) Fail("'", text, "' is not an integer");
  return value;
}

std::vector<int64_t> ParseIntegers(std::string_view text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  std::vector<int64_t> values;
  for (const llvm::StringRef word : words) {
    const auto [range, step] = word.split('/');
    const auto [first, last] = range.split("..");
    const int64_t stride = step.empty() ? 1 : ParseInteger(step);
    if (stride <= 0) Fail("the step of '", word.str(), "' is not positive");
    const int64_t end = ParseInteger(last.empty() ? first : last);
    for (int64_t value = ParseInteger(first); value <= end; value += stride)
      values.push_back(value);
  }
  if (values.empty()) Fail("'", text, "' has no values");
  return values;
}

}  // namespace tenon
