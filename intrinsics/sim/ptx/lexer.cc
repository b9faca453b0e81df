#include "intrinsics/sim/ptx/lexer.h"

#include <algorithm>
#include <array>

#include "intrinsics/host/backend.h"

namespace tenon::sim::ptx {
namespace {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordCharacter(char c) {
  static constexpr auto kTable = [] {
    std::array<bool, 256> table = {};
    for (char i = 0; i < 127; ++i) {
      table[i] = IsDigit(i) || ((i | 32) >= 'a' && (i | 32) <= 'z') || i == '_' || i == '$';
    }
    return table;
  }();
  return kTable[static_cast<uint8_t>(c)];
}

bool IsTwoCharacterOperator(char first, char second) {
  if (second == '=') return first == '<' || first == '>' || first == '=' || first == '!';
  return first == second && (first == '<' || first == '>' || first == '&' || first == '|');
}

}  // namespace

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string quoted = "'";
  for (const uint8_t c : text.substr(0, kLongest)) {
    if (c >= ' ' && c < 127) {
      quoted += static_cast<char>(c);
    } else {
      quoted += {'\\', 'x', "0123456789abcdef"[c >> 4], "0123456789abcdef"[c & 15]};
    }
  }
  return quoted + (text.size() > kLongest ? "...'" : "'");
}

Lexer::Lexer(std::string_view text)
    : at_(text.data()), end_(text.data() + text.size()), taken_end_(at_) {
  Scan();
}

Token Lexer::Take() {
  const Token token = next_;
  taken_end_ = at_;
  taken_line_ = token.line;
  Scan();
  return token;
}

std::string Lexer::ExpectString(std::string_view what) {
  const std::string_view text = Expect(Token::Kind::kString, what);
  const auto is_octal = [&](size_t i) { return text[i] >= '0' && text[i] <= '7'; };
  std::string value;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] != '\\') {
      value += text[i];
    } else if (text[i + 1] == '\\' || text[i + 1] == '"') {
      value += text[++i];
    } else if (is_octal(i + 1) && is_octal(i + 2) && is_octal(i + 3)) {
      value +=
          static_cast<char>((text[i + 1] & 7) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7));
      i += 3;
    } else {
      value += '\\';  // a Windows path
    }
  }
  return value;
}

void Lexer::SkipPast(std::string_view text) {
  while (!At(text) && !At(Token::Kind::kEnd)) Take();
  Expect(text);
}

void Lexer::RereadAsNumber() {
  if (!At(Token::Kind::kDotted) || !IsDigit(next_.text[1])) return;
  const char* start = at_ -= next_.text.size();
  SkipNumber();
  next_.kind = Token::Kind::kNumber;
  next_.text = {start, at_};
}

void Lexer::Charge(uint64_t count, size_t bytes_each) {
  syntax_bytes_ += std::min<uint64_t>(count, kMaxSyntaxBytes + 1) * bytes_each;
  if (syntax_bytes_ > kMaxSyntaxBytes) {
    Fail("the module's statements and initialisers take more than the limit of " +
         std::to_string(kMaxSyntaxBytes >> 20) + " MiB of memory");
  }
}

void Lexer::Expected(std::string_view what) const {
  const std::string expected = "expected " + std::string(what);
  if (At(Token::Kind::kEnd)) Fail(expected + ", but the module ends; is it cut short?");
  if (next_.line == taken_line_) Fail(expected + ", but found " + Quoted(next_.text));
  // What is missing is as likely to belong to the end of the line before.
  Fail(next_.line, expected + " after line " + std::to_string(taken_line_) + ", but found " +
                       Quoted(next_.text));
}

void Lexer::Fail(uint32_t line, const std::string& why) {
  host::Fail(TENON_ERROR_INVALID_MODULE, "PTX line ", line, ": ", why);
}

Lexer::Nested::Nested(Lexer& lexer) : lexer_(lexer) {
  if (++lexer.depth_ > kMaxNesting) {
    lexer.Fail("this is nested deeper than the limit of " + std::to_string(kMaxNesting));
  }
}

void Lexer::SkipLine() {
  at_ += std::min(std::string_view(at_, end_).find('\n'), size_t(end_ - at_));
}

void Lexer::SkipBlanks() {
  while (at_ != end_) {
    const char c = *at_;
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      line_ += c == '\n';
      ++at_;
    } else if (c == '/' && Peek(1) == '*') {
      const size_t length = std::string_view(at_, end_).find("*/", 2);
      if (length == std::string_view::npos) Fail(line_, "this comment is never closed");
      line_ += std::count(at_, at_ + length, '\n');
      at_ += length + 2;
    } else if ((c == '/' || c == '@' || c == '#') && [rest = std::string_view(at_, end_)] {
                 return rest.starts_with("//") || rest.starts_with("@@DWARF") ||
                        rest.starts_with("#line") || rest.starts_with("# ");
               }()) {
      SkipLine();
    } else {
      return;
    }
  }
}

void Lexer::SkipWord() {
  while (at_ != end_ && IsWordCharacter(*at_)) ++at_;
}

void Lexer::SkipNumber() {
  const char* start = at_;
  SkipWord();
  if (Peek() == '.') {
    ++at_;
    SkipWord();
  }
  const bool has_exponent = (at_[-1] | 32) == 'e' && std::all_of(start, at_ - 1, [](char c) {
                              return IsDigit(c) || c == '.';
                            });
  if (has_exponent && (Peek() == '+' || Peek() == '-')) {
    ++at_;
    SkipWord();
  }
}

void Lexer::SkipString() {
  for (++at_; Peek() != '"'; ++at_) {
    if (at_ == end_ || *at_ == '\n') Fail(line_, "this string is never closed");
    if (*at_ == '\\' && (Peek(1) == '"' || Peek(1) == '\\')) ++at_;
  }
  ++at_;
}

void Lexer::Scan() {
  SkipBlanks();
  const char* start = at_;
  const char c = Peek();
  next_.line = line_;
  if (at_ == end_) {
    next_.kind = Token::Kind::kEnd;
  } else if (IsDigit(c)) {
    next_.kind = Token::Kind::kNumber;
    SkipNumber();
  } else if (IsWordCharacter(c) || (c == '%' && IsWordCharacter(Peek(1)))) {
    next_.kind = Token::Kind::kName;
    ++at_;
    SkipWord();
  } else if (c == '.' && IsWordCharacter(Peek(1))) {
    next_.kind = Token::Kind::kDotted;
    ++at_;
    SkipWord();
    while (Peek() == ':' && Peek(1) == ':') {
      at_ += 2;
      SkipWord();
    }
  } else if (c == '"') {
    next_.kind = Token::Kind::kString;
    SkipString();
  } else {
    next_.kind = Token::Kind::kSymbol;
    at_ += IsTwoCharacterOperator(c, Peek(1)) ? 2 : 1;
  }
  next_.text = {start, at_};
}

}  // namespace tenon::sim::ptx
