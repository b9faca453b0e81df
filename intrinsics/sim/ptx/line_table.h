// The debugging directives, of which only files, lines and inlined functions' names are kept.
#pragma once

#include <array>
#include <unordered_map>

#include "intrinsics/sim/ptx/lexer.h"
#include "intrinsics/sim/ptx/syntax.h"

namespace tenon::sim::ptx {

class LineTable {
 public:
  LineTable(Lexer& lexer, Module& module) : lexer_(lexer), module_(module) {}

  // Reads a .loc, .file or .section, if one is next.
  bool AcceptDirective();

  // The .loc in force, as an index in Module::locations. It does not outlive its function.
  int32_t current() const { return current_; }
  void EndFunction() { current_ = -1; }

  // Names the inlined functions, since .debug_str comes last.
  void Finish();

 private:
  using Position = std::array<uint32_t, 3>;
  struct HashPosition {
    size_t operator()(const Position& position) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(&position), 12});
    }
  };
  struct NameUse {
    int32_t location;
    std::string_view label;
    uint64_t offset;
  };

  Position ParsePosition();
  int32_t Add(const Position& position, int32_t inlined_at);
  void ParseLocation();
  void ParseFile();
  void ParseStrings();

  Lexer& lexer_;
  Module& module_;
  int32_t current_ = -1;
  std::unordered_map<Position, int32_t, HashPosition> latest_;
  std::vector<NameUse> name_uses_;
  std::string strings_;
  std::unordered_map<std::string_view, size_t> labels_ = {{".debug_str", 0}};
};

}  // namespace tenon::sim::ptx
