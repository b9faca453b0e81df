#include "tests/frontends/gemm.cc"  // NOLINT(bugprone-suspicious-include)
