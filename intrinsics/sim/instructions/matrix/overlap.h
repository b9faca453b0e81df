// Multiplies of one group, one accumulator and one form take successive steps along K, so their
// operands lie apart. Where two overlap, a stride, a step or a transposition is probably wrong.
#pragma once

#include "intrinsics/sim/instructions/matrix/shared_tile.h"

namespace tenon::sim {

class OperandOverlap : public State {
 public:
  // Warns if this operand overlaps an earlier one of that name, unless both start at one address.
  // `series` tells the accumulator and the form.
  void Add(Thread thread, uint64_t series, char name, const MatrixDescriptor& descriptor,
           const TileShape& shape);
  void EndGroup() { steps_.clear(); }

 private:
  struct Step {
    uint64_t series;
    char name;
    MatrixDescriptor descriptor;
    TileShape shape;
    Origin origin;
  };

  void Compare(Thread thread, const Step& step) const;

  std::vector<Step> steps_;
  uint64_t pattern_ = 0;  // a hash of them that is the same for every stage of a pipeline
};

}  // namespace tenon::sim
