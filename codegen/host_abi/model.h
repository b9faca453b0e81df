// The host ABI, as the C headers in abi/include/tenon declare it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::host_abi {

struct Type {
  enum class Kind {
    kVoid,
    kChar,
    kSigned,
    kUnsigned,
    kSize,
    kFloat,
    kEnum,
    kStruct,
    kHandle,  // a pointer to an opaque struct, or a typedef of void*
    kPointer,
    kArray,  // tenon_dim3 too, which other languages would write as three numbers
    kCallback,
  };

  const Type& element() const { return parts.front(); }
  bool PointsTo(Kind target) const { return kind == Kind::kPointer && element().kind == target; }
  // The function writes through it.
  bool is_output() const {
    return kind == Kind::kPointer && !element().is_const && !PointsTo(Kind::kVoid);
  }
  uint32_t bits() const { return 8 * size; }
  uint32_t length() const { return size / element().size; }

  Kind kind = Kind::kVoid;
  std::string name;  // as C spells it, without an outer const
  uint32_t size = 0;
  uint32_t alignment = 1;
  bool is_const = false;
  std::vector<Type> parts;  // the element or target; of a callback, its result and then parameters
};

struct Constant {
  std::string name;
  int64_t value;
};

struct Enum {
  std::string name;  // empty for flags and macros
  std::vector<Constant> constants;
};

// A field or a parameter.
struct Variable {
  std::string name;
  Type type;
  uint32_t offset = 0;
};

struct Struct {
  Type type;
  std::vector<Variable> fields;
};

struct Function {
  std::string name;
  Type result;
  std::vector<Variable> params;
};

// Each list is in the headers' order, so a type comes before its uses.
struct Abi {
  // From `clang -Xclang -ast-dump=json`. Throws at a declaration that not every language can
  // follow.
  static Abi Read(std::string_view syntax_tree);

  std::vector<Enum> enums;
  std::vector<Struct> structs;
  std::vector<Function> functions;
};

}  // namespace tenon::host_abi
