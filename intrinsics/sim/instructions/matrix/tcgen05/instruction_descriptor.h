// What a tcgen05.mma multiplies: its modifiers, and the descriptor that it is given when it runs.
#pragma once

#include "intrinsics/sim/instructions/numbers.h"
#include "intrinsics/sim/machine/warp.h"

namespace tenon::sim {

enum class MultiplyKind : uint8_t { kF16, kTf32, kF8f6f4, kI8, kMxf8f6f4, kMxf4, kMxf4nvf4 };

struct MultiplyForm {
  bool scaled() const { return kind >= MultiplyKind::kMxf8f6f4; }
  // Its elements are 4 bits with no padding.
  bool dense_fp4() const { return kind >= MultiplyKind::kMxf4; }

  MultiplyKind kind = MultiplyKind::kF16;
  uint32_t group = 1;
  bool sparse = false, weight_stationary = false, a_in_tensor_memory = false, shifts_a = false;
  bool blocks_of_16 = false;  // for each scale, where others have 32
};

struct InstructionDescriptor {
  // Fails, naming the rule, for a multiply that the hardware does not have.
  InstructionDescriptor(Thread thread, const MultiplyForm& form, uint32_t bits);

  uint32_t m = 0, n = 0;
  uint32_t a_bytes = 32;  // of each row
  Element a = Element::kF16, b = Element::kF16, d = Element::kF32;
  bool negate = false, saturate = false, transpose_a = false, transpose_b = false;
  uint32_t selector = 0;  // of the sparsity metadata
  uint32_t most_shift = 0;

  Element scale = Element::kUe8m0;
  uint32_t scale_blocks = 0;
  uint32_t a_scale_byte = 0, b_scale_byte = 0;
};

}  // namespace tenon::sim
