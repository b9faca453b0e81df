// Splits PTX into tokens, one ahead of the parser.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::sim::ptx {

// The limits that docs/simulator.md states.
constexpr size_t kMaxTextBytes = size_t{256} << 20;
constexpr size_t kMaxSyntaxBytes = size_t{1} << 30;
constexpr uint32_t kMaxNesting = 128;

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kName,    // add, %r1, $L__BB0_1
    kDotted,  // .shared::cta, .2d
    kNumber,
    kString,  // with its quotes
    kSymbol,  // an operator, or any other character
  };

  Kind kind = Kind::kEnd;
  uint32_t line = 1;
  std::string_view text;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& next() const { return next_; }
  bool At(Token::Kind kind) const { return next_.kind == kind; }
  bool At(std::string_view text) const { return next_.text == text; }
  // The end of the token taken last.
  const char* taken_end() const { return taken_end_; }
  // The text from the start of an earlier token to there.
  std::string_view Since(std::string_view token) const { return {&token.front(), taken_end_}; }

  Token Take();
  bool Accept(std::string_view text) {
    if (!At(text)) return false;
    Take();
    return true;
  }
  void Expect(std::string_view text) {
    if (!Accept(text)) Expected("'" + std::string(text) + "'");
  }
  std::string_view Expect(Token::Kind kind, std::string_view what) {
    if (!At(kind)) Expected(what);
    return Take().text;
  }
  // Without its quotes and escapes.
  std::string ExpectString(std::string_view what);
  // Takes everything up to and including `text`.
  void SkipPast(std::string_view text);
  // `.5` is a number where a value is due, although `.2d` is a modifier.
  void RereadAsNumber();

  // Counts memory that the syntax takes, since a little text can ask for a lot.
  void Charge(uint64_t count, size_t bytes_each);

  [[noreturn]] void Expected(std::string_view what) const;
  [[noreturn]] void Fail(const std::string& why) const { Fail(taken_line_, why); }
  [[noreturn]] static void Fail(uint32_t line, const std::string& why);

  // One level of the parser's recursion.
  class Nested {
   public:
    explicit Nested(Lexer& lexer);
    Nested(const Nested&) = delete;
    ~Nested() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  char Peek(size_t ahead = 0) const { return ahead < size_t(end_ - at_) ? at_[ahead] : '\0'; }
  void SkipBlanks();
  void SkipLine();
  void SkipWord();
  void SkipNumber();
  void SkipString();
  void Scan();

  const char* at_;
  const char* end_;
  const char* taken_end_;
  uint32_t line_ = 1, taken_line_ = 1, depth_ = 0;
  size_t syntax_bytes_ = 0;
  Token next_;
};

// For a message: in quotes, short, and printable.
std::string Quoted(std::string_view text);

}  // namespace tenon::sim::ptx
