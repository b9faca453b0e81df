/* What checked kernels and the host library share. It is no part of the ABI: `version` tells the
   library whether it can serve a module. docs/checked.md describes the checked build. */
#ifndef TENON_CHECK_STATE_H_
#define TENON_CHECK_STATE_H_

#include "tenon/types.h"

#ifndef TENON_WAIT_LIMIT_MS
#define TENON_WAIT_LIMIT_MS 10000
#endif

enum {
  TENON_CHECK_VERSION = 1,
  TENON_CHECK_REPORTS = 4096,
  TENON_CHECK_VALUES = 5,
  TENON_CHECK_TEXT_BYTES = 464,
  TENON_CHECK_PULSES = 256,
  /* A traced wait lasts at least this many cycles, so its start can choose its slot. */
  TENON_TRACE_CYCLES = 128,
  TENON_TRACE_SLOTS = 32768, /* for each warp */
  TENON_TRACE_WARPS = 32     /* for each block */
};

/* One warp's last words, in memory that outlives the context. */
typedef struct tenon_check_report {
  uint32_t is_written;
  uint32_t is_wait;
  uint32_t block[3];
  uint32_t thread; /* its rank in the block */
  uint32_t block_threads;
  uint32_t values[TENON_CHECK_VALUES];
  /* The function, the place, the subject and the rule, each ended by a zero. The rule has a %u, a
     %d or a %#x for each value. */
  char text[TENON_CHECK_TEXT_BYTES];
} tenon_check_report;

typedef struct tenon_traced_wait {
  uint64_t start; /* in cycles; 0 in an empty slot */
  uint32_t cycles;
  uint32_t launch;
  uint64_t function, place; /* the addresses of texts */
} tenon_traced_wait;

/* A checked module's variable `tenon_checks`. */
typedef struct tenon_check_state {
  uint32_t version;
  uint32_t wait_limit_ms;      /* 0 for none */
  tenon_check_report* reports; /* if null, warps print their reports */
  tenon_traced_wait* trace;
  uint32_t reporters;     /* how many warps have begun to report */
  uint32_t printed;       /* and have had their turn to print */
  uint32_t first_cluster; /* of those that print */
  /* Since when no wait has begun in the blocks that share an entry, or 0. */
  uint32_t pulses[TENON_CHECK_PULSES][8];
} tenon_check_state;

#endif /* TENON_CHECK_STATE_H_ */
