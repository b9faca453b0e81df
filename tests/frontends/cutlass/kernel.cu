#include "tests/frontends/cutlass/kernel.h"
// After the kernel's own headers, which it does not include.
#include "cutlass/device_kernel.h"

template __global__ void cutlass::device_kernel<config::Kernel>(
    const __grid_constant__ config::Kernel::Params);
