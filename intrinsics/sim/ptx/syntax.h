// A PTX module as it is written. Names are not resolved, and instructions have no meaning yet.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::sim::ptx {

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kCluster, kLocal, kConst, kParam, kReg };

// Constant expressions are folded.
struct Operand {
  enum class Kind : uint8_t {
    kName,  // a register, variable, function or label, plus the offset in `value`; `%tid.x` whole
    kInteger,  // `value`
    kFloat,    // 0fXXXXXXXX, whose bits are `value`
    kDouble,   // 0d... or a decimal fraction, whose bits are `value`
    kSink,     // _
    kVector,   // {elements}
    kAddress,  // [elements]: a kName or kInteger, then a tensor map's coordinates, if any
    kList,     // (elements), in a call
    kPair,     // elements[0]|elements[1]
  };

  Kind kind = Kind::kInteger;
  bool negated = false;  // !p, or vmad's -a
  bool generic = false;  // generic(name), in an initialiser
  int8_t byte = -1;      // 0xFF00(name) in an initialiser is byte 1 of the address
  int64_t value = 0;
  std::string_view name;
  std::vector<Operand> elements;
};

struct Variable {
  std::string_view name;
  Space space = Space::kReg;
  std::string_view type;       // without its dot: "b32", "pred"
  uint32_t element_bytes = 0;  // of `type`; 1 for a predicate
  uint32_t vector = 1;         // .v2, .v4
  uint64_t count = 1;          // the product of an array's sizes; 0 for [] with no initialiser
  bool is_array = false;
  uint32_t alignment = 1;  // as declared, or else natural; never a .ptr's pointee's
  uint32_t range = 0;      // N for %r<N>, which declares %r0 to %r(N-1)
  bool is_extern = false;
  std::vector<Operand> initialiser;  // flat, with inner braces padded by zeros; may be short
  uint32_t line = 0;

  uint64_t bytes() const { return count * vector * element_bytes; }
};

// One .loc directive.
struct Location {
  uint32_t file = 0, line = 0, column = 0;
  std::string function;     // from function_name, read out of .debug_str; empty if not inlined
  int32_t inlined_at = -1;  // the caller, as an index in Module::locations; always an earlier one
};

struct Statement {
  enum class Kind : uint8_t {
    kInstruction,
    kLabel,          // `name`
    kDeclaration,    // Function::variables[variable]
    kBranchTargets,  // name: .branchtargets operands
    kOpenScope,
    kCloseScope,
  };

  Kind kind = Kind::kInstruction;
  std::string_view name;                    // the opcode up to its first dot, or the label
  std::vector<std::string_view> modifiers;  // without their dots: "shared::cta", "f32"
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  uint32_t variable = 0;
  std::string_view text;  // the instruction as written, for messages
  uint32_t line = 0;      // in the PTX, from 1
  int32_t location = -1;  // the .loc in force, as an index in Module::locations
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<Variable> results, parameters;
  // Each directive before the body, such as "maxntid" or "explicitcluster", with its numbers.
  std::map<std::string_view, std::vector<uint32_t>> directives;
  std::vector<Variable> variables;
  std::vector<Statement> body;  // without the outermost braces, pragmas or call prototypes
  uint32_t line = 0;
};

struct Module {
  uint32_t version = 0;     // 87 for PTX 8.7
  std::string_view target;  // "sm_90a"
  std::vector<Variable> variables;
  std::vector<Function> functions;  // one for each name: a definition replaces its declaration
  std::map<std::string_view, std::string_view> aliases;
  std::map<uint32_t, std::string> files;
  std::vector<Location> locations;
};

// The result refers into `text`. Throws a host Error, TENON_ERROR_INVALID_MODULE, that names the
// cause and the line. Only 64-bit addressing is accepted.
Module Parse(std::string_view text);

}  // namespace tenon::sim::ptx
