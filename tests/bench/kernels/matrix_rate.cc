#include "tests/bench/kernels/matrix_rate.h"

MATRIX_RATE_KERNELS(bitcode, TenonOps)
MATRIX_RATE_KERNELS(clang_inline, InlineOps)
