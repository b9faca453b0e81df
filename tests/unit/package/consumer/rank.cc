#include <tenon/kernel.h>
#include <tenon/tenon.h>

TENON_KERNEL void rank(int32_t* out) { *out = tenon_block_rank_in_cluster(); }
