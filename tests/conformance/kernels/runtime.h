// The maths that `tenon link` supplies to a frontend with no library of its own.
#pragma once

// X(name, arguments). A name is <math.h>'s, for double. Clang makes an LLVM intrinsic of most, and
// of the others a call.
// clang-format off
#define MATH_FUNCTIONS(X) \
  X(acos, x) X(acosh, x) X(asin, x) X(asinh, x) X(atan, x) X(atan2, x, y) X(atanh, x) X(cbrt, x) \
  X(ceil, x) X(copysign, x, y) X(cos, x) X(cosh, x) X(erf, x) X(erfc, x) X(exp, x) X(exp10, x) \
  X(exp2, x) X(expm1, x) X(fabs, x) X(fdim, x, y) X(floor, x) X(fma, x, y, y) X(fmod, x, y) \
  X(frexp, x, &n) X(hypot, x, y) X(ldexp, x, n) X(log, x) X(log10, x) X(log1p, x) X(log2, x) \
  X(logb, x) X(nearbyint, x) X(nextafter, x, y) X(pow, x, y) X(powi, x, n) X(remainder, x, y) \
  X(rint, x) X(round, x) X(scalbn, x, n) X(sin, x) X(sinh, x) X(sqrt, x) X(tan, x) X(tanh, x) \
  X(tgamma, x) X(trunc, x)
// clang-format on
