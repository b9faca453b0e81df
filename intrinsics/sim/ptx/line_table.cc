#include "intrinsics/sim/ptx/line_table.h"

#include "intrinsics/sim/ptx/expression.h"

namespace tenon::sim::ptx {

bool LineTable::AcceptDirective() {
  if (lexer_.Accept(".loc")) {
    ParseLocation();
  } else if (lexer_.Accept(".file")) {
    ParseFile();
  } else if (lexer_.Accept(".section")) {
    const std::string_view name = lexer_.Expect(Token::Kind::kDotted, "the name of a section");
    while (lexer_.At(Token::Kind::kDotted)) lexer_.Take();
    lexer_.Expect("{");
    if (name == ".debug_str") ParseStrings();
    lexer_.SkipPast("}");
  } else {
    return false;
  }
  return true;
}

LineTable::Position LineTable::ParsePosition() {
  Position position;
  for (uint32_t& part : position) part = ParseLiteral(lexer_, "a file, line or column number");
  return position;
}

int32_t LineTable::Add(const Position& position, int32_t inlined_at) {
  lexer_.Charge(1, sizeof(Location));
  module_.locations.push_back({position[0], position[1], position[2], {}, inlined_at});
  return latest_[position] = static_cast<int32_t>(module_.locations.size() - 1);
}

void LineTable::ParseLocation() {
  const Position position = ParsePosition();
  if (!lexer_.Accept(",")) {
    current_ = Add(position, -1);
    return;
  }
  lexer_.Expect("function_name");
  if (!lexer_.At(Token::Kind::kName) && !lexer_.At(".debug_str")) lexer_.Expected("a label");
  const std::string_view label = lexer_.Take().text;
  const uint64_t offset = lexer_.Accept("+") ? ParseLiteral(lexer_, "an offset") : 0;
  lexer_.Expect(",");
  lexer_.Expect("inlined_at");
  const Position caller = ParsePosition();
  const auto found = latest_.find(caller);
  current_ = Add(position, found != latest_.end() ? found->second : Add(caller, -1));
  name_uses_.push_back({current_, label, offset});
}

void LineTable::ParseFile() {
  const uint32_t index = ParseLiteral(lexer_, "a file number");
  std::string path = lexer_.ExpectString("a file name");
  if (lexer_.At(Token::Kind::kString)) {  // LLVM can write the folder apart
    const std::string name = lexer_.ExpectString("a file name");
    path = path.empty() || name.starts_with('/') ? name : path + "/" + name;
  }
  while (lexer_.Accept(",")) ParseLiteral(lexer_, "a file's time or size", UINT64_MAX);
  module_.files[index] = std::move(path);
}

void LineTable::ParseStrings() {
  while (!lexer_.At("}")) {
    if (lexer_.At(Token::Kind::kName)) {
      labels_[lexer_.Take().text] = strings_.size();
      lexer_.Expect(":");
      continue;
    }
    lexer_.Expect(".b8");
    do {
      strings_ += static_cast<char>(ParseConstant(lexer_).value);
    } while (lexer_.Accept(","));
  }
}

void LineTable::Finish() {
  // Mangled names run to many kilobytes, and each .loc has a copy.
  constexpr size_t kLongestName = 512;
  for (const NameUse& use : name_uses_) {
    const auto label = labels_.find(use.label);
    if (label == labels_.end() || label->second + use.offset >= strings_.size()) continue;
    std::string_view name =
        std::string_view(strings_).substr(label->second + use.offset, kLongestName);
    name = name.substr(0, name.find('\0'));
    lexer_.Charge(name.size(), 1);
    module_.locations[use.location].function = name;
  }
}

}  // namespace tenon::sim::ptx
