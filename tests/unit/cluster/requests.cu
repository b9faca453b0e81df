// One launch-control request and its decoding, through Tenon or, with LIBCUXX, through cuda::ptx.
#include "tenon/kernel.h"
#include "tenon/tenon.h"

#ifdef LIBCUXX
#include <cuda/ptx>

#define REQUEST(form, slot, mbarrier)                                \
  cuda::ptx::clusterlaunchcontrol_##form(tenon_shared_pointer(slot), \
                                         static_cast<uint64_t*>(tenon_shared_pointer(mbarrier)))

template <int kQuery>
TENON_INLINE uint32_t Query(tenon_shared_t slot) {
  using namespace cuda::ptx;
  const uint4 response = *static_cast<uint4*>(tenon_shared_pointer(slot));
  uint32_t result = clusterlaunchcontrol_query_cancel_is_canceled(response);
  if (kQuery == 0 && result)
    result = clusterlaunchcontrol_query_cancel_get_first_ctaid_x<uint32_t>(response);
  if (kQuery == 1 && result)
    result = clusterlaunchcontrol_query_cancel_get_first_ctaid_y<uint32_t>(response);
  if (kQuery == 2 && result)
    result = clusterlaunchcontrol_query_cancel_get_first_ctaid_z<uint32_t>(response);
  fence_proxy_async(space_shared);
  return result;
}
#else
#define REQUEST(form, slot, mbarrier) tenon_clc_##form(slot, mbarrier)

template <int kQuery>
TENON_INLINE uint32_t Query(tenon_shared_t slot) {
  return kQuery == 0   ? tenon_clc_get_first_ctaid_x(slot)
         : kQuery == 1 ? tenon_clc_get_first_ctaid_y(slot)
         : kQuery == 2 ? tenon_clc_get_first_ctaid_z(slot)
                       : tenon_clc_is_canceled(slot);
}
#endif

TENON_KERNEL void request(tenon_shared_t slot, tenon_shared_t mbarrier) {
  REQUEST(try_cancel, slot, mbarrier);
}
#ifdef MULTICAST
TENON_KERNEL void multicast(tenon_shared_t slot, tenon_shared_t mbarrier) {
  REQUEST(try_cancel_multicast, slot, mbarrier);
}
#endif

TENON_KERNEL void x(uint32_t* out, tenon_shared_t slot) { *out = Query<0>(slot); }
TENON_KERNEL void y(uint32_t* out, tenon_shared_t slot) { *out = Query<1>(slot); }
TENON_KERNEL void z(uint32_t* out, tenon_shared_t slot) { *out = Query<2>(slot); }
TENON_KERNEL void is_canceled(uint32_t* out, tenon_shared_t slot) { *out = Query<3>(slot); }
