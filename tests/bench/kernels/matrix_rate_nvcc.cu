#include "tests/bench/kernels/matrix_rate.h"

MATRIX_RATE_KERNELS(header, TenonOps)
MATRIX_RATE_KERNELS(nvcc_inline, InlineOps)
