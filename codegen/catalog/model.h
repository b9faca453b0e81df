// The catalog after validation, with every variant expanded. docs/catalog.md has the file format.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon {

struct Target {
  std::string name;  // sm_90a
  int sm;            // 90
  int ptx_version;   // the first that knows this target; 8.6 is 86
  int shared_bytes;  // the most that one block can have
};

// What a value is at the machine level.
enum class Machine { kI32, kU32, kI64, kU64, kF32, kF64, kPointer };

// What a value means, which a binding may give a type of its own.
enum class Role {
  kNumber,  // of 32 or 64 bits, and all that an array may hold
  kB16,
  kBool,
  kShared,
  kPeer,
  kPointer,
  kGlobal,  // a generic pointer to global memory
  kTensorMap,
};

// Emitters decide by `role`, `machine` and `is_const`. The texts are only for printing.
struct Type {
  Role role;
  Machine machine;
  bool is_const;           // a pointer that is only read through
  std::string name;        // as the catalog writes it
  std::string c;           // spelling in C
  std::string llvm;        // spelling in LLVM IR
  std::string constraint;  // the inline-assembly register class

  bool is_pointer() const { return machine == Machine::kPointer; }
  bool is_float() const { return machine == Machine::kF32 || machine == Machine::kF64; }
  bool is_signed() const { return machine == Machine::kI32 || machine == Machine::kI64; }
};

std::span<const Type> AllTypes();

// Anything but kValue is a pointer to the caller's array of `type`.
enum class Passing { kValue, kIn, kOut, kInOut, kPinned };

// The shape of a parameter in a language with constants, arrays and slices.
enum class Form {
  kValue,
  kImmediate,   // a constant, one of `immediates`
  kCount,       // the length of a slice, which a binding may pass by itself
  kFixedArray,  // of `length` elements
  kSlice,       // of as many as `length_param` says
  kOpenArray,   // of as many as the contract says
};

// The matrix that a fragment or a descriptor stands for.
struct Matrix {
  std::string element;  // PTX's name for the type
  int rows;
  int columns;
  // For a fragment: where element `i` of `thread` lies, as integer expressions in C's syntax.
  std::string row;
  std::string column;
};

struct Param {
  std::string name;
  const Type* type = nullptr;
  Form form = Form::kValue;
  Passing passing = Passing::kValue;
  int length = 0;                   // of an array of fixed length, and otherwise 0
  std::string length_param;         // the parameter that holds a slice's length
  std::vector<int64_t> immediates;  // the legal values, folded into the instruction
  bool rounds_down = false;         // a value above the last immediate acts as the last
  std::optional<Matrix> matrix;

  bool is_array() const { return passing != Passing::kValue; }
  // Whether the function may write the array, or through the pointer.
  bool is_written() const {
    return is_array() ? passing != Passing::kIn : type->is_pointer() && !type->is_const;
  }
};

enum class Kind {
  kPrimitive,   // inline PTX
  kComposite,   // C++ on other functions
  kPredicated,  // calls `guarded` when its first parameter is not zero
};

enum class TargetFact { kSm, kSharedBytes };

// The instruction for one choice of a function's immediates, in parameter order.
struct PtxCase {
  std::vector<int64_t> immediates;
  std::string text;  // operands are still $name
  int least_sm = 0;  // when not 0: it stands in for the first case, from this target on
};

struct Function {
  std::string name;  // tenon_...
  std::string family;
  std::string library;  // "core", or the separate file that a large family ships in
  std::string entry;    // the name pattern that all variants of one catalog entry share
  std::vector<std::pair<std::string, std::string>> variant;  // each axis and its value here
  Kind kind = Kind::kPrimitive;
  const Type* result = nullptr;  // null for none
  std::vector<Param> params;
  bool convergent = false;
  bool memory = false;       // reads or writes memory, or orders accesses to it
  bool is_volatile = false;  // has an effect, or a result, that its arguments do not explain
  std::vector<const Target*> targets;
  int ptx_version = 0;
  std::string contract;

  std::vector<PtxCase> ptx;  // empty for a composite, a predicated form and a per-target constant
  std::string llvm;          // an IR body that replaces the inline PTX in bitcode
  std::string llvm_globals;  // module-level IR that `llvm` needs
  std::string cuda;          // a C++ body that replaces the inline PTX under nvcc
  std::optional<TargetFact> constant;  // what it returns, in place of an instruction
  std::string body;  // a composite's C++, unless its family's file has the definition
  std::string guarded;

  bool is_pure() const { return !convergent && !memory && !is_volatile; }
  bool returns(Role role) const { return result && result->role == role; }
  bool Supports(const Target& target) const;
};

struct Constant {
  std::string name;  // TENON_...
  int64_t value;
  std::string meaning;
};

struct Family {
  std::string name;  // the file's stem
  std::string title;
  std::string summary;
  std::string library;
  std::vector<Constant> constants;
  std::vector<Function> functions;  // in file order
};

// Functions point into `targets`, so a catalog moves but does not copy.
struct Catalog {
  Catalog() = default;
  Catalog(Catalog&&) = default;
  Catalog& operator=(Catalog&&) = default;

  int abi_version = 0;
  std::vector<Target> targets;
  std::vector<Family> families;  // sorted by name

  // Takes sm_90a, SM_90A, 90a or compute_90a. Throws with the list of targets otherwise.
  const Target& FindTarget(std::string_view spelling) const;
  const Function* Find(std::string_view name) const;
  // Throws with the nearest name, or with the targets that do have the function.
  const Function& Require(std::string_view name, const Target& target) const;
  // Sorted by name; with a target, only what it has.
  std::vector<const Function*> Functions(const Target* target = nullptr) const;
  // A bit for each of `targets` that is among `some`.
  uint64_t Mask(std::span<const Target* const> some) const;
  // "core" first.
  std::vector<std::string> Libraries() const;
};

// "uint32_t tenon_f(float* d, int32_t n)"
std::string CSignature(const Function& function);
std::string CType(const Param& param);
// "i32 @tenon_f(ptr %d, i32 %n)"
std::string LlvmSignature(const Function& function);
std::string LlvmType(const Param& param);
// "value", "in", "out", "inout" or "pinned"
const char* PassingName(Passing passing);
// 86 gives "8.6".
std::string PtxVersionName(int ptx_version);
// "sm_90, sm_90a"
std::string TargetNames(std::span<const Target* const> targets);
// The contract, then the array lengths, legal immediates and targets: a binding's doc comment.
std::string Documentation(const Catalog& catalog, const Function& function);
// "0 to 7", "24 to 256 in steps of 8" or "0, 2, 6"
std::string ImmediateNames(const Param& param);
// Any of "convergent", "memory" and "volatile".
std::vector<std::string> EffectNames(const Function& function);

}  // namespace tenon
