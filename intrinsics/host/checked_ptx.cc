#include "intrinsics/host/checked_ptx.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace tenon::host {
namespace {

constexpr std::string_view kMark = "; // tenon_check ";
constexpr size_t kNone = std::string_view::npos;

// Each line comes with its end.
template <typename Visit>
void ForEachLine(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    visit(text.substr(0, size));
    text.remove_prefix(size);
  }
}

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

bool IsDirective(std::string_view line, std::string_view name) {
  line = Trim(line);
  return line.starts_with(name) && line.find_first_of(" \t") == name.size();
}

// What follows the first `word`, or nothing.
std::string_view After(std::string_view text, std::string_view word) {
  const size_t at = text.find(word);
  return at == kNone ? "" : Trim(text.substr(at + word.size()));
}

uint32_t TakeNumber(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t,"), text.size()));
  uint32_t number = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number).ptr - text.begin());
  return number;
}

// A marked instruction is `mov.TYPE destination, source`.
std::string_view Destination(std::string_view line) {
  const std::string_view operands = After(line, "mov.").substr(3);
  return Trim(operands.substr(0, operands.find(',')));
}

bool HasMark(std::string_view line, std::string_view name) {
  return After(line, kMark) == name && After(line, "mov.").size() > 3;
}

using Position = std::array<uint32_t, 3>;  // file, line and column

Position ReadPosition(std::string_view text) {
  return {TakeNumber(text), TakeNumber(text), TakeNumber(text)};
}

struct Frame {
  Position position;
  std::string_view label;  // of its function's name, if it is inlined
};

class Lines {
 public:
  explicit Lines(std::string_view ptx) {
    std::string_view label;
    ForEachLine(ptx, [&](std::string_view line) {
      line = Trim(line);
      if (IsDirective(line, ".file")) {
        std::string_view rest = After(line, ".file");
        const uint32_t index = TakeNumber(rest);
        rest = After(rest, "\"");
        files_[index] = rest.substr(0, rest.find('"'));
      } else if (line.ends_with(':')) {
        label = line.substr(0, line.size() - 1);
      } else if (IsDirective(line, ".b8") && label.find("info_string") != kNone) {
        std::string_view rest = After(line, ".b8");
        while (const uint32_t byte = TakeNumber(rest)) names_[label] += static_cast<char>(byte);
      }
    });
  }

  void Follow(std::string_view directive) {
    const Position position = ReadPosition(After(directive, ".loc"));
    const std::string_view caller = After(directive, "inlined_at");
    const std::string_view label = After(directive, "function_name");
    chain_ = caller.empty() ? std::vector<Frame>() : chains_[ReadPosition(caller)];
    if (!caller.empty() && chain_.empty()) chain_.push_back({ReadPosition(caller), ""});
    chain_.push_back({position, label.substr(0, label.find(','))});
    chains_[position] = chain_;
  }

  // The outermost of Tenon's functions, or nothing.
  std::string Function() const {
    const auto frame = FirstInTenon();
    return frame == chain_.end() ? "" : names_.at(frame->label);
  }

  // The user's lines, innermost first.
  std::string Place() const {
    constexpr size_t kMostFrames = 3;
    std::string place;
    size_t frames = 0;
    for (auto frame = std::make_reverse_iterator(FirstInTenon());
         frame != chain_.rend() && frames < kMostFrames; ++frame) {
      const auto file = files_.find(frame->position[0]);
      if (file == files_.end() || frame->position[1] == 0 || IsTenons(file->second)) continue;
      place += (frames++ == 0 ? "" : ", from ") + file->second.filename().string() + ":" +
               std::to_string(frame->position[1]);
    }
    return place;
  }

 private:
  std::vector<Frame>::const_iterator FirstInTenon() const {
    return std::ranges::find_if(chain_, [&](const Frame& frame) {
      const auto name = names_.find(frame.label);
      return name != names_.end() && name->second.starts_with("tenon_");
    });
  }

  // The linker's name for the library, a CUDA header, or a file of a binding's package.
  static bool IsTenons(const std::filesystem::path& file) {
    const std::filesystem::path folder = file.parent_path();
    return file == "<tenon>" || folder.filename() == "tenon" ||
           (folder.filename() == "abi" && folder.parent_path().filename() == "tenon");
  }

  std::map<uint32_t, std::filesystem::path> files_;
  std::map<std::string_view, std::string> names_;
  std::map<Position, std::vector<Frame>> chains_;  // the latest that ends at each position
  std::vector<Frame> chain_;                       // outermost first
};

std::string TextName(size_t index) { return "tenon_check_text_" + std::to_string(index); }

std::string Declarations(const std::map<std::string, size_t>& texts) {
  std::string out;
  for (const auto& [text, index] : texts) {
    out += " .global .b8 " + TextName(index) + "[" + std::to_string(text.size() + 1) + "] = {";
    for (const unsigned char byte : text) out += std::to_string(byte) + ",";
    out += "0};";
  }
  return out;
}

constexpr std::string_view kEnter = "// tenon_check enter ";
constexpr std::string_view kCall = "// tenon_check call ";
constexpr size_t kPointerArguments = 4;

std::string_view Code(std::string_view line) { return Trim(line.substr(0, line.find("//"))); }

// Between the listed operands and the registers that carry the reporter's arguments.
std::string Moves(std::string_view operands, bool to_carriers) {
  std::string out;
  for (size_t i = 0; !operands.empty(); ++i) {
    const std::string operand(Trim(operands.substr(0, operands.find(','))));
    const bool is_pointer = i < kPointerArguments;
    const std::string carrier = (is_pointer ? "tenon_pointer" : "tenon_value") +
                                std::to_string(is_pointer ? i : i - kPointerArguments);
    out += is_pointer ? "mov.b64 " : "mov.b32 ";
    out += (to_carriers ? carrier : operand) + ", " + (to_carriers ? operand : carrier) + "; ";
    operands = After(operands, ",");
  }
  return out;
}

// What lies between each pair of outermost braces that have lines of their own.
std::vector<std::string_view> Bodies(std::string_view ptx) {
  std::vector<std::string_view> bodies;
  const char* start = nullptr;
  ptrdiff_t depth = 0;
  ForEachLine(ptx, [&](std::string_view line) {
    const std::string_view code = IsDirective(line, ".file") ? "" : Code(line);
    if (depth == 0) start = code == "{" ? line.end() : nullptr;
    depth += std::ranges::count(code, '{') - std::ranges::count(code, '}');
    if (depth == 0 && start != nullptr && code == "}") bodies.emplace_back(start, line.begin());
  });
  return bodies;
}

struct Copy {
  std::string code;   // on one line, and with its arguments taken from their carriers
  std::string stack;  // declarations that all copies share
};

Copy ReporterCopy(std::string_view body) {
  std::string out = "{ ";
  std::string stack;
  bool has_entered = false;
  ForEachLine(body, [&](std::string_view line) {
    if (const std::string_view operands = After(line, kEnter); !operands.empty()) {
      out += Moves(operands, /*to_carriers=*/false);
      has_entered = true;
    } else if (IsDirective(line, ".local")) {
      stack += std::string(Code(line)) + " ";
    } else if (!IsDirective(line, ".loc") && (has_entered || !Code(line).starts_with("ld.param"))) {
      out += std::string(Code(line)) + " ";
    }
  });
  return {out + "} ", stack};
}

// With these traps in a kernel, ptxas uses none of the registers that setmaxnreg adds, and then
// serialises its wgmma for want of them. A store to a null address ends the kernel too.
std::string WithoutTrap(std::string code) {
  constexpr std::string_view kTrap = "trap;";
  const size_t at = code.find(kTrap);
  if (at == kNone) return code;
  return code.replace(at, kTrap.size(),
                      "{ .reg .b64 null; mov.b64 null, 0; "
                      "again: st.volatile.global.u32 [null], 0; bra again; }");
}

}  // namespace

std::string InlineReporter(std::string_view ptx, bool for_ptxas) {
  const std::vector<std::string_view> bodies = Bodies(ptx);
  const auto reporter = std::ranges::find_if(
      bodies, [](std::string_view body) { return body.find(kEnter) != kNone; });
  if (reporter == bodies.end()) return std::string(ptx);
  const Copy copy = ReporterCopy(*reporter);
  std::string out;
  const char* done = ptx.begin();
  for (const std::string_view body : bodies) {
    if (body.find(kCall) == kNone) continue;
    out.append(done, body.begin());
    out += ".reg .b64 tenon_pointer<4>; .reg .b32 tenon_value<5>; " + copy.stack;
    const bool moves_registers = for_ptxas && body.find("setmaxnreg.") != kNone;
    const std::string code = moves_registers ? WithoutTrap(copy.code) : copy.code;
    // If the checks shared one copy, ptxas would have a failing lane wait there for the rest of its
    // warp, and would serialise any wgmma in flight.
    ForEachLine(body, [&](std::string_view line) {
      const std::string_view operands = After(line, kCall);
      out += operands.empty() ? std::string(line)
                              : Moves(operands, /*to_carriers=*/true) + code + "\n";
    });
    done = body.end();
  }
  return out.append(done, ptx.end());
}

std::string LocateChecks(std::string_view ptx) {
  if (ptx.find(TextName(0)) != kNone) return std::string(ptx);
  Lines lines(ptx);
  std::map<std::string, size_t> texts;
  std::string out;
  std::optional<size_t> header_end;
  ForEachLine(ptx, [&](std::string_view line) {
    if (IsDirective(line, ".loc")) lines.Follow(line);
    if (IsDirective(line, ".address_size")) header_end = out.size() + line.find("64") + 2;
    const std::string text = !header_end                 ? ""
                             : HasMark(line, "place")    ? lines.Place()
                             : HasMark(line, "function") ? lines.Function()
                                                         : "";
    if (text.empty()) {
      out += line;
    } else {
      const size_t index = texts.try_emplace(text, texts.size()).first->second;
      out += "\tcvta.global.u64 " + std::string(Destination(line)) + ", " + TextName(index) + ";\n";
    }
  });
  if (header_end) out.insert(*header_end, Declarations(texts));
  return out;
}

std::string SetMarkedConstant(std::string_view ptx, std::string_view mark, uint32_t value) {
  std::string out;
  ForEachLine(ptx, [&](std::string_view line) {
    if (HasMark(line, mark)) {
      out += "\tmov.u32 " + std::string(Destination(line)) + ", " + std::to_string(value) + ";\n";
    } else {
      out += line;
    }
  });
  return out;
}

}  // namespace tenon::host
