// Adds code to any compiler's PTX in one pass. Line numbers stay as they are.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::host {

class PtxEditor {
 public:
  using Operands = std::vector<std::string>;
  struct Statement {
    std::string_view text;    // from its guard to its semicolon
    std::string_view guard;   // such as @!p, or empty
    std::string_view opcode;  // with its qualifiers
    bool is_in_kernel;        // and not in a function
  };

  explicit PtxEditor(std::string_view ptx);
  ~PtxEditor();

  // Each handler gives one line of code to stand in for the original, or nothing to keep that.
  // A mark is the comment `// tenon_check NAME OPERAND, ...`.
  std::map<std::string_view, std::function<std::string(const Operands&)>> on_mark;
  std::function<std::string(const Statement&)> on_statement;
  std::string kernel_prologue, function_prologue;
  std::string declarations;  // for the module; a handler may add to them

  // For a handler, from the .loc directives: the outermost of Tenon's functions, and the user's
  // lines. Either may be empty.
  std::string Function() const;
  std::string Place() const;
  // Empty in a function.
  std::string Kernel() const { return is_in_kernel_ ? kernel_ : ""; }

  std::string Finish();

 private:
  class Lines;

  std::string EditStatement(std::string_view text) const;
  std::string EditComment(std::string_view comment) const;

  std::string ptx_;
  std::unique_ptr<Lines> lines_;
  std::string kernel_;
  bool is_in_kernel_ = false;
};

// Puts `values` in place of #0 to #9, and joins the lines.
std::string Substitute(std::string_view pattern, const std::vector<std::string>& values);

// The global variables that hold a line of text, by name.
std::map<std::string, std::string> TextVariables(std::string_view ptx);

}  // namespace tenon::host
