// Numbers and arrays in host memory, as `tenon run` reads, makes and prints them.
#pragma once

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

#include "tenon/host.h"

namespace tenon::run {

constexpr uint64_t kMostArrayBytes = uint64_t{4} << 30;

struct Type {
  llvm::StringRef name;
  uint32_t bytes;
  char kind;  // 'i', 'u' or 'f', as in NumPy
  tenon_element element;
  const llvm::fltSemantics& (*format)() = nullptr;
  bool is_in_numpy = true;
};

// Null if there is none.
const Type* FindType(llvm::StringRef name);
const Type* FindNumPyType(char kind, uint32_t bytes);
std::string TypeNames();

// The bits of a number. A float is rounded to nearest, but not to infinity.
std::optional<uint64_t> ParseNumber(const Type& type, llvm::StringRef text);

// Row-major and little-endian.
struct Array {
  const Type* type = nullptr;
  std::vector<uint64_t> shape;
  std::string data;

  // These two follow from the shape, and the first throws past kMostArrayBytes.
  uint64_t bytes() const;
  uint64_t count() const { return bytes() / type->bytes; }

  uint64_t Get(uint64_t index) const;
  void Set(uint64_t index, uint64_t bits);
};

void Fill(Array& array, uint64_t bits);
void FillWithIndices(Array& array);
// Floats from -1 to 1, and integers from 0 to 99.
void FillAtRandom(Array& array, uint64_t seed);

// Keeps the values, or throws if one does not fit. Floats are rounded.
Array Convert(const Array& array, const Type& type);

// A line for each index of all dimensions but the last.
std::string Text(const Array& array);

}  // namespace tenon::run
