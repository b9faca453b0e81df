#include "tenon/kernel.h"
#include "tenon/tenon.h"

TENON_KERNEL void locked(int* lock, int* total, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) {
    }
    *total += 1;
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
  }
}

TENON_KERNEL void last_block_adds_up(unsigned* arrived, int* parts, int* sums, int round) {
  parts[tenon_ctaid_x()] += 1;
  if (__atomic_fetch_add(arrived, 1, __ATOMIC_SEQ_CST) != tenon_nctaid_x() - 1) return;
  int sum = 0;
  for (unsigned i = 0; i < tenon_nctaid_x(); ++i) sum += parts[i];
  sums[round] = sum;
  *arrived = 0;
}

/* Every thread applies its own value to each cell, and keeps what the exchange gave back. */
#define UPDATE_ALL(name, T, Unsigned)                                           \
  TENON_KERNEL void name(T* cells, const T* values, T* replaced) {              \
    const unsigned thread = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();   \
    const T value = values[thread];                                             \
    __atomic_fetch_add(&cells[0], value, __ATOMIC_RELAXED);                     \
    __atomic_fetch_sub(&cells[1], value, __ATOMIC_ACQUIRE);                     \
    __atomic_fetch_and(&cells[2], value | 0x55, __ATOMIC_RELEASE);              \
    __atomic_fetch_or(&cells[3], value & 0x55, __ATOMIC_ACQ_REL);               \
    __atomic_fetch_xor(&cells[4], value, __ATOMIC_SEQ_CST);                     \
    __atomic_fetch_min(&cells[5], value, __ATOMIC_ACQUIRE);                     \
    __atomic_fetch_max(&cells[6], value, __ATOMIC_RELEASE);                     \
    __atomic_fetch_min((Unsigned*)&cells[7], value, __ATOMIC_ACQ_REL);          \
    __atomic_fetch_max((Unsigned*)&cells[8], value, __ATOMIC_SEQ_CST);          \
    replaced[thread] = __atomic_exchange_n(&cells[9], value, __ATOMIC_SEQ_CST); \
  }
UPDATE_ALL(update_8, int8_t, uint8_t)
UPDATE_ALL(update_16, int16_t, uint16_t)
UPDATE_ALL(update_32, int32_t, uint32_t)
UPDATE_ALL(update_64, int64_t, uint64_t)

#define ADD(name, T)                                                            \
  TENON_KERNEL void name(T* sum, const T* values, T* before) {                  \
    const unsigned thread = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();   \
    before[thread] = __atomic_fetch_add(sum, values[thread], __ATOMIC_ACQ_REL); \
  }
ADD(add_float, float)
ADD(add_double, double)

/* The blocks of a cluster update the cells of its first, which ptxas by itself gets wrong. */
TENON_KERNEL void update_peer(int64_t* out, const int64_t* values) {
  int64_t* own = (int64_t*)tenon_shared_pointer(tenon_dynamic_shared(16));
  const unsigned thread = tenon_ctaid_x() * tenon_ntid_x() + tenon_tid_x();
  if (thread < 7) own[thread] = out[thread];
  tenon_cluster_sync();
  int64_t* cells = (int64_t*)tenon_map_shared_rank_generic(own, 0);
  const int64_t value = values[thread], bit = (int64_t)1 << thread / 2;
  if (thread % 2 == 0) __atomic_fetch_and(&cells[0], ~bit, __ATOMIC_RELAXED);
  if (thread % 2 == 0) __atomic_fetch_or(&cells[1], bit, __ATOMIC_ACQUIRE);
  __atomic_fetch_xor(&cells[2], value, __ATOMIC_SEQ_CST);
  __atomic_fetch_min(&cells[3], value, __ATOMIC_RELEASE);
  __atomic_fetch_max(&cells[4], value, __ATOMIC_ACQ_REL);
  __atomic_fetch_min((uint64_t*)&cells[5], value, __ATOMIC_RELAXED);
  __atomic_fetch_max((uint64_t*)&cells[6], value, __ATOMIC_RELAXED);
  tenon_cluster_sync();
  if (thread < 7) out[thread] = own[thread];
}
