// Seeded properties of the PTX parser.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <sstream>

#include "intrinsics/sim/ptx/syntax.h"
#include "tenon/host_cxx.h"

namespace tenon::sim::ptx {
namespace {

using Tokens = std::vector<std::string>;

constexpr uint32_t kSeeds = 200;
const std::string kHeader = ".version 8.7 .target sm_90a ";

// Writes random PTX as tokens, and beside it what Describe must say of the parsed result.
class Writer {
 public:
  explicit Writer(uint32_t seed) : random_(seed) {}

  uint64_t Below(uint64_t bound) { return random_() % bound; }
  std::string Pick(const Tokens& choices) { return choices[Below(choices.size())]; }

  // Parenthesised only where C's precedence needs it. No step overflows or divides by zero.
  int64_t Expression(int depth, int least = 0) {
    if (depth == 0 || Below(4) == 0) return Literal();
    static const std::vector<Tokens> kLevels = {{"||"},     {"&&"},       {"|"},       {"^"},
                                                {"&"},      {"==", "!="}, {"<", ">="}, {"<<", ">>"},
                                                {"+", "-"}, {"*", "/"}};
    const int level = static_cast<int>(Below(kLevels.size()));
    const std::string op = Pick(kLevels[level]);
    if (level < least) tokens.emplace_back("(");
    const int64_t a = Expression(depth - 1, level);
    tokens.push_back(op);
    int64_t b = 1 + static_cast<int64_t>(Below(5));
    if (op == "/" || op == "<<" || op == ">>") {
      tokens.push_back(std::to_string(b));
    } else {
      b = Expression(depth - 1, level + 1);
    }
    if (level < least) tokens.emplace_back(")");
    const std::map<std::string, int64_t> results = {
        {"||", a || b}, {"&&", a && b}, {"|", a | b},   {"^", a ^ b}, {"&", a & b}, {"==", a == b},
        {"!=", a != b}, {"<", a < b},   {">=", a >= b}, {"+", a + b}, {"-", a - b}, {"*", a * b}};
    return op == "/" ? a / b : op == "<<" ? a << b : op == ">>" ? a >> b : results.at(op);
  }

  void Kernel() {
    tokens = {".entry", "k", "(", ")", "{"};
    for (uint64_t i = Below(12); i > 0; --i) Instruction();
    tokens.emplace_back("}");
  }

  Tokens tokens;
  std::string expected;

 private:
  int64_t Literal() {
    const auto value = static_cast<int64_t>(Below(100));
    const bool negative = Below(4) == 0;
    if (negative) tokens.emplace_back("-");
    std::ostringstream text;
    text << std::showbase << std::array{std::dec, std::hex, std::oct}[Below(3)] << value;
    tokens.push_back(text.str());
    return negative ? -value : value;
  }

  void Both(const std::string& token) {
    tokens.push_back(token);
    expected += token;
  }

  void Name(bool offset) {
    Both(Pick({"%r1", "%tid.x", "$L__BB0_1", "_Z1fv", "a$b"}));
    if (offset) tokens.emplace_back("+");
    expected += "+" + std::to_string(offset ? Expression(2) : 0);
  }

  void Operands(bool nested) {
    for (uint64_t i = 1 + Below(4); i > 0; --i) {
      const uint64_t kind = Below(nested ? 3 : 5);
      if (kind == 0) Name(/*offset=*/false);
      if (kind == 1) Both("_");
      if (kind == 2) {
        const int64_t value = Expression(2);
        expected += std::to_string(value);
      }
      if (kind >= 3) {
        Both(kind == 3 ? "{" : "[");
        kind == 3 ? Operands(/*nested=*/true) : Name(Below(2));
        Both(kind == 3 ? "}" : "]");
      }
      if (i > 1) Both(",");
    }
  }

  void Instruction() {
    if (Below(3) == 0) {
      Both("@");
      if (Below(2)) Both("!");
      Both("%p1");
    }
    Both(Pick({"ld", "wgmma", "tcgen05"}));
    for (uint64_t i = Below(5); i > 0; --i) Both(Pick({".f32", ".2d", ".L2::128B", ".32x32b"}));
    expected += " ";
    Operands(/*nested=*/false);
    Both(";");
  }

  std::mt19937_64 random_;
};

std::string Describe(const std::vector<Operand>& operands) {
  std::string text;
  for (const Operand& operand : operands) {
    if (!text.empty()) text += ",";
    if (operand.kind == Operand::Kind::kSink) {
      text += "_";
    } else if (operand.kind == Operand::Kind::kVector) {
      text += "{" + Describe(operand.elements) + "}";
    } else if (operand.kind == Operand::Kind::kAddress) {
      text += "[" + Describe(operand.elements) + "]";
    } else {
      if (!operand.name.empty()) text += std::string(operand.name) + "+";
      text += std::to_string(operand.value);
    }
  }
  return text;
}

std::string Describe(const Function& function) {
  std::string text;
  for (const Statement& statement : function.body) {
    if (statement.guard) {
      text += (statement.guard->negated ? "@!" : "@") + std::string(statement.guard->name);
    }
    text += statement.name;
    for (const std::string_view modifier : statement.modifiers) text += "." + std::string(modifier);
    text += " " + Describe(statement.operands) + ";";
  }
  return text;
}

std::string Spaced(Writer& writer) {
  std::string text;
  for (const std::string& token : writer.tokens) {
    text += token + writer.Pick({" ", "\t", "\n", "\r\n", " /* ; \n\" */", " // } /* é\r\n"});
  }
  return text;
}

TEST(ParserProperty, ConstantsFoldAsInC) {
  for (uint32_t seed = 0; seed < 10 * kSeeds; ++seed) {
    Writer writer(seed);
    const int64_t value = writer.Expression(3);
    const std::string text = kHeader + ".global .s64 x = " + Spaced(writer) + ";";
    ASSERT_EQ(Parse(text).variables.at(0).initialiser.at(0).value, value) << text;
  }
}

TEST(ParserProperty, WhatIsWrittenIsReadBackHoweverItIsSaved) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Writer writer(seed);
    writer.Kernel();
    std::string text = writer.Pick({"", "\xEF\xBB\xBF"}) + kHeader;
    text += Spaced(writer);
    text.append(writer.Below(3), '\0');
    const Module module = Parse(text);
    ASSERT_EQ(Describe(module.functions.at(0)), writer.expected) << text;
    for (const Statement& statement : module.functions[0].body) {
      const std::string_view before =
          std::string_view(text).substr(0, &statement.text[0] - &text[0]);
      ASSERT_EQ(statement.line, 1 + std::ranges::count(before, '\n')) << text;
    }
  }
}

TEST(ParserProperty, AKernelCutShortIsAlwaysRefused) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Writer writer(seed);
    writer.Kernel();
    writer.tokens.resize(5 + writer.Below(writer.tokens.size() - 5));
    const std::string text = kHeader + Spaced(writer);
    ASSERT_THROW(Parse(text), host::Error) << text;
  }
}

TEST(ParserProperty, DamageIsRefusedAtALineThatExists) {
  uint32_t refused = 0;
  for (uint32_t seed = 0; seed < 10 * kSeeds; ++seed) {
    Writer writer(seed);
    writer.Kernel();
    std::string text = kHeader + Spaced(writer);
    for (int i = 0; i < 3; ++i) {
      const size_t place = kHeader.size() + writer.Below(text.size() - kHeader.size());
      text[place] = static_cast<char>(writer.Below(256));
    }
    try {
      Parse(text);
    } catch (const host::Error& error) {
      ++refused;
      const std::string message = error.what();
      ASSERT_TRUE(message.starts_with("PTX line ")) << message;
      ASSERT_LE(std::stol(message.substr(9)), 1 + std::ranges::count(text, '\n')) << text;
    }
  }
  EXPECT_GT(refused, kSeeds);
}

}  // namespace
}  // namespace tenon::sim::ptx
