/* What checked kernels and the host library share. It is no part of the ABI: `version` tells the
   library whether it can serve a module. docs/checked.md describes the checked build. */
#ifndef TENON_CHECK_STATE_H_
#define TENON_CHECK_STATE_H_

#include "tenon/types.h"

#ifndef TENON_WAIT_LIMIT_MS
#define TENON_WAIT_LIMIT_MS 10000
#endif

enum {
  TENON_CHECK_VERSION = 2,
  TENON_CHECK_REPORTS = 4096,
  TENON_CHECK_TEXTS = 4, /* the function, the place, the subject and the rule */
  TENON_CHECK_VALUES = 5,
  TENON_CHECK_TEXT_BYTES = 448,
  TENON_CHECK_PULSES = 256,
  TENON_CHECK_WARPS = 16384,  /* in a table that a warp's number in its grid indexes */
  TENON_CHECK_GRACE_MS = 250, /* for the other waiting warps to notice a report, and make theirs */
  /* A traced wait lasts at least this many cycles, so its end can choose its slot. */
  TENON_TRACE_CYCLES = 128,
  TENON_TRACE_SLOTS = 32768, /* for each warp */
  TENON_TRACE_WARPS = 32     /* for each block */
};

/* A warp's last words. The rule has a %u, a %d or a %#x for each value. A wait has no subject. */
typedef struct tenon_check_report {
  uint32_t
      addresses[TENON_CHECK_TEXTS]; /* the low half of each text's; all 0 until it is written */
  uint32_t warp;                    /* its rank in the grid */
  uint16_t thread;                  /* and in its block */
  uint16_t block_threads;
  uint32_t grid[2];
  uint32_t values[TENON_CHECK_VALUES];
  uint32_t unused;
  uint64_t zero;
  /* Each text, ended by a zero. Empty if the host has read them from the module. */
  char text[TENON_CHECK_TEXT_BYTES];
} tenon_check_report;

/* It lies in host memory, which outlives the context. */
typedef struct tenon_check_reports {
  tenon_check_report reports[TENON_CHECK_REPORTS];
  /* For each warp 0, or the barrier that held it, counted from 1, plus its number less its index.
   */
  uint32_t barriers[TENON_CHECK_WARPS];
} tenon_check_reports;

/* Lets a lane see whether the others will come to a call that they must make together. */
typedef struct tenon_check_lanes {
  uint32_t owner; /* the last warp that began with this entry */
  uint32_t exited;
  uint32_t arrived[6]; /* for each kind of instruction */
} tenon_check_lanes;

typedef struct tenon_traced_wait {
  uint64_t end; /* in cycles; 0 in an empty slot */
  uint32_t cycles;
  uint32_t launch;
  uint32_t function, place; /* the low halves of the addresses of texts */
  uint32_t kernel;          /* its number among those that wait */
  uint32_t unused;
} tenon_traced_wait;

/* A checked module's variable `tenon_checks`. */
typedef struct tenon_check_state {
  uint32_t version;
  uint32_t wait_limit_ms;       /* 0 for none */
  tenon_check_reports* reports; /* if null, warps print their reports */
  uint32_t reporters;           /* how many warps have begun to report */
  uint32_t printed;             /* and have had their turn to print */
  uint32_t first_cluster;       /* of those that print */
  /* Since when no wait has begun in the blocks that share an entry, or 0. */
  uint32_t pulses[TENON_CHECK_PULSES][8];
} tenon_check_state;

#endif /* TENON_CHECK_STATE_H_ */
