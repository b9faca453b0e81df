/* The host's part in cluster launch control and the work loop. C99 and C++. */
#ifndef TENON_LAUNCH_CONTROL_H_
#define TENON_LAUNCH_CONTROL_H_

#include "tenon/host.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The `state` argument for one launch on `stream`, by Tenon or by any other launcher. Call it
   before each launch. One call in 256 queues a fill on the stream, which clears the next states.
   While the stream is being captured, the state belongs to the graph and serves every replay. Keep
   the device open while a launch or a graph uses one. */
tenon_status tenon_clc_get_state(tenon_device* device, tenon_stream stream, void** state);

/* Sets config->grid for a kernel that runs a work loop over `pieces`: as many clusters as are
   resident at once on sm_90 and in a cooperative launch, and otherwise one for each piece. Set the
   other fields first. If only the device knows the count, pass the most that it can be. It is not
   for a kernel that calls tenon_clc_begin, whose grid is its work. */
tenon_status tenon_work_set_grid(tenon_kernel* kernel, uint32_t pieces,
                                 tenon_launch_config* config);

#ifdef __cplusplus
}

#include "tenon/host_cxx.h"

namespace tenon::host {

inline void* ClcState(tenon_device* device, tenon_stream stream = nullptr) {
  void* state = nullptr;
  Check(tenon_clc_get_state(device, stream, &state));
  return state;
}

inline void SetWorkGrid(tenon_kernel* kernel, uint32_t pieces, tenon_launch_config& config) {
  Check(tenon_work_set_grid(kernel, pieces, &config));
}

}  // namespace tenon::host
#endif

#endif /* TENON_LAUNCH_CONTROL_H_ */
