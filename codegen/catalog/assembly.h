// A primitive as an inline-assembly statement: the part that LLVM IR and CUDA C++ have in common.
#pragma once

#include <string>
#include <vector>

#include "codegen/catalog/model.h"

namespace tenon {

// One register of the statement.
struct Operand {
  const Param* param;  // null for the result
  const Type* type;
  int element;  // its index in an array parameter, or -1

  bool is_tied() const { return param && param->passing == Passing::kInOut; }
};

class Assembly {
 public:
  explicit Assembly(const Function& function);

  // Operands are numbered through the outputs and then the inputs.
  const std::vector<Operand>& outputs() const { return outputs_; }
  const std::vector<Operand>& inputs() const { return inputs_; }

  // Whether an output may be written while an input is still needed.
  bool clobbers_early() const;

  // `sigil` marks an operand: '$' in LLVM IR, '%' in C++. Throws if the template names something
  // that is no operand, or leaves an operand out.
  std::string Text(const PtxCase& variant, char sigil) const;

 private:
  const Function& function_;
  std::vector<Operand> outputs_;
  std::vector<Operand> inputs_;
};

}  // namespace tenon
