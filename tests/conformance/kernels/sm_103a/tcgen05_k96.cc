#include "tenon/kernel.h"
#include "tenon/tcgen05.h"

TENON_KERNEL void tcgen05_split_descriptor(uint64_t* out, tenon_shared_t tile,
                                           tenon_shared_t rest) {
  *out = tenon_tcgen05_descriptor_k_major_split(tile, rest);
}
