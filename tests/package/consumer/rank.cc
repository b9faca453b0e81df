#include <tenon/kernel.h>
#include <tenon/tenon.h>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 1000
#error "tenon_add_kernel must give Clang the target"
#endif

TENON_KERNEL void rank(int32_t* out) { *out = tenon_block_rank_in_cluster(); }
