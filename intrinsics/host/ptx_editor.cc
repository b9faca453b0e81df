#include "intrinsics/host/ptx_editor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <utility>

namespace tenon::host {
namespace {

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

std::string_view Code(std::string_view line) { return line.substr(0, line.find("//")); }

// Inline assembly may have block comments. They become spaces, and keep their line ends.
std::string WithoutBlockComments(std::string_view ptx) {
  std::string out(ptx);
  for (size_t at = 0; (at = out.find_first_of("/\"", at)) != kNone;) {
    const std::string_view rest = std::string_view(out).substr(at);
    if (rest.starts_with("/*")) {
      const size_t close = out.find("*/", at + 2);
      if (close == kNone) break;  // for the assembler to refuse
      for (; at < close + 2; ++at) out[at] = out[at] == '\n' ? '\n' : ' ';
    } else if (rest.starts_with("//") || rest.starts_with('"')) {
      at = std::min(out.find_first_of(rest[0] == '"' ? "\"\n" : "\n", at + 1), out.size()) + 1;
    } else {
      ++at;
    }
  }
  return out;
}

// Where the instruction starts, after any braces and labels.
size_t StatementStart(std::string_view text) {
  for (size_t start = 0;;) {
    start = std::min(text.find_first_not_of(" \t\r\n{}", start), text.size());
    const size_t end = text.find_first_not_of(" \t", text.find_first_of(" \t.:;", start));
    if (end == kNone || text[end] != ':') return start;
    start = end + 1;
  }
}

// Of `@p` or `@ !p`, or zero.
size_t GuardSize(std::string_view statement) {
  if (!statement.starts_with('@')) return 0;
  const size_t name = statement.find_first_not_of("@! \t");
  return std::min(statement.find_first_of(" \t\r\n;", name), statement.size());
}

using Position = std::array<uint32_t, 3>;  // file, line and column

Position ReadPosition(std::string_view text) {
  return {TakeNumber(text), TakeNumber(text), TakeNumber(text)};
}

struct Frame {
  Position position;
  std::string_view label;  // of its function's name, if it is inlined
};

}  // namespace

class PtxEditor::Lines {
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
    if (frame == chain_.end()) return "";
    // A Mojo package's own functions start so too, and end in a hash of 16 digits.
    const std::string& name = names_.at(frame->label);
    return name.size() - name.find_last_not_of("0123456789abcdef") > 16 ? "" : name;
  }

  // The user's lines, innermost first.
  std::string Place() const {
    constexpr size_t kMostFrames = 3;
    std::string place;
    size_t frames = 0;
    for (auto frame = std::make_reverse_iterator(FirstInTenon());
         frame != chain_.rend() && frames < kMostFrames; ++frame) {
      const auto file = files_.find(frame->position[0]);
      const bool has_line = static_cast<int32_t>(frame->position[1]) > 0;
      if (file == files_.end() || !has_line || IsTenons(file->second)) continue;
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
    std::filesystem::path folder = file.parent_path();
    if (folder.filename() == "abi") folder = folder.parent_path();
    if (folder.filename() == "src") folder = folder.parent_path();
    return file == "<tenon>" || folder.filename() == "tenon" || folder.filename() == "Tenon";
  }

  std::map<uint32_t, std::filesystem::path> files_;
  std::map<std::string_view, std::string> names_;
  std::map<Position, std::vector<Frame>> chains_;  // the latest that ends at each position
  std::vector<Frame> chain_;                       // outermost first
};

PtxEditor::PtxEditor(std::string_view ptx)
    : ptx_(WithoutBlockComments(ptx)), lines_(std::make_unique<Lines>(ptx_)) {}

PtxEditor::~PtxEditor() = default;

std::string PtxEditor::Function() const { return lines_->Function(); }

std::string PtxEditor::Place() const { return lines_->Place(); }

std::string PtxEditor::Finish() {
  std::string out;
  size_t header_end = kNone;
  bool awaits_body = false;
  std::string begun;  // of a guarded statement that ends in a later line
  ForEachLine(ptx_, [&](std::string_view line) {
    if (IsDirective(line, ".loc")) lines_->Follow(line);
    if (IsDirective(line, ".loc") || IsDirective(line, ".file")) return void(out += line);
    if (IsDirective(line, ".address_size")) header_end = out.size() + line.find("64") + 2;
    std::string_view code = Code(line);
    const std::string_view comment = line.substr(code.size());
    if (code.find(".entry") != kNone) {
      const std::string_view name = After(code, ".entry");
      kernel_ = name.substr(0, name.find_first_of(" \t({"));
      is_in_kernel_ = awaits_body = true;
    }
    if (code.find(".func") != kNone) {
      is_in_kernel_ = false;
      awaits_body = true;
    }
    // A function's declaration has no body.
    if (code.find(';') < code.find('{')) awaits_body = false;
    if (const size_t brace = code.find('{'); awaits_body && brace != kNone) {
      out.append(code.substr(0, brace + 1))
          .append(is_in_kernel_ ? kernel_prologue : function_prologue);
      code.remove_prefix(brace + 1);
      awaits_body = false;
    }
    for (size_t end = 0; (end = code.find(';')) != kNone; code.remove_prefix(end + 1)) {
      out += EditStatement(std::exchange(begun, "").append(code.substr(0, end + 1)));
    }
    // No code may come between a guard and its instruction, so they move to one line.
    if (const size_t start = begun.empty() ? StatementStart(code) : 0;
        !begun.empty() || code.substr(start).starts_with('@')) {
      const size_t end = std::min(code.find('\n'), code.size());
      out.append(code.substr(0, start));
      begun.append(Trim(code.substr(start))).append(" ");
      code.remove_prefix(end);
    }
    out.append(code).append(EditComment(comment));
  });
  // No checked module lacks it.
  if (header_end == kNone) return ptx_;
  return out.insert(header_end, declarations);
}

std::string PtxEditor::EditStatement(std::string_view text) const {
  const size_t start = StatementStart(text);
  const std::string_view whole = text.substr(start);
  const size_t guard_end = GuardSize(whole);
  const std::string_view rest = Trim(whole.substr(guard_end));
  const Statement statement = {whole, whole.substr(0, guard_end),
                               rest.substr(0, rest.find_first_of(" \t;")), is_in_kernel_};
  const std::string edited = on_statement ? on_statement(statement) : "";
  return edited.empty() ? std::string(text) : std::string(text.substr(0, start)) + edited;
}

std::string PtxEditor::EditComment(std::string_view comment) const {
  std::string_view rest = After(comment, "// tenon_check ");
  const auto handler = on_mark.find(rest.substr(0, rest.find(' ')));
  if (handler == on_mark.end()) return std::string(comment);
  Operands operands;
  for (rest = After(rest, " "); !rest.empty(); rest = After(rest, ",")) {
    operands.emplace_back(Trim(rest.substr(0, rest.find(','))));
  }
  const std::string code = handler->second(operands);
  return code.empty() ? std::string(comment) : code + "\n";
}

std::string Substitute(std::string_view pattern, const std::vector<std::string>& values) {
  std::string out;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '#') {
      out += pattern[i] == '\n' ? ' ' : pattern[i];
    } else if (const size_t index = pattern[++i] - '0'; index < values.size()) {
      out += values[index];
    }
  }
  return out;
}

std::map<std::string, std::string> TextVariables(std::string_view ptx) {
  constexpr size_t kLongest = 512;
  std::map<std::string, std::string> texts;
  ForEachLine(ptx, [&](std::string_view line) {
    if (line.find(".b8") == kNone) return;
    for (line = After(Code(line), ".global "); !line.empty(); line = After(line, ".global ")) {
      const std::string_view declared = After(line.substr(0, line.find(';')), ".b8 ");
      std::string_view bytes = After(declared, "{");
      std::string text;
      for (uint32_t byte = 0; text.size() < kLongest && (byte = TakeNumber(bytes)) >= ' ';) {
        text += static_cast<char>(byte);
      }
      if (!text.empty() && bytes.starts_with('}')) {
        texts.emplace(declared.substr(0, declared.find('[')), text);
      }
    }
  });
  return texts;
}

}  // namespace tenon::host
