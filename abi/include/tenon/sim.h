/* The simulator: a device of the host API that runs PTX on the CPU. C99 and C++.
   An error is a TENON_ERROR_KERNEL_FAULT from tenon_launch, after which the device still works. */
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

/* The next launch uses this seed, the one after it seed + 1, and so on. A report gives the seed of
   its own launch. */
tenon_status tenon_sim_set_seed(tenon_device* device, uint64_t seed);

/* Lets kernels use the caller's own memory in place, until as many calls have unregistered it. */
tenon_status tenon_sim_register_memory(tenon_device* device, void* pointer, size_t bytes);
tenon_status tenon_sim_unregister_memory(tenon_device* device, void* pointer);

/* ---- Reports as data ---- */

/* A thread at an instruction. No string is null. */
typedef struct tenon_sim_place {
  const char* role; /* what the thread does there; empty for the one that the cause calls "it" */
  tenon_dim3 block, thread;
  const char* file; /* the user's source; empty where the PTX has no line information */
  uint32_t line;
  const char* callers;  /* where that line was inlined, such as "kernel.cc:40, kernel.cc:52" */
  const char* function; /* the Tenon function that the line calls, or empty */
  uint32_t ptx_line;
  const char* instruction;
} tenon_sim_place;

typedef struct tenon_sim_report {
  uint32_t is_error; /* or else a warning, and the launch goes on */
  const char* kind;  /* such as "data race" */
  const char* cause;
  const char* remedy; /* the missing step, or empty */
  const tenon_sim_place* places;
  uint32_t place_count;
  const char* kernel;
  uint64_t seed;
  const char* text; /* all of it, to print */
} tenon_sim_report;

/* Handlers run on the launching thread, and must not call the device. Null restores the default. */

/* Gets each warning and error, which is valid during the call. By default warnings go to stderr. */
tenon_status tenon_sim_set_report_handler(tenon_device* device,
                                          void (*handle)(const tenon_sim_report* report,
                                                         void* context),
                                          void* context);

/* Called about ten times a second during a launch. A result other than zero stops the launch, which
   then fails with TENON_ERROR_SYSTEM. */
tenon_status tenon_sim_set_progress_handler(tenon_device* device,
                                            int32_t (*handle)(const char* kernel,
                                                              uint64_t finished_blocks,
                                                              uint64_t blocks, void* context),
                                            void* context);

/* ---- What has run ---- */

/* Passes `visit` the name of each Tenon function of which a kernel has run an instruction, in
   sorted order; then starts the record afresh. Only line information names them. The names stay
   valid. */
tenon_status tenon_sim_take_calls(tenon_device* device,
                                  void (*visit)(const char* name, void* context), void* context);

/* The instructions that the device has run, counted once for each thread. */
tenon_status tenon_sim_get_instruction_count(tenon_device* device, uint64_t* count);

#ifdef __cplusplus
}
#endif

#endif /* TENON_SIM_H_ */
