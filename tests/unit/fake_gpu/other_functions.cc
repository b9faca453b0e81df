// Each function that the host library loads and driver.cc leaves out does nothing, and succeeds.
#include "intrinsics/host/driver.h"

#define SYMBOL(name) #name
#define SUCCEED(name)                                        \
  [[gnu::weak]] CUresult Default_##name() asm(SYMBOL(name)); \
  CUresult Default_##name() { return CUDA_SUCCESS; }

TENON_DRIVER_FUNCTIONS(SUCCEED)
