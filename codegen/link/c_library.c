/* The functions that C compilers and C programs call without defining. Clang builds this file, so
   each has the signature that Clang calls it with. */
#include <stdarg.h>
#include <stddef.h>

int vprintf(const char* format, va_list arguments); /* the driver's */

void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
void* memmove(void* to, const void* from, size_t bytes) {
  return __builtin_memmove(to, from, bytes);
}
void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

int memcmp(const void* first, const void* second, size_t bytes) {
  const unsigned char* a = first;
  const unsigned char* b = second;
  for (size_t i = 0; i < bytes; ++i) {
    if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
  }
  return 0;
}

int bcmp(const void* first, const void* second, size_t bytes) {
  return memcmp(first, second, bytes);
}

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length]) ++length;
  return length;
}

int abs(int x) { return __builtin_abs(x); }
long labs(long x) { return __builtin_labs(x); }
long long llabs(long long x) { return __builtin_llabs(x); }

/* The back end lays out variable arguments as the driver reads them. */
int printf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int result = vprintf(format, arguments);
  va_end(arguments);
  return result;
}

int puts(const char* text) { return printf("%s\n", text); }
int putchar(int c) { return printf("%c", c) < 0 ? -1 : (unsigned char)c; }

/* For shared variables that start as zero. `unit` divides both the address and the size. */
void __tenon_clear_by_block(char* memory, unsigned bytes, unsigned unit) {
  const unsigned width = __nvvm_read_ptx_sreg_ntid_x();
  const unsigned height = __nvvm_read_ptx_sreg_ntid_y();
  const unsigned threads = width * height * __nvvm_read_ptx_sreg_ntid_z();
  const unsigned row = __nvvm_read_ptx_sreg_tid_y() + height * __nvvm_read_ptx_sreg_tid_z();
  const unsigned thread = __nvvm_read_ptx_sreg_tid_x() + width * row;
#pragma nounroll
  for (unsigned i = thread; i < bytes / unit; i += threads) memset(memory + i * unit, 0, unit);
}

#define REAL float
#define NAME(name) name##f
#define HELPER(name) __##name##sc3
#include "codegen/link/complex.inc"

#define REAL double
#define NAME(name) name
#define HELPER(name) __##name##dc3
#include "codegen/link/complex.inc"
