#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void count(int32_t* out, int32_t first) {
  const int32_t index = first + static_cast<int32_t>(tenon_tid_x());
  out[index] = index;
}
