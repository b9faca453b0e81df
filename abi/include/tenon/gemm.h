/* Matrix multiplication, with the gathers, scatters and groups of an expert layer. C99 and C++.
   Any function may be called from any thread, for any stream, also while that is being captured
   into a CUDA graph. A failure's cause is in tenon_last_error. docs/gemm.md has examples. */
#ifndef TENON_GEMM_H_
#define TENON_GEMM_H_

#include "tenon/host.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The library on one device ---- */

typedef struct tenon_gemm tenon_gemm;

/* `device` is a GPU or the simulator, and must stay open until tenon_gemm_destroy. */
tenon_status tenon_gemm_create(tenon_device* device, tenon_gemm** gemm);
/* Unloads the kernels, so destroy any graph that has captured them first. It ignores null. */
void tenon_gemm_destroy(tenon_gemm* gemm);

/* Device memory for copies of operands, partial sums and indices. A call uses it until its work on
   the stream has ended. Given none, the library keeps some for each stream and each graph. */
typedef struct tenon_gemm_workspace {
  void* base; /* aligned to 256 bytes, with any contents */
  size_t bytes;
  /* Optional: called on the same thread for whatever does not fit. It returns null on a failure. */
  void* (*allocate)(size_t bytes, void* context);
  void* context;
} tenon_gemm_workspace;

/* ---- Multiplying ---- */

typedef enum tenon_gemm_type {
  TENON_GEMM_TYPE_UNSET = 0, /* refused */
  TENON_GEMM_BF16 = 1,
  TENON_GEMM_F16 = 2,
  TENON_GEMM_E4M3 = 3 /* C is bf16; A and B are contiguous along K */
} tenon_gemm_type;

typedef enum tenon_gemm_gate {
  TENON_GEMM_NO_GATE = 0,
  TENON_GEMM_SILU = 1,
  TENON_GEMM_GELU_TANH = 2
} tenon_gemm_gate;

enum {
  /* A promise that no scatter index repeats, which saves the pass that looks for them. */
  TENON_GEMM_DISTINCT_SCATTER = 1,
  /* Without a scatter: the rows after the last group become zeros, instead of being left alone. */
  TENON_GEMM_CLEAR_TAIL = 2,
  /* The groups divide K instead of M. */
  TENON_GEMM_GROUPS_ALONG_K = 4,
  /* Hopper's e4m3: keep sums in the tensor cores' shorter format, as cuBLASLt's FAST_ACCUM. */
  TENON_GEMM_FAST_ACCUMULATE = 8
};

/* Element (i, j) is `i * row_stride + j * column_stride` elements after `base`, which is device
   memory. One stride is 1, and the other any positive value below 2^31 that keeps them apart. */
typedef struct tenon_gemm_matrix {
  const void* base;
  int64_t row_stride, column_stride;
} tenon_gemm_matrix;

/* C = alpha A B + beta C, summed in f32 and rounded once. Zero turns off each field after `alpha`.
   Indices, sizes, biases and weights are device memory, which only the kernels read. */
typedef struct tenon_gemm_desc {
  tenon_gemm_type type;
  uint32_t flags; /* TENON_GEMM_... */
  int64_t m, n, k;
  tenon_gemm_matrix a; /* m by k */
  tenon_gemm_matrix b; /* k by n */
  tenon_gemm_matrix c; /* m by n; it shares no element with another operand */
  float alpha;         /* not 0, which is refused as a forgotten field */
  float beta;          /* C is not read if this is 0 */

  /* The rest needs Hopper, and contiguous rows in C. docs/gemm.md says what Blackwell has of it. */

  /* Row i of A is row gather[i] of a matrix of `a_rows` rows, or zeros if there is no such row. */
  const int32_t* gather;
  int64_t a_rows;
  /* Row i of the result goes to row scatter[i] of a C of `c_rows` rows, if there is such a row.
     Of results with one index, the last is kept. */
  const int32_t* scatter;
  int64_t c_rows;
  /* Group g is the next group_sizes[g] of the M rows, and multiplies the gth of `groups` matrices B
     that follow one another in memory. A negative size counts as 0, and no group passes row M.

     With TENON_GEMM_GROUPS_ALONG_K, group g is the next group_sizes[g] of K, and gives the gth of
     `groups` matrices C. A's columns and B's rows are then contiguous, and `gather` picks A's K
     columns out of `a_rows`, or `gather_b` picks B's K rows out of `b_rows`. It needs bf16 or fp16
     and a beta of 0, and has no scatter, bias, row weights or gate. */
  const int32_t* group_sizes;
  int64_t groups;
  const int32_t* gather_b;
  int64_t b_rows;

  /* These need bf16 or fp16, and a beta of 0. With Z = alpha A B + bias, row i of the result is
     row_weights[i] Z. */
  const void* bias;         /* n values of C's type for each group */
  const float* row_weights; /* m values */
  /* With a gate, C has n / 2 columns: activation(Z's first half) times Z's second half, times the
     row's weight. Z is rounded to C's type first, and `pre_activation` gets it if it has a base. */
  tenon_gemm_gate gate;
  tenon_gemm_matrix pre_activation;

  /* sm_100 and e4m3: MXFP8's ue8m0 factor for each 32 elements along K, in CUTLASS's layout. */
  const uint8_t* a_scales;
  const uint8_t* b_scales;
} tenon_gemm_desc;

/* Queues the multiplication. `workspace` may be null. A call that is refused leaves C as it was. */
tenon_status tenon_gemm_run(tenon_gemm* gemm, const tenon_gemm_desc* desc,
                            const tenon_gemm_workspace* workspace, tenon_stream stream);

/* What tenon_gemm_run takes. It depends on how the bases are aligned, up to 128 bytes. */
tenon_status tenon_gemm_get_workspace_bytes(tenon_gemm* gemm, const tenon_gemm_desc* desc,
                                            size_t* bytes);

/* ---- The rest of an expert layer ---- */

/* Sorts the `top_k` choices of each token by expert, keeping their order within one. A choice that
   names no expert comes after the last group. Slot `token * top_k + j` is the token's jth choice.
 */
typedef struct tenon_gemm_route_desc {
  const int64_t* choices; /* each slot's expert */
  int64_t tokens, top_k;
  int64_t experts;      /* at most 8191 */
  int32_t* group_sizes; /* gets each expert's number of rows */
  int32_t* row_tokens;  /* gets each row's token, to gather by */
  int32_t* row_slots;   /* gets each row's slot */
  int32_t* slot_rows;   /* gets each slot's row, to sum by */
} tenon_gemm_route_desc;

/* It takes at most 2048 * (experts + 1) bytes of workspace. */
tenon_status tenon_gemm_route(tenon_gemm* gemm, const tenon_gemm_route_desc* desc,
                              const tenon_gemm_workspace* workspace, tenon_stream stream);

/* The next two take bf16 or fp16 matrices whose rows are contiguous, aligned to 16 bytes, and a
   multiple of 8 elements long. */

/* Row i of `sums` is the sum, in f32 and in order, of the rows of `source` that the ith `terms`
   indices name. An index that names no row adds nothing. */
typedef struct tenon_gemm_sum_rows_desc {
  tenon_gemm_type type;
  int64_t rows, columns, terms, source_rows;
  tenon_gemm_matrix source, sums;
  const int32_t* indices;
} tenon_gemm_sum_rows_desc;

tenon_status tenon_gemm_sum_rows(tenon_gemm* gemm, const tenon_gemm_sum_rows_desc* desc,
                                 tenon_stream stream);

/* From the gradient of a gated C to those of its pre-activation and its row weights. */
typedef struct tenon_gemm_gate_backward_desc {
  tenon_gemm_type type;
  tenon_gemm_gate gate;
  int64_t rows, columns; /* of C; the pre-activation has twice the columns */
  tenon_gemm_matrix c_gradient, pre_activation, pre_activation_gradient;
  const float* row_weights;    /* null for ones */
  float* row_weights_gradient; /* may be null */
} tenon_gemm_gate_backward_desc;

tenon_status tenon_gemm_gate_backward(tenon_gemm* gemm, const tenon_gemm_gate_backward_desc* desc,
                                      tenon_stream stream);

#ifdef __cplusplus
}
#endif

#endif /* TENON_GEMM_H_ */
