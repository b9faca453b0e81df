#include "intrinsics/sim/ptx/variables.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "intrinsics/sim/ptx/expression.h"

namespace tenon::sim::ptx {
namespace {

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;
constexpr uint32_t kMaxRange = 1 << 24;
constexpr uint32_t kMaxAlignment = 1 << 24;

constexpr std::pair<std::string_view, Space> kSpaces[] = {
    {".reg", Space::kReg},       {".param", Space::kParam}, {".shared", Space::kShared},
    {".global", Space::kGlobal}, {".local", Space::kLocal}, {".const", Space::kConst}};

constexpr std::pair<std::string_view, uint32_t> kTypeBytes[] = {
    {"b32", 4},  {"b64", 8},    {"pred", 1},   {"b8", 1},      {"b16", 2},       {"b128", 16},
    {"u8", 1},   {"u16", 2},    {"u32", 4},    {"u64", 8},     {"s8", 1},        {"s16", 2},
    {"s32", 4},  {"s64", 8},    {"f16", 2},    {"f32", 4},     {"f64", 8},       {"f16x2", 4},
    {"bf16", 2}, {"bf16x2", 4}, {"texref", 8}, {"surfref", 8}, {"samplerref", 8}};

template <class T, size_t N>
std::optional<T> Find(const std::pair<std::string_view, T> (&table)[N], std::string_view name) {
  for (const auto& [key, value] : table) {
    if (key == name) return value;
  }
  return std::nullopt;
}

uint32_t ParseAlignment(Lexer& lexer) {
  const uint64_t alignment = ParseLiteral(lexer, "the alignment", kMaxAlignment);
  if (!std::has_single_bit(alignment)) {
    lexer.Fail("the alignment " + std::to_string(alignment) + " is not a power of two");
  }
  return alignment;
}

// `name + 4` or `generic(name) + 4`.
Operand ParseAddressOf(Lexer& lexer) {
  Operand address = {.kind = Operand::Kind::kName, .name = lexer.Take().text};
  if (address.name == "generic" && lexer.Accept("(")) {
    address.generic = true;
    address.name = lexer.Expect(Token::Kind::kName, "a variable");
    address.value = ParseOffset(lexer);
    lexer.Expect(")");
  }
  address.value = static_cast<int64_t>(static_cast<uint64_t>(address.value) + ParseOffset(lexer));
  return address;
}

Operand ParseInitialValue(Lexer& lexer) {
  const auto plain = [&] {
    return lexer.At(Token::Kind::kName) && !lexer.At("WARP_SZ") ? ParseAddressOf(lexer)
                                                                : ParseConstant(lexer);
  };
  Operand mask = plain();
  if (mask.kind != Operand::Kind::kInteger || !lexer.Accept("(")) return mask;
  const int shift = std::countr_zero(static_cast<uint64_t>(mask.value)) & 56;
  if (static_cast<uint64_t>(mask.value) != uint64_t{0xFF} << shift) {
    lexer.Fail("a mask selects one whole byte, as 0xFF00 does");
  }
  Operand value = plain();
  lexer.Expect(")");
  if (value.kind == Operand::Kind::kName) {
    value.byte = static_cast<int8_t>(shift / 8);
  } else {
    value.value = value.value >> shift & 0xFF;
  }
  return value;
}

// Reads one value or one pair of braces. `sizes` are the dimensions that are left, of which the
// first may be 0 for one that the initialiser decides.
void ParseInitialiser(Lexer& lexer, Variable& variable, std::span<const uint64_t> sizes) {
  std::vector<Operand>& values = variable.initialiser;
  if (sizes.empty()) {
    lexer.Charge(1, sizeof(Operand));
    values.push_back(ParseInitialValue(lexer));
    return;
  }
  uint64_t stride = 1;
  for (const uint64_t size : sizes.subspan(1)) stride *= size;
  lexer.Expect("{");
  if (lexer.Accept("}")) return;
  const size_t start = values.size();
  uint64_t index = 0;
  do {
    if (sizes[0] != 0 && index == sizes[0]) {
      lexer.Fail(Quoted(variable.name) + " has more initial values than elements");
    }
    lexer.Charge(start + index * stride - values.size(), sizeof(Operand));
    values.resize(start + index * stride);
    ParseInitialiser(lexer, variable, sizes.subspan(1));
    ++index;
  } while (lexer.Accept(","));
  lexer.Expect("}");
  if (sizes[0] == 0) variable.count = index * stride / variable.vector;
}

// Gives them outermost first, with a vector's length last.
std::vector<uint64_t> ParseSizes(Lexer& lexer, Variable& variable) {
  std::vector<uint64_t> sizes;
  while (lexer.Accept("[")) {
    const Operand size = lexer.At("]") ? Operand() : ParseConstant(lexer);
    lexer.Expect("]");
    if (size.kind != Operand::Kind::kInteger || size.value < 0 ||
        (size.value == 0 && !sizes.empty())) {
      lexer.Fail("a size of " + Quoted(variable.name) + " is not a positive integer");
    }
    if (static_cast<uint64_t>(size.value) > kMaxVariableBytes / variable.bytes()) {
      lexer.Fail(Quoted(variable.name) + " is larger than the limit of 1 TiB");
    }
    if (sizes.size() == kMaxNesting) {
      lexer.Fail(Quoted(variable.name) + " has more dimensions than the limit of " +
                 std::to_string(kMaxNesting));
    }
    sizes.push_back(size.value);
    variable.count *= std::max<int64_t>(size.value, 1);
    variable.is_array = true;
  }
  if (variable.is_array && sizes[0] == 0) variable.count = 0;
  if (variable.vector > 1) sizes.push_back(variable.vector);
  return sizes;
}

}  // namespace

bool AtSpace(const Lexer& lexer) { return Find(kSpaces, lexer.next().text).has_value(); }

void SkipAttributes(Lexer& lexer) {
  lexer.Expect("(");
  do {
    lexer.Expect(Token::Kind::kDotted, "an attribute");
    if (lexer.Accept("(")) lexer.SkipPast(")");
  } while (lexer.Accept(","));
  lexer.Expect(")");
}

Variable ParseVariableType(Lexer& lexer) {
  Variable variable = {.alignment = 0};

  if (lexer.Accept(".align")) variable.alignment = ParseAlignment(lexer);
  if (!AtSpace(lexer)) lexer.Expected("a state space, such as .reg or .param");
  variable.space = *Find(kSpaces, lexer.Take().text);
  while (lexer.At(Token::Kind::kDotted)) {
    const std::string_view word = lexer.Take().text;
    if (word == ".align") {
      variable.alignment = std::max(variable.alignment, ParseAlignment(lexer));
    } else if (word == ".v2" || word == ".v4" || word == ".v8") {
      variable.vector = word[2] - '0';
    } else if (word == ".attribute") {
      SkipAttributes(lexer);
    } else if (word == ".ptr") {
      if (AtSpace(lexer)) lexer.Take();
      if (lexer.Accept(".align")) ParseAlignment(lexer);
    } else if (const auto bytes = Find(kTypeBytes, word.substr(1));
               bytes && variable.type.empty()) {
      variable.type = word.substr(1);
      variable.element_bytes = *bytes;
    } else {
      lexer.Fail(Quoted(word) + " does not belong in a declaration");
    }
  }
  if (variable.type.empty()) lexer.Expected("a type, such as .b32");
  if (variable.alignment == 0) variable.alignment = variable.vector * variable.element_bytes;
  return variable;
}

Variable ParseDeclarator(Lexer& lexer, Variable type) {
  Variable variable = std::move(type);
  lexer.Charge(1, sizeof(Variable));
  variable.line = lexer.next().line;
  variable.name = lexer.Expect(Token::Kind::kName, "a name");
  if (lexer.Accept("<")) {
    // %r<0> declares nothing that an instruction could use, so it may as well declare %r.
    variable.range = ParseLiteral(lexer, "the number of registers", kMaxRange);
    lexer.Expect(">");
    return variable;
  }
  const std::vector<uint64_t> sizes = ParseSizes(lexer, variable);
  if (!lexer.Accept("=")) return variable;
  if (variable.is_extern || (variable.space != Space::kGlobal && variable.space != Space::kConst)) {
    lexer.Fail(Quoted(variable.name) +
               " has an initialiser, which only the definition of a .global or .const may have");
  }
  if (variable.type.ends_with("ref")) {
    lexer.SkipPast("}");
    return variable;
  }
  ParseInitialiser(lexer, variable, sizes);
  return variable;
}

}  // namespace tenon::sim::ptx
