// What `tenon link` supplies in place of a C library.
#include "tests/conformance/kernels/runtime.h"

#include "tests/conformance/kernels/support.h"

TENON_KERNEL void math_library(const double* xs, const double* ys, const int32_t* ns, double* out) {
  const uint32_t i = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();
  const uint32_t count = tenon_nctaid_x() * tenon_ntid_x();
#define EVALUATE(Type, function, ...)           \
  {                                             \
    [[maybe_unused]] Type x = xs[i], y = ys[i]; \
    [[maybe_unused]] int32_t n = ns[i];         \
    out[i] = function(__VA_ARGS__);             \
    out += count;                               \
  }
#define BOTH(name, ...) \
  EVALUATE(float, __builtin_##name##f, __VA_ARGS__) EVALUATE(double, __builtin_##name, __VA_ARGS__)
  MATH_FUNCTIONS(BOTH)
}

// Under other names, so that Clang leaves the calls to the linker.
extern "C" TENON_DEVICE void* Copy(void*, const void*, uint64_t) asm("memcpy");
extern "C" TENON_DEVICE void* Move(void*, const void*, uint64_t) asm("memmove");
extern "C" TENON_DEVICE void* Fill(void*, int, uint64_t) asm("memset");
extern "C" TENON_DEVICE int Compare(const void*, const void*, uint64_t) asm("memcmp");

TENON_KERNEL void memory_functions(uint8_t* rows, const uint32_t* jobs, int32_t* orders) {
  const uint32_t thread = tenon_tid_x();
  uint8_t* row = rows + 256 * thread;
  const uint32_t to = jobs[3 * thread], from = jobs[3 * thread + 1], bytes = jobs[3 * thread + 2];
  const int order = Compare(row + to, row + from, bytes);
  orders[thread] = (order > 0) - (order < 0);
  Copy(row + 128 + to, row + from, bytes);
  Move(row + to, row + from, bytes);
  Fill(row + 192 + to, 0x100 + from, bytes);
}
