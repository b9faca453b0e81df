// tcgen05.mma.
//
// Each block of the group gives its share of A's rows and of B's columns, and gets D's rows. With
// fewer than 128 rows in a block, they either take half of each warp's lanes, or else N is cut into
// parts that lie in different lanes.
#pragma once

#include "intrinsics/sim/instructions/matrix/tcgen05/instruction_descriptor.h"

namespace tenon::sim {

struct CollectorUse {
  uint32_t buffer = 0;  // A's, or one of B's four
  bool reads = false, keeps = false;
};

struct TensorMultiply {
  // Every form has these operands, but only some the last: the words of disable-output-lane.
  enum Operand : uint8_t {
    kD,
    kA,
    kB,
    kMetadata,
    kDescriptor,
    kScaleA,
    kScaleB,
    kAccumulate,
    kZeroColumns,
    kDisabled
  };

  MultiplyForm form;
  CollectorUse collector;
  float input_scale = 1;
};

void RunTensorMultiply(Warp& warp, const Instruction& instruction, Lanes lanes);

}  // namespace tenon::sim
