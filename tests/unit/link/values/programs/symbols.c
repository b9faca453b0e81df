#include "tenon/kernel.h"

static int AddOne(int x) { return x + 1; }
int hook(int x) __attribute__((weak, alias("AddOne")));
int kept_hook(int x) __attribute__((weak, alias("AddOne")));

static int own_setting = 1;
extern int setting __attribute__((weak, alias("own_setting")));

TENON_KERNEL void aliases(int* out) {
  out[0] = AddOne(10);
  out[1] = hook(10);
  out[2] = kept_hook(10);
  out[3] = own_setting;
  out[4] = setting;
}

static int constructed;
__attribute__((constructor)) static void Construct(void) { constructed = AddOne(41); }

TENON_KERNEL void constructor(int* out) { *out = constructed; }
