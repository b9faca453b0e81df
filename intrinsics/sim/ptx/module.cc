// A module's header, and its variables and functions.

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/ptx/body.h"
#include "intrinsics/sim/ptx/expression.h"
#include "intrinsics/sim/ptx/variables.h"

namespace tenon::sim::ptx {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void Refuse(std::string_view what, std::string_view remedy) {
  host::Fail(TENON_ERROR_INVALID_MODULE, "the module is ", what, ", and the simulator runs PTX; ",
             remedy);
}

void RefuseBinaries(std::string_view image) {
  constexpr std::string_view kAskForPtx =
      "pass what `tenon link -o kernel.ptx` or `nvcc -ptx -lineinfo` writes";
  if (image.starts_with(ELFMAG)) {
    constexpr size_t kMachine = offsetof(Elf64_Ehdr, e_machine);
    if (image.size() > kMachine && static_cast<uint8_t>(image[kMachine]) == EM_CUDA) {
      Refuse("a cubin", kAskForPtx);
    }
    Refuse("a shared object or other code for a CPU",
           "compile the kernel as for a GPU, and " + std::string(kAskForPtx));
  }
  if (image.starts_with("\x50\xED\x55\xBA")) {
    Refuse("a fat binary", "`cuobjdump -xptx all` extracts any that it holds");
  }
  if (image.starts_with("BC\xC0\xDE") || image.starts_with("\xDE\xC0\x17\x0B")) {
    Refuse("LLVM bitcode", "`tenon link -o kernel.ptx` makes PTX of it");
  }
  if (image.starts_with("\xED\x43\x4E\x7F")) {
    Refuse("LTO-IR", "nvJitLink makes PTX of it with `-lto -ptx`");
  }
  if (image.starts_with("\xFF\xFE") || image.starts_with("\xFE\xFF")) {
    Refuse("text in UTF-16", "save it as UTF-8");
  }
}

bool LooksLikeLlvmIr(std::string_view text) {
  return std::ranges::any_of(std::array{"; ModuleID"sv, "target triple"sv, "\ndefine "sv},
                             [&](auto mark) { return text.find(mark) != text.npos; }) ||
         text.starts_with("define ");
}

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : text_(text), lexer_(text) {}

  Module Parse() && {
    ParseHeader();
    while (!lexer_.At(Token::Kind::kEnd)) ParseDirective();
    lines_.Finish();
    return std::move(module_);
  }

 private:
  void ParseHeader() {
    if (!lexer_.Accept(".version")) {
      if (LooksLikeLlvmIr(text_)) Refuse("LLVM IR", "`tenon link -o kernel.ptx` makes PTX of it");
      if (lexer_.At(Token::Kind::kEnd)) lexer_.Fail("the module is empty");
      Lexer::Fail(lexer_.next().line, "the module is not PTX, which starts with .version and not " +
                                          Quoted(lexer_.next().text));
    }
    const std::string_view version = lexer_.Expect(Token::Kind::kNumber, "a version, such as 8.7");
    uint8_t major = 0;
    const char* end = version.data() + version.size();
    const char* dot = std::from_chars(&version.front(), end, major).ptr;
    if (major == 0 || end - dot != 2 || dot[0] != '.' || dot[1] < '0' || dot[1] > '9') {
      lexer_.Fail(Quoted(version) + " is not a version, such as 8.7");
    }
    module_.version = major * 10 + (dot[1] - '0');
    lexer_.Expect(".target");
    ParseTarget();
  }

  void ParseTarget() {
    do {
      const std::string_view name = lexer_.Expect(Token::Kind::kName, "a target, such as sm_90a");
      if (name.starts_with("sm_") || name.starts_with("compute_")) module_.target = name;
    } while (lexer_.Accept(","));
    if (module_.target.empty()) lexer_.Fail(".target names no architecture, such as sm_90a");
  }

  void ParseDirective() {
    if (lines_.AcceptDirective() || lexer_.Accept(";")) return;
    if (lexer_.Accept(".pragma")) return lexer_.SkipPast(";");
    if (lexer_.Accept(".target")) return ParseTarget();
    if (lexer_.Accept(".address_size")) {
      if (ParseLiteral(lexer_, "the address size") == 64) return;
      lexer_.Fail("only .address_size 64 is supported; compile for nvptx64");
    }
    if (lexer_.Accept(".alias")) {
      const std::string_view alias = lexer_.Expect(Token::Kind::kName, "a function");
      lexer_.Expect(",");
      module_.aliases[alias] = lexer_.Expect(Token::Kind::kName, "a function");
      return lexer_.Expect(";");
    }
    if (lexer_.At(".version")) {
      Lexer::Fail(lexer_.next().line, "a second .version; is this several modules in one file?");
    }
    const bool is_extern = lexer_.Accept(".extern");
    while (lexer_.At(".visible") || lexer_.At(".weak") || lexer_.At(".common")) lexer_.Take();
    if (lexer_.At(".entry") || lexer_.At(".func")) return ParseFunction();
    if (!AtSpace(lexer_) && !lexer_.At(".align")) lexer_.Expected("a variable or a function");
    Variable type = ParseVariableType(lexer_);
    type.is_extern = is_extern;
    do {
      Add(ParseDeclarator(lexer_, type));
    } while (lexer_.Accept(","));
    lexer_.Expect(";");
  }

  std::vector<Variable> ParseParameters() {
    std::vector<Variable> parameters;
    if (!lexer_.Accept("(") || lexer_.Accept(")")) return parameters;
    do {
      Variable& parameter =
          parameters.emplace_back(ParseDeclarator(lexer_, ParseVariableType(lexer_)));
      if (parameter.space != Space::kParam && parameter.space != Space::kReg) {
        lexer_.Fail("the parameter " + Quoted(parameter.name) + " is not a .param or a .reg");
      }
    } while (lexer_.Accept(","));
    lexer_.Expect(")");
    return parameters;
  }

  void ParseFunction() {
    Function function;
    function.line = lexer_.next().line;
    function.is_kernel = lexer_.Take().text == ".entry";
    lexer_.Charge(1, sizeof(Function));
    if (lexer_.Accept(".attribute")) SkipAttributes(lexer_);
    if (!function.is_kernel) function.results = ParseParameters();
    function.name = lexer_.Expect(Token::Kind::kName, "the name of a function");
    function.parameters = ParseParameters();
    ParseFunctionDirectives(function);
    function.is_defined = lexer_.Accept("{");
    if (function.is_defined) ParseBody(lexer_, lines_, arrays_, function);
    Add(std::move(function));
  }

  // nvcc leaves the semicolon off a kernel's declaration, so any other directive ends these.
  void ParseFunctionDirectives(Function& function) {
    constexpr std::string_view kWithNumbers[] = {
        ".maxnreg",        ".maxntid",      ".reqntid",
        ".minnctapersm",   ".maxnctapersm", ".reqnctapercluster",
        ".maxclusterrank", ".abi_preserve", ".abi_preserve_control"};
    while (true) {
      if (lexer_.Accept(".pragma")) {
        lexer_.SkipPast(";");
      } else if (lexer_.At(".noreturn") || lexer_.At(".explicitcluster") ||
                 lexer_.At(".blocksareclusters")) {
        function.directives[lexer_.Take().text.substr(1)];
      } else if (std::ranges::count(kWithNumbers, lexer_.next().text)) {
        const std::string_view name = lexer_.Take().text;
        std::vector<uint32_t> numbers;
        do {
          numbers.push_back(ParseLiteral(lexer_, "the value of " + std::string(name)));
        } while (numbers.size() < 3 && lexer_.Accept(","));
        function.directives[name.substr(1)] = std::move(numbers);
      } else if (!lines_.AcceptDirective()) {
        return;
      }
    }
  }

  // A definition replaces a declaration.
  template <class T, class IsDefinition>
  void Add(T item, std::vector<T>& items, std::unordered_map<std::string_view, size_t>& indices,
           IsDefinition is_definition) {
    const auto [entry, is_new] = indices.emplace(item.name, items.size());
    if (is_new) return items.push_back(std::move(item));
    if (!is_definition(item)) return;
    T& earlier = items[entry->second];
    if (is_definition(earlier)) {
      Lexer::Fail(item.line, Quoted(item.name) + " is already defined on line " +
                                 std::to_string(earlier.line));
    }
    earlier = std::move(item);
  }

  void Add(Variable variable) {
    NoteElementSize(variable, arrays_);
    Add(std::move(variable), module_.variables, variable_indices_,
        [](const Variable& each) { return !each.is_extern; });
  }

  void Add(Function function) {
    Add(std::move(function), module_.functions, function_indices_,
        [](const Function& each) { return each.is_defined; });
  }

  std::string_view text_;
  Lexer lexer_;
  Module module_;
  LineTable lines_{lexer_, module_};
  ElementSizes arrays_;
  std::unordered_map<std::string_view, size_t> variable_indices_, function_indices_;
};

}  // namespace

Module Parse(std::string_view text) {
  RefuseBinaries(text);
  if (text.size() > kMaxTextBytes) {
    host::Fail(TENON_ERROR_INVALID_MODULE, "the module has ", text.size(),
               " bytes, past the simulator's limit of ", kMaxTextBytes >> 20, " MiB");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (text.ends_with('\0')) text.remove_suffix(1);
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    host::Fail(TENON_ERROR_INVALID_MODULE, "PTX line ",
               1 + std::ranges::count(text.substr(0, at), '\n'),
               ": it has a zero byte, so the file is damaged or is not text");
  }
  if (text.find('\n') == std::string_view::npos && text.find('\r') < text.size() - 1) {
    host::Fail(TENON_ERROR_INVALID_MODULE,
               "the PTX's lines end in a carriage return alone; save it with LF or CRLF");
  }
  return ModuleParser(text).Parse();
}

}  // namespace tenon::sim::ptx
