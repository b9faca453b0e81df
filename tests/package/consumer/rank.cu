#include <tenon/tenon.cuh>

extern "C" __global__ void rank(int* out) { out[blockIdx.x] = tenon_block_rank_in_cluster(); }
