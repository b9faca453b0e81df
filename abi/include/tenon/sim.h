/* The simulator: a device of the host API that runs kernels built for the CPU. C99 and C++.
   A diagnostic is a TENON_ERROR_KERNEL_FAULT from tenon_launch, after which the device still works.
 */
#ifndef TENON_SIM_H_
#define TENON_SIM_H_

#include "tenon/host.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zero is the default of each field. */
typedef struct tenon_sim_options {
  const char* target;       /* "sm_90a" by default */
  uint64_t seed;            /* chooses the order of threads and blocks, and what is late */
  uint32_t multiprocessors; /* 8 by default, and at most 1024 */
} tenon_sim_options;

/* `options` may be null. Close the device with tenon_device_close. */
tenon_status tenon_sim_open(const tenon_sim_options* options, tenon_device** device);

/* The next launch uses this seed, the one after it seed + 1, and so on. A diagnostic gives the seed
   of its own launch. */
tenon_status tenon_sim_set_seed(tenon_device* device, uint64_t seed);

/* Passes `visit` the name of each Tenon function that a kernel has called, directly or through a
   composite, in sorted order; then starts the record afresh. The names stay valid. */
tenon_status tenon_sim_take_calls(tenon_device* device,
                                  void (*visit)(const char* name, void* context), void* context);

#ifdef __cplusplus
}
#endif

#endif /* TENON_SIM_H_ */
