/* The host API: devices, memory, tensor maps, modules and launches, on a GPU or in the simulator.
   C99 and C++. Any function may be called from any thread. */
#ifndef TENON_HOST_H_
#define TENON_HOST_H_

#include <stddef.h>

#include "tenon/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum tenon_status {
  TENON_OK = 0,
  TENON_ERROR_INVALID_ARGUMENT = 1,
  TENON_ERROR_NO_DEVICE = 2, /* no driver, or no such GPU */
  TENON_ERROR_NOT_FOUND = 3, /* no such file or kernel */
  TENON_ERROR_OUT_OF_MEMORY = 4,
  TENON_ERROR_UNSUPPORTED = 5,    /* this device cannot do it */
  TENON_ERROR_INVALID_MODULE = 6, /* damaged, or built for another target */
  TENON_ERROR_KERNEL_FAULT = 7,   /* on a GPU, the context is lost */
  TENON_ERROR_SYSTEM = 8          /* any other failure of the driver or the system */
} tenon_status;

/* Why this thread's latest failed call failed. Valid until its next failure. */
const char* tenon_last_error(void);

/* ---- Devices ---- */

typedef struct tenon_device tenon_device;

/* As an ordinal: the calling thread's current CUDA context, or GPU 0 if it has none. */
#define TENON_CURRENT_CONTEXT (-1)

typedef struct tenon_device_info {
  char name[128];
  uint32_t sm; /* 90 for an H100 */
  uint32_t multiprocessors;
  uint32_t shared_bytes; /* the most that one block can have */
  uint32_t is_simulator;
  uint64_t memory_bytes;
  uint64_t l2_bytes;
} tenon_device_info;

/* Zero where there is no driver. */
int32_t tenon_device_count(void);

/* Opens a GPU's primary context, the one that PyTorch and the CUDA runtime use, so their pointers
   and streams work here. No call changes the thread's current context. tenon/sim.h opens the
   simulator. */
tenon_status tenon_device_open(int32_t ordinal, tenon_device** device);
/* Unload its modules first. Like the other releasing functions, it ignores null. */
void tenon_device_close(tenon_device* device);
tenon_status tenon_device_get_info(tenon_device* device, tenon_device_info* info);
/* The GPU's number, also when it was opened as TENON_CURRENT_CONTEXT. Zero for the simulator. */
tenon_status tenon_device_get_ordinal(tenon_device* device, int32_t* ordinal);
/* Waits for all streams, and reports a kernel's fault. */
tenon_status tenon_device_synchronize(tenon_device* device);

/* ---- Streams ---- */

/* A CUstream or cudaStream_t, the caller's own included. Null is the default stream. */
typedef void* tenon_stream;

tenon_status tenon_stream_create(tenon_device* device, tenon_stream* stream);
tenon_status tenon_stream_destroy(tenon_device* device, tenon_stream stream);
tenon_status tenon_stream_synchronize(tenon_device* device, tenon_stream stream);
/* Later work on `stream` follows the work that `other` has now. The host does not wait. */
tenon_status tenon_stream_wait(tenon_device* device, tenon_stream stream, tenon_stream other);
/* Whether the stream's work is being captured into a CUDA graph. */
tenon_status tenon_stream_is_capturing(tenon_device* device, tenon_stream stream,
                                       int32_t* is_capturing);
/* A graph needs the modules and memory of its launches. This calls `release(object)` once the graph
   that `stream` is capturing has gone, with its clones and executables, or at once on a failure.
   The call may come on a thread of the driver's, and must use neither CUDA nor this API. */
tenon_status tenon_graph_hold(tenon_device* device, tenon_stream stream,
                              void (*release)(void* object), void* object);

/* ---- Memory ---- */

/* The result is aligned to 256 bytes, and null for zero bytes. */
tenon_status tenon_memory_allocate(tenon_device* device, size_t bytes, void** pointer);
tenon_status tenon_memory_free(tenon_device* device, void* pointer);
/* Either side may be host or device memory. It follows the stream's earlier work, and is complete
   on return. */
tenon_status tenon_memory_copy(tenon_device* device, void* destination, const void* source,
                               size_t bytes, tenon_stream stream);
/* Queued on the stream. */
tenon_status tenon_memory_fill(tenon_device* device, void* destination, uint8_t value, size_t bytes,
                               tenon_stream stream);

/* ---- Tensor maps ---- */

typedef enum tenon_element {
  TENON_ELEMENT_UNSET = 0, /* refused */
  TENON_ELEMENT_U8 = 1,    /* also any other 8-bit type */
  TENON_ELEMENT_U16,
  TENON_ELEMENT_U32,
  TENON_ELEMENT_I32,
  TENON_ELEMENT_U64,
  TENON_ELEMENT_I64,
  TENON_ELEMENT_F16,
  TENON_ELEMENT_F32,
  TENON_ELEMENT_F64,
  TENON_ELEMENT_BF16,
  TENON_ELEMENT_F32_FTZ,
  TENON_ELEMENT_TF32,
  TENON_ELEMENT_TF32_FTZ,
  /* Blackwell's packed types. Sixteen values take 8, 16 and 16 bytes of shared memory, but an
     mbarrier counts the 8, 8 and 12 that they have in the tensor. A padded copy's first coordinate
     is a multiple of 128, and U4_PADDED cannot be stored. */
  TENON_ELEMENT_U4,
  TENON_ELEMENT_U4_PADDED,
  TENON_ELEMENT_U6_PADDED
} tenon_element;

/* The window of an im2col map. Corners are in the order W, H, D. */
typedef struct tenon_im2col {
  uint32_t channels; /* elements of dimension 0 in each pixel, 1 to 256 */
  uint32_t pixels;   /* in each copy, 1 to 1024 */
  int32_t lower_corner[3];
  int32_t upper_corner[3];
} tenon_im2col;

/* Dimension 0 is the contiguous one. Zero is the default of each field after `box`. */
typedef struct tenon_tensor_map_desc {
  tenon_element element;
  uint32_t rank; /* 1 to 5; at least 3 for im2col and for an interleaved tensor */
  const void* base;
  uint64_t sizes[5];   /* in elements */
  uint64_t pitches[4]; /* pitches[i] is the bytes from one index of dimension i + 1 to the next */
  uint32_t box[5];     /* the elements that one copy spans; all zero for im2col */
  uint32_t swizzle_bytes; /* 0, 32, 64 or 128 */
  /* A store writes rows in whole 16-byte units, past sizes[0] if need be. A tensor whose rows end
     elsewhere, or overlap, is refused unless this says that nothing will be stored through it. */
  uint32_t load_only;
  uint32_t l2_promotion_bytes; /* 0, 64, 128 or 256 */
  uint32_t nan_fill;           /* load NaN instead of zero outside the tensor */
  uint32_t element_strides[5]; /* take every nth element, up to 8; 0 means 1 */
  uint32_t interleave_bytes;   /* 0, 16 or 32 */
  uint32_t swizzle_atom_bytes; /* 0 means 16; Blackwell's 128-byte swizzle also has 32 and 64 */
  tenon_im2col im2col;         /* all zero for a tiled map */
} tenon_tensor_map_desc;

/* `map` is host memory of any alignment. Pass it by value, or copy it to device memory aligned to
   64 bytes. It works only on the kind of device that made it. */
tenon_status tenon_tensor_map_encode(tenon_device* device, const tenon_tensor_map_desc* desc,
                                     void* map);

/* ---- Modules and kernels ---- */

typedef struct tenon_module tenon_module;
typedef struct tenon_kernel tenon_kernel;

/* PTX, a cubin or a fat binary for a GPU; PTX for the simulator. The bytes are not
   kept, and PTX needs no final zero. */
tenon_status tenon_module_load(tenon_device* device, const void* image, size_t bytes,
                               tenon_module** module);
tenon_status tenon_module_load_file(tenon_device* device, const char* path, tenon_module** module);
void tenon_module_unload(tenon_module* module);
/* The module owns the kernel, which may use all shared memory and the largest clusters that the
   device has, with no further call. */
tenon_status tenon_module_get_kernel(tenon_module* module, const char* name, tenon_kernel** kernel);
/* Passes `visit` the name of each kernel, in sorted order. A name is valid during that call. */
tenon_status tenon_module_list_kernels(tenon_module* module,
                                       void (*visit)(const char* name, void* context),
                                       void* context);

/* The simulator gives zero for what it cannot know. */
typedef struct tenon_kernel_info {
  uint32_t registers;
  uint32_t stack_bytes; /* local memory of each thread, spills included */
  uint32_t static_shared_bytes;
  uint32_t max_threads;
} tenon_kernel_info;

tenon_status tenon_kernel_get_info(tenon_kernel* kernel, tenon_kernel_info* info);

/* The driver's CUfunction, for another launcher. It lasts as long as the module. */
tenon_status tenon_kernel_get_function(tenon_kernel* kernel, void** function);

/* ---- Launches ---- */

/* A zero y or z means 1. */
typedef struct tenon_dim3 {
  uint32_t x, y, z;
} tenon_dim3;

enum {
  /* The kernel may start early, and orders itself after the one before with griddepcontrol. */
  TENON_LAUNCH_PROGRAMMATIC = 1,
  /* All blocks are resident at once, or the launch is refused. */
  TENON_LAUNCH_COOPERATIVE = 2
};

typedef struct tenon_launch_config {
  tenon_dim3 grid;       /* in blocks; an x of zero launches nothing */
  tenon_dim3 block;      /* in threads */
  tenon_dim3 cluster;    /* in blocks; all zero for none, or for the kernel's built-in size */
  uint32_t shared_bytes; /* dynamic */
  tenon_stream stream;
  uint32_t flags; /* TENON_LAUNCH_... */
} tenon_launch_config;

typedef enum tenon_arg_kind {
  TENON_ARG_INTEGER = 0, /* pointers too */
  TENON_ARG_FLOAT = 1,
  TENON_ARG_STRUCT = 2 /* passed by value, as a tensor map is */
} tenon_arg_kind;

/* A launch checks each size against the kernel's. If the module is PTX, it also refuses an integer
   for a float, and a float for an integer. */
typedef struct tenon_arg {
  const void* value; /* the argument's address */
  uint32_t size;
  tenon_arg_kind kind;
  uint32_t alignment; /* of a struct's type: 64 for a tensor map. Ignored otherwise */
} tenon_arg;

typedef struct tenon_param {
  uint32_t size;
  tenon_arg_kind kind; /* TENON_ARG_STRUCT also where the module has no type, as in any cubin */
} tenon_param;

/* The kernel owns the list. */
tenon_status tenon_kernel_get_params(tenon_kernel* kernel, const tenon_param** params,
                                     uint32_t* count);

/* Queues the kernel. A fault is reported here or by the next call that waits for it. */
tenon_status tenon_launch(tenon_kernel* kernel, const tenon_launch_config* config,
                          const tenon_arg* args, uint32_t arg_count);

typedef struct tenon_occupancy {
  uint32_t blocks_per_multiprocessor;
  uint32_t clusters; /* resident at once on the whole device; blocks, in a launch with no cluster */
} tenon_occupancy;

/* Ignores the configuration's grid. */
tenon_status tenon_kernel_get_occupancy(tenon_kernel* kernel, const tenon_launch_config* config,
                                        tenon_occupancy* occupancy);

#ifdef __cplusplus
}
#endif

#endif /* TENON_HOST_H_ */
