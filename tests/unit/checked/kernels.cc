// Kernels that each break one rule when `value` is wrong. A comment marks the line to be reported.
#include "tenon/bulk.h"
#include "tenon/kernel.h"
#include "tenon/tenon.h"
#include "tenon/wgmma.h"

#define KERNEL(name) TENON_KERNEL void name([[maybe_unused]] uint32_t* out, uint32_t value)

namespace {

// One at the start of shared memory, which every block of the cluster may use.
TENON_INLINE tenon_shared_t NewMbarrier(uint32_t arrivals) {
  const tenon_shared_t mbarrier = tenon_dynamic_shared(128);
  tenon_mbarrier_init_if(tenon_tid_x() == 0, mbarrier, arrivals);
  tenon_fence_mbarrier_init();
  tenon_cluster_sync();
  return mbarrier;
}

}  // namespace

KERNEL(swizzle) {
  if (tenon_ctaid_x() != 1 || tenon_tid_x() != 37) return;
  *out = tenon_wgmma_descriptor_k_major(tenon_dynamic_shared(1024), value);  // swizzle
}

KERNEL(immediate) {
  tenon_setmaxnreg_dec(value);  // immediate
}

KERNEL(own_trap) {
  if (value != 0) tenon_trap();  // own_trap
}

KERNEL(shared_offset) {
  if (tenon_tid_x() == 0)
    tenon_st_shared_u64(tenon_dynamic_shared(16) + value, 1);  // shared_offset
}

KERNEL(global_offset) {
  const char* source = reinterpret_cast<char*>(out) + value;
  if (tenon_tid_x() == 0) tenon_cp_async_cg_16(tenon_dynamic_shared(16), source);  // global_offset
  tenon_cp_async_wait_all();
}

KERNEL(arrivals) {
  tenon_mbarrier_init_if(tenon_tid_x() == 0, tenon_dynamic_shared(16), value);  // arrivals
}

KERNEL(rank) {
  const tenon_shared_t mbarrier = NewMbarrier(1024);
  const auto peer = static_cast<tenon_peer_t>(mbarrier % 0x1000000 | value << 24);
  tenon_mbarrier_arrive_cta_peer(peer);  // rank
  tenon_cluster_sync();
}

KERNEL(peer_as_local) {
  const tenon_peer_t peer =
      tenon_map_shared_rank(NewMbarrier(1024), tenon_cluster_ctarank() ^ value);
  if (tenon_ctaid_x() == 0)
    tenon_mbarrier_arrive(static_cast<tenon_shared_t>(peer));  // peer_as_local
  tenon_cluster_sync();
}

KERNEL(async_store) {
  const tenon_shared_t mbarrier = NewMbarrier(1);
  if (tenon_tid_x() != 0) return;
  const tenon_peer_t own = tenon_map_shared_rank(mbarrier, tenon_cluster_ctarank());
  tenon_mbarrier_arrive_expect_tx(mbarrier, 4);
  tenon_st_async_u32(own + 16, value, own);  // async_store
  tenon_mbarrier_wait_parity(mbarrier, 0);
}

// `out` is the map of an 8 x 16 box of 2-byte elements.
KERNEL(box_start) {
  const tenon_shared_t mbarrier = NewMbarrier(1);
  if (tenon_tid_x() != 0) return;
  const auto* map = reinterpret_cast<const tenon_tensor_map*>(out);
  tenon_mbarrier_arrive_expect_tx(mbarrier, 256);
  tenon_cp_async_bulk_tensor_2d_load(mbarrier + 128, map, value, 0, mbarrier);  // box_start
  tenon_mbarrier_wait_parity(mbarrier, 0);
}

// Warp 0 loads 256 bytes and waits for `value`. Warp 1 waits too, and the rest are at a barrier.
KERNEL(bytes) {
  const tenon_shared_t mbarrier = NewMbarrier(1);
  if (tenon_tid_x() == 0) {
    tenon_mbarrier_arrive_expect_tx(mbarrier, value);
    tenon_cp_async_bulk_load(mbarrier + 128, out, 256, mbarrier);
  }
  if (tenon_tid_x() < 64) tenon_mbarrier_wait_parity(mbarrier, 0);  // bytes
  tenon_barrier_sync(1, 128);                                       // bytes, the rest
}

// Rank 0 waits for `value` arrivals and gets one, so rank 1 never leaves the cluster barrier.
KERNEL(peer_held) {
  const tenon_shared_t mbarrier = NewMbarrier(value);
  tenon_mbarrier_arrive_if(tenon_tid_x() == 0, mbarrier);
  if (tenon_cluster_ctarank() == 0) tenon_mbarrier_wait_parity(mbarrier, 0);
  tenon_cluster_sync();  // peer_held
}

// Of warp 1, only `value` lanes shuffle. No warp is in an mbarrier's wait.
KERNEL(lanes) {
  const uint32_t thread = tenon_tid_x();
  if (thread < 32 + value)
    out[128 * tenon_ctaid_x() + thread] = tenon_shfl_sync_idx_u32(~0U, thread, 0);  // lanes
  tenon_sync_threads();  // lanes, the rest
}

// The lanes from `value` on leave, late or at once. The rest keep parting, and meet from two
// places.
KERNEL(lanes_apart) {
  const uint32_t lane = tenon_laneid();
  if (lane >= value) return tenon_nanosleep(lane % 2 * 100000);
  uint32_t sum = 0;
  for (uint32_t round = 0; round < 40; ++round) {
    if ((lane + round) % 3 == 0) {
      tenon_nanosleep(1000 * (round % 4));
      sum += tenon_redux_sync_add_u32(~0U, 1);
    } else {
      sum += tenon_redux_sync_add_u32(~0U, 1);
      out[tenon_get_thread_global_1d_id()] = sum;
    }
  }
  if (sum != 40 * tenon_redux_sync_add_u32(~0U, 1)) tenon_trap();
}

// The lanes from `value` on leave under a guard, in each way that assembly may be written.
#define GUARDED_EXIT(name, statement)                                                 \
  KERNEL(name) {                                                                      \
    asm volatile("{\n.reg .pred stays;\nsetp.lt.u32 stays, %0, %1;\n" statement "\n}" \
                 :                                                                    \
                 : "r"(tenon_laneid()), "r"(value));                                  \
    if (tenon_redux_sync_add_u32(~0U, 1) != value) tenon_trap();                      \
  }
GUARDED_EXIT(guarded_exit, "@!stays exit;")
GUARDED_EXIT(uniform_return, "@stays bra on; ret.uni; on:")
GUARDED_EXIT(spaced_guard, "leave : @ !stays exit;")
GUARDED_EXIT(guard_on_its_own_line, "@!stays // the rest\n\nexit;")
GUARDED_EXIT(block_comment, "/* not a .func;\n see a//b */ @!stays exit;")

// Every thread has an address of its own, and all are wrong.
KERNEL(all_threads) {
  tenon_st_shared_u32(tenon_dynamic_shared(16) + 4 * tenon_tid_x() + value, 1);
}

// Warp 0 fills a stage twice. The other three each release it once a lap, and it needs `value`.
KERNEL(releases) {
  const tenon_shared_t ring = tenon_dynamic_shared(16);
  if (tenon_tid_x() == 0) tenon_pipeline_init(ring, 1, 1, value);
  tenon_sync_threads();
  if (tenon_laneid() != 0) return;
  for (uint32_t cursor = 0; cursor < 2; ++cursor) {
    if (tenon_tid_x() == 0) {
      tenon_pipeline_acquire(ring, cursor);  // releases
      tenon_pipeline_commit(ring, cursor);
    } else {
      tenon_pipeline_wait(ring, cursor);  // releases, the readers
      tenon_pipeline_release(ring, cursor);
    }
  }
}

// Warp 2 sits out all `value` milliseconds, during which warp 0 keeps passing a stage to warp 1.
KERNEL(slow) {
  const tenon_shared_t done = NewMbarrier(1), ring = done + 16;
  if (tenon_tid_x() == 0) tenon_pipeline_init(ring, 1, 1, 1);
  tenon_sync_threads();
  if (tenon_tid_x() == 64) tenon_mbarrier_wait_parity(done, 0);  // slow
  if (tenon_tid_x() != 0 && tenon_tid_x() != 32) return;
  for (uint32_t lap = 0; lap < value / 20; ++lap) {
    if (tenon_tid_x() == 0) {
      tenon_pipeline_acquire(ring, lap & 1);
      const uint64_t start = tenon_globaltimer();
      while (tenon_globaltimer() - start < 20000000) tenon_nanosleep(1000000);
      tenon_pipeline_commit(ring, lap & 1);
    } else {
      tenon_pipeline_wait(ring, lap & 1);
      tenon_pipeline_release(ring, lap & 1);
    }
  }
  tenon_mbarrier_arrive_if(tenon_tid_x() == 32, done);
}

// Warp 1 waits while warp 0 spins for `value` cycles.
KERNEL(traced) {
  const tenon_shared_t mbarrier = NewMbarrier(1);
  if (tenon_tid_x() / 32 == 1) tenon_mbarrier_wait_parity(mbarrier, 0);  // traced
  if (tenon_tid_x() != 0) return;
  const uint64_t start = tenon_clock64();
  while (tenon_clock64() - start < value) tenon_nanosleep(1000);
  tenon_mbarrier_arrive(mbarrier);
}
