#include "tenon/kernel.h"

int printf(const char* format, ...);
int abs(int x);
long labs(long x);
double cabs(_Complex double z);
_Complex double conj(_Complex double z);
int optional(int x) __attribute__((weak));
extern int optional_value __attribute__((weak));

TENON_KERNEL void print(int number, float fraction) {
  printf("%d %.2f %s %c %lld\n", number, fraction, "text", 'x', 1LL << 40);
}

TENON_KERNEL void magnitudes(long* out, int x) {
  out[0] = abs(x);
  out[1] = labs(x * (1L << 32));
}

TENON_KERNEL void undefined_weak(int* out) {
  out[0] = optional ? optional(1) : 7;
  out[1] = &optional_value ? optional_value : 8;
}

TENON_KERNEL void complex_float(_Complex float* z) {
  z[2] = z[0] * z[1];
  z[3] = z[0] / z[1];
}

TENON_KERNEL void complex_double(_Complex double* z) {
  z[2] = z[0] * z[1];
  z[3] = z[0] / z[1];
  z[4] = conj(z[0]);
  z[5] = cabs(z[0]);
}
