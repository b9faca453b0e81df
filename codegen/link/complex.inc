/* Complex arithmetic on REAL, with the infinities of C's annex G. c_library.c includes it twice. */
#define COMPLEX _Complex REAL
#define BUILTIN(name) NAME(__builtin_##name)

REAL NAME(hypot)(REAL x, REAL y);
REAL NAME(atan2)(REAL y, REAL x);
REAL NAME(scalbn)(REAL x, int exponent);
int NAME(ilogb)(REAL x);

REAL NAME(creal)(COMPLEX z) { return __real__ z; }
REAL NAME(cimag)(COMPLEX z) { return __imag__ z; }
COMPLEX NAME(conj)(COMPLEX z) { return __builtin_complex(__real__ z, -__imag__ z); }
REAL NAME(cabs)(COMPLEX z) { return NAME(hypot)(__real__ z, __imag__ z); }
REAL NAME(carg)(COMPLEX z) { return NAME(atan2)(__imag__ z, __real__ z); }

static _Bool NAME(either_inf)(REAL x, REAL y) { return __builtin_isinf(x) || __builtin_isinf(y); }

/* One part of a number, fit to give an infinite result its direction. */
static REAL NAME(direction)(REAL part, _Bool number_is_infinite) {
  if (!number_is_infinite && !__builtin_isnan(part)) return part;
  return BUILTIN(copysign)(__builtin_isinf(part) ? 1 : 0, part);
}

/* (a + bi)(c + di) */
COMPLEX HELPER(mul)(REAL a, REAL b, REAL c, REAL d) {
  const REAL x = a * c - b * d;
  const REAL y = a * d + b * c;
  const _Bool left = NAME(either_inf)(a, b);
  const _Bool right = NAME(either_inf)(c, d);
  const _Bool overflows = NAME(either_inf)(a * c, b * d) || NAME(either_inf)(a * d, b * c);
  if (!__builtin_isnan(x) || !__builtin_isnan(y) || !(left || right || overflows)) {
    return __builtin_complex(x, y);
  }
  a = NAME(direction)(a, left);
  b = NAME(direction)(b, left);
  c = NAME(direction)(c, right);
  d = NAME(direction)(d, right);
  return __builtin_complex(BUILTIN(inf)() * (a * c - b * d), BUILTIN(inf)() * (a * d + b * c));
}

/* The larger part's exponent, or 0 where there is none. */
static int NAME(exponent)(REAL x, REAL y) {
  const REAL larger = BUILTIN(fmax)(BUILTIN(fabs)(x), BUILTIN(fabs)(y));
  return __builtin_isfinite(larger) && larger != 0 ? NAME(ilogb)(larger) : 0;
}

/* (a + bi) / (c + di) */
COMPLEX HELPER(div)(REAL a, REAL b, REAL c, REAL d) {
  /* Near 1, neither number's products overflow or vanish. */
  const int above = NAME(exponent)(a, b);
  const int below = NAME(exponent)(c, d);
  const REAL p = NAME(scalbn)(a, -above), q = NAME(scalbn)(b, -above);
  const REAL r = NAME(scalbn)(c, -below), s = NAME(scalbn)(d, -below);
  const REAL norm = r * r + s * s;
  const REAL x = NAME(scalbn)((p * r + q * s) / norm, above - below);
  const REAL y = NAME(scalbn)((q * r - p * s) / norm, above - below);
  if (!__builtin_isnan(x) || !__builtin_isnan(y)) return __builtin_complex(x, y);
  if (norm == 0) {
    const REAL infinity = BUILTIN(copysign)(BUILTIN(inf)(), c);
    return __builtin_complex(infinity * a, infinity * b);
  }
  const _Bool left = NAME(either_inf)(a, b) && __builtin_isfinite(c) && __builtin_isfinite(d);
  const _Bool right = NAME(either_inf)(c, d) && __builtin_isfinite(a) && __builtin_isfinite(b);
  if (!left && !right) return __builtin_complex(x, y);
  const REAL size = left ? BUILTIN(inf)() : 0;
  a = NAME(direction)(p, left);
  b = NAME(direction)(q, left);
  c = NAME(direction)(r, right);
  d = NAME(direction)(s, right);
  return __builtin_complex(size * (a * c + b * d), size * (b * c - a * d));
}

#undef BUILTIN
#undef COMPLEX
#undef HELPER
#undef NAME
#undef REAL
