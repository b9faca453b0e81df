#include "intrinsics/gemm/api/description.h"

#include <utility>

#include "intrinsics/gemm/rules.h"

namespace tenon::gemm {
namespace {

constexpr uint32_t kFlags = TENON_GEMM_DISTINCT_SCATTER | TENON_GEMM_CLEAR_TAIL |
                            TENON_GEMM_GROUPS_ALONG_K | TENON_GEMM_FAST_ACCUMULATE;

struct Axis {
  int64_t size, stride;
};

// The stride of an axis of one element means nothing, and so do both of an empty matrix.
bool IsContiguous(Axis along, Axis across) {
  return along.stride == 1 || along.size <= 1 || across.size == 0;
}

int64_t Pitch(Axis along, Axis across) {
  if (across.size > 1 && along.size > 0) return across.stride;
  return along.size < INT32_MAX - 64 && along.size > 0 ? RoundUp(along.size, 64) : along.size;
}

// Where both layouts describe the matrix, `prefers_k` chooses.
Operand ToOperand(const void* base, Axis other, Axis k, bool prefers_k, const uint8_t* scales,
                  std::string_view name) {
  const bool along_k = IsContiguous(k, other), along_other = IsContiguous(other, k);
  Require(along_k || along_other, name, " needs a row_stride or a column_stride of 1");
  const bool k_major = along_k && (prefers_k || !along_other);
  return {base, k_major ? Pitch(k, other) : Pitch(other, k), k_major, scales};
}

int64_t OutputPitch(const tenon_gemm_matrix& matrix, int64_t rows, int64_t columns,
                    std::string_view name) {
  const Axis down = {rows, matrix.row_stride}, across = {columns, matrix.column_stride};
  Require(IsContiguous(across, down), name,
          " needs a column_stride of 1; only the C of a plain product may have a row_stride of 1 "
          "instead");
  return Pitch(across, down);
}

bool HasRowFeatures(const tenon_gemm_desc& desc) {
  return desc.gather || desc.scatter || desc.group_sizes || desc.bias || desc.row_weights ||
         desc.gate != TENON_GEMM_NO_GATE;
}

// C's transpose is B's transpose times A's.
void Transpose(tenon_gemm_desc& desc) {
  std::swap(desc.m, desc.n);
  std::swap(desc.a, desc.b);
  std::swap(desc.a_scales, desc.b_scales);
  for (tenon_gemm_matrix* matrix : {&desc.a, &desc.b, &desc.c})
    std::swap(matrix->row_stride, matrix->column_stride);
}

void RequireConsistent(const tenon_gemm_desc& desc) {
  Require(desc.type >= TENON_GEMM_BF16 && desc.type <= TENON_GEMM_E4M3,
          "type must be TENON_GEMM_BF16, TENON_GEMM_F16 or TENON_GEMM_E4M3");
  Require(desc.gate >= TENON_GEMM_NO_GATE && desc.gate <= TENON_GEMM_GELU_TANH,
          "gate is no tenon_gemm_gate");
  Require((desc.flags & ~kFlags) == 0, "flags has a bit that is no TENON_GEMM_ flag");
  Require(desc.alpha != 0, "alpha is 0; it is 1 for a plain product, and a k of 0 only scales C");
  // A forgotten count would drop every row in silence. An empty matrix has no base.
  Require(!desc.gather || desc.a_rows != 0 || !desc.a.base, "gather needs a_rows");
  Require(!desc.gather_b || desc.b_rows != 0 || !desc.b.base, "gather_b needs b_rows");
  Require(!desc.scatter || desc.c_rows != 0 || !desc.c.base, "scatter needs c_rows");
  if (desc.m <= 0 || desc.n <= 0 || desc.k <= 0 || !desc.c.base) return;
  Require(desc.c.base != desc.a.base && desc.c.base != desc.b.base &&
              desc.c.base != desc.pre_activation.base,
          "c is the same memory as another matrix");
  const void* z = desc.pre_activation.base;
  Require(!z || (z != desc.a.base && z != desc.b.base),
          "pre_activation is the same memory as a or b");
}

}  // namespace

Problem ToProblem(const tenon_gemm_desc& given) {
  RequireConsistent(given);
  tenon_gemm_desc desc = given;
  const bool transposed =
      desc.c.column_stride != 1 && desc.c.row_stride == 1 && desc.n > 1 && !HasRowFeatures(desc);
  if (transposed) Transpose(desc);
  const bool along_k = (desc.flags & TENON_GEMM_GROUPS_ALONG_K) != 0;
  Problem problem = {.element = static_cast<Element>(desc.type - TENON_GEMM_BF16),
                     .m = desc.m,
                     .n = desc.n,
                     .k = desc.k,
                     .c = const_cast<void*>(desc.c.base),
                     .alpha = desc.alpha,
                     .beta = desc.beta};
  problem.gather = desc.gather;
  problem.a_rows = desc.a_rows;
  problem.scatter = desc.scatter;
  problem.c_rows = desc.c_rows;
  problem.distinct_scatter = (desc.flags & TENON_GEMM_DISTINCT_SCATTER) != 0;
  problem.group_sizes = desc.group_sizes;
  problem.groups = desc.group_sizes || desc.groups != 0 ? desc.groups : 1;
  problem.clear_tail = (desc.flags & TENON_GEMM_CLEAR_TAIL) != 0;
  problem.groups_along_k = along_k;
  problem.gather_b = desc.gather_b;
  problem.b_rows = desc.b_rows;
  problem.bias = desc.bias;
  problem.row_weights = desc.row_weights;
  problem.gate = static_cast<Gate>(desc.gate);
  problem.pre_activation = const_cast<void*>(desc.pre_activation.base);
  problem.fast_accumulate = (desc.flags & TENON_GEMM_FAST_ACCUMULATE) != 0;
  problem.transposed = transposed;

  Axis a_m = {desc.m, desc.a.row_stride}, a_k = {desc.k, desc.a.column_stride};
  Axis b_n = {desc.n, desc.b.column_stride}, b_k = {desc.k, desc.b.row_stride};
  if (desc.gather) (along_k ? a_k : a_m).size = desc.a_rows;
  if (desc.gather_b) b_k.size = desc.b_rows;
  const int64_t c_rows = desc.scatter ? desc.c_rows : desc.m;
  problem.a = ToOperand(desc.a.base, a_m, a_k, !along_k, desc.a_scales, transposed ? "b" : "a");
  problem.b = ToOperand(desc.b.base, b_n, b_k, !along_k, desc.b_scales, transposed ? "a" : "b");
  problem.c_pitch = OutputPitch(desc.c, c_rows, desc.gate ? desc.n / 2 : desc.n, "c");
  // Where another matrix follows, even a single row's stride says where.
  if (problem.groups > 1 && along_k) {
    problem.c_pitch = desc.c.row_stride;
  } else if (problem.groups > 1) {
    problem.b.k_major = b_k.stride == 1 && (b_n.stride != 1 || desc.k <= 1);
    problem.b.pitch = problem.b.k_major ? b_n.stride : b_k.stride;
    Require(problem.b.k_major || b_n.stride == 1, "b needs a row_stride or a column_stride of 1");
  }
  if (problem.pre_activation)
    problem.pre_activation_pitch =
        OutputPitch(desc.pre_activation, c_rows, desc.n, "pre_activation");
  return problem;
}

}  // namespace tenon::gemm
