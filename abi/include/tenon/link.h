/* `tenon link` as a library call, for JIT compilers. Link with -ltenon_link. C99 and C++.

   Any number of threads may call at once, and the process may fork meanwhile. A call installs no
   signal handler and writes no file. The library's copy of LLVM is private, so the caller may hold
   another.

   Text is linked in this process. Bitcode, which can crash LLVM if it is damaged, is linked by
   running ../bin/tenon from the library's folder. A cubin comes from running ptxas. */
#ifndef TENON_LINK_H_
#define TENON_LINK_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most bytes that all inputs of one link may have together. */
#define TENON_LINK_MAX_INPUT_BYTES (256 * 1024 * 1024)

typedef enum tenon_link_format {
  TENON_LINK_PTX = 0,
  TENON_LINK_CUBIN = 1,   /* needs the CUDA Toolkit's ptxas */
  TENON_LINK_BITCODE = 2, /* optimised, for LLVM 22 */
  TENON_LINK_LLVM_IR = 3  /* the same as text */
} tenon_link_format;

/* LLVM bitcode or text, from LLVM 14 to 22, or newer if LLVM 22 can read it. */
typedef struct tenon_link_input {
  const char* name; /* for messages; may be NULL */
  const void* data;
  size_t size;
} tenon_link_input;

/* What a frontend cannot say about a kernel. A zero leaves the input's own setting. */
typedef struct tenon_link_kernel {
  const char* name;         /* this function is a kernel; NULL means every kernel */
  uint32_t max_threads;     /* launch bounds: threads per block ... */
  uint32_t min_blocks;      /* ... and resident blocks per SM */
  uint32_t cluster_dims[3]; /* a zero after a non-zero x means 1 */
  uint64_t tensor_maps;     /* bit i: pointer parameter i becomes a tensor map passed by value */
} tenon_link_kernel;

/* Start from all zeros. Only `arch` is required. */
typedef struct tenon_link_options {
  const char* arch; /* "sm_90a" */
  tenon_link_format format;
  const tenon_link_kernel* kernels;
  size_t kernel_count;
  const char* cuda_path; /* the CUDA Toolkit's folder; NULL finds it as `tenon link` does */
  uint32_t ptx_version;  /* 8.6 is 86; 0 chooses it */
  int32_t line_info;     /* not 0: keep source lines in a cubin too, for profilers */
} tenon_link_options;

typedef struct tenon_link_result {
  const char* data; /* NULL when the link failed; otherwise followed by a zero byte */
  size_t size;
  const char* error;    /* NULL when the link succeeded */
  const char* warnings; /* lines, each ended by a newline; "" when there are none */
} tenon_link_result;

/* Links the inputs with the Tenon functions they call. NULL only when memory has run out. */
const tenon_link_result* tenon_link(const tenon_link_input* inputs, size_t input_count,
                                    const tenon_link_options* options);

/* The same with the checked build, whose traps and hangs explain themselves on a GPU. */
const tenon_link_result* tenon_link_checked(const tenon_link_input* inputs, size_t input_count,
                                            const tenon_link_options* options);

/* Releases a result and all that it points to. Takes NULL too. */
void tenon_link_free(const tenon_link_result* result);

#ifdef __cplusplus
}
#endif

#endif /* TENON_LINK_H_ */
