#include "intrinsics/sim/instructions/matrix/tcgen05/instruction_descriptor.h"

#include "intrinsics/sim/instructions/matrix/fragments.h"
#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

std::optional<Element> Multiplicand(MultiplyKind kind, uint32_t code) {
  using enum Element;
  switch (kind) {
    case MultiplyKind::kF16:
      if (code <= 1) return code == 0 ? kF16 : kBf16;
      break;
    case MultiplyKind::kTf32:
      if (code == 2) return kTf32;
      break;
    case MultiplyKind::kI8:
      if (code <= 1) return code == 0 ? kU8 : kS8;
      break;
    case MultiplyKind::kF8f6f4:
    case MultiplyKind::kMxf8f6f4: {
      constexpr std::optional<Element> kTypes[8] = {kE4m3, kE5m2, {}, kE2m3, kE3m2, kE2m1};
      return kTypes[code];
    }
    default:
      if (code == 1) return kE2m1;
  }
  return std::nullopt;
}

// The rule that the shape breaks, or null.
const char* BrokenShapeRule(const MultiplyForm& form, const InstructionDescriptor& descriptor) {
  const uint32_t m = descriptor.m, n = descriptor.n;
  if (form.weight_stationary) {
    if (m != 32 && m != 64 && m != 128) return "a weight-stationary M is 32, 64 or 128";
    if (n == 64 || n == 128 || (n == 256 && !form.sparse)) return nullptr;
    return "a weight-stationary N is 64, 128 or, when dense, 256";
  }
  if (form.group == 1 && m != 128 && (m != 64 || form.scaled())) {
    return "one block's M is 128 or, with no scales, 64";
  }
  if (form.group == 2 && m != 256 && (m != 128 || (form.scaled() && form.sparse))) {
    return "a pair's M is 256 or, unless it is both sparse and scaled, 128";
  }
  if (form.shifts_a && m == 64) return ".ashift needs an M of 128 or 256";
  if (n == 0 || n > 256) return "N is from 8 to 256";
  if (form.group == 2 && n % 16 != 0) return "a pair's N is a multiple of 16";
  if (n % (16 * form.group) == 0) return nullptr;
  if (form.kind == MultiplyKind::kI8 && (form.group == 2 || n > 32)) {
    return "an integer N is a multiple of 16 beyond 32, and a pair's a multiple of 32";
  }
  if (descriptor.transpose_b && Bits(descriptor.b) == 8) {
    return "the N of a transposed 8-bit B is a multiple of 16, and a pair's a multiple of 32";
  }
  return nullptr;
}

}  // namespace

InstructionDescriptor::InstructionDescriptor(Thread thread, const MultiplyForm& form,
                                             uint32_t bits) {
  const auto field = [&](uint32_t first, uint32_t count) {
    return bits >> first & ((1U << count) - 1);
  };
  const auto require = [&](bool condition, const char* rule) {
    if (condition) return;
    Fail(thread, Fault::kUndefined,
         "its instruction descriptor %#x, with M = %u and N = %u, is illegal: %s", bits, m, n,
         rule);
  };
  m = form.scaled() ? field(27, 2) << 7 : field(24, 5) << 4;
  n = field(17, 6) << 3;
  const uint32_t reserved = form.dense_fp4() ? 0x0700104b : form.scaled() ? 0x8700004b : 0x20800040;
  require((bits & reserved) == 0, "a reserved bit is set");
  require((field(2, 1) != 0) == form.sparse, "its sparsity bit must be set for .sp, and only then");

  const std::optional<Element> a_type = Multiplicand(form.kind, field(7, 3));
  const std::optional<Element> b_type = Multiplicand(form.kind, field(10, 3));
  require(a_type && b_type, "the instruction's kind has no such type of A or B");
  a = *a_type;
  b = *b_type;
  if (!form.scaled()) {
    d = field(4, 2) == 0 ? Element::kF16 : field(4, 2) == 1 ? Element::kF32 : Element::kS32;
    saturate = field(3, 1) != 0;
    selector = form.sparse ? field(0, 2) : 0;
    most_shift = field(30, 2) == 0 ? 0 : 4 << field(30, 2);
    require(field(4, 2) != 3 && CanMultiply(a, b, d),
            "A, B and D cannot have those types together");
    require(!saturate || d == Element::kS32, "only integers saturate");
    require(selector == 0 || Bits(a) >= 16, "the sparsity selector of a narrow type is 0");
  }
  require(field(13, 2) == 0 || d != Element::kS32, "integers cannot be negated");
  negate = field(13, 1) != field(14, 1);
  transpose_a = field(15, 1) != 0;
  transpose_b = field(16, 1) != 0;
  require((!transpose_a || Bits(a) >= 8) && (!transpose_b || Bits(b) >= 8),
          "4- and 6-bit elements cannot be transposed");
  require(!transpose_a || !form.a_in_tensor_memory, "an A in tensor memory cannot be transposed");
  const char* broken = BrokenShapeRule(form, *this);
  require(broken == nullptr, broken);
  if (!form.scaled()) return;

  scale = field(23, 1) != 0 ? Element::kUe8m0 : Element::kUe4m3;
  require(scale == Element::kUe8m0 || form.blocks_of_16, "ue4m3 scales need blocks of 16");
  if (field(31, 1) != 0) {
    require(thread.warp.launch->program.module->sm == 103, "K = 96 needs sm_103a");
    require(!form.sparse, "a sparse multiply cannot have K = 96");
    a_bytes = 48;
  }
  scale_blocks = form.dense_fp4() ? a_bytes / (form.blocks_of_16 ? 8 : 16) : 1;
  a_scale_byte = field(29, 2);
  b_scale_byte = field(4, 2);
  // The largest power of two in the count.
  const uint32_t step = scale_blocks & -scale_blocks;
  require(a_scale_byte % step == 0 && b_scale_byte % step == 0,
          step == 4 ? "with four scales in a row, their id is 0"
                    : "with these scales, their id is 0 or 2");
}

}  // namespace tenon::sim
