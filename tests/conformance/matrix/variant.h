// One matrix instruction as the catalog describes it, and the cases that check it. They take each
// fragment's layout from the manifest's formulas, so those are checked too.
#pragma once

#include "tests/conformance/case.h"

namespace tenon::conform {

#define MATRIX_FORMULA(name, expression) \
  static uint32_t name(uint32_t thread, [[maybe_unused]] uint32_t i) { return expression; }

struct MatrixOperand {
  const char* element;
  uint32_t rows, columns;
  // Null for a descriptor.
  uint32_t (*row)(uint32_t thread, uint32_t i);
  uint32_t (*column)(uint32_t thread, uint32_t i);
};

struct Variant {
  const char* family;
  const char* name;  // of the function without `tenon_`, of its case and of its kernel
  void (*check)(Context&, const Variant&);
  MatrixOperand operands[3];  // D, A and B, or the one that is moved
  uint32_t option_count;
  uint32_t options[8];
  uint32_t selectors;  // how many values the sparsity selector has; 0 if A is dense
  const char* targets;
};

void CheckWgmma(Context& c, const Variant& variant);
void CheckMma(Context& c, const Variant& variant);
void CheckLdmatrix(Context& c, const Variant& variant);
void CheckStmatrix(Context& c, const Variant& variant);

// Generated: those that this program has kernels for.
std::span<const Variant> Variants();

}  // namespace tenon::conform
