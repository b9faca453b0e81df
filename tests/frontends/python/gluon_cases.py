"""The conformance cases in Gluon. `tenon-conform --list` has their conventions."""

import tenon.triton as tn
import triton_cases
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def thread_numbers():
    return gl.arange(0, 128, gl.BlockedLayout([1], [32], [4], [0]))


@tn.gluon_jit
def ranks_and_barriers(slots, cluster_size):
    threads, block = thread_numbers(), gl.program_id(0)
    rank = tn.block_rank_in_cluster()
    next_block = block - rank + (rank + 1) % cluster_size
    gl.store(slots + 128 * block + threads, 1000 * rank + threads)
    tn.cluster_sync()
    values = gl.load(slots + 128 * next_block + threads)
    tn.cluster_arrive()
    tn.cluster_wait()
    gl.store(slots + 128 * block + threads, values)


@tn.gluon_jit
def ring_exchange(out):
    threads, block = thread_numbers(), gl.program_id(0)
    words = tn.shared_alloc(512) + 4 * threads
    next_rank = (tn.cluster_ctarank() + 1) % tn.cluster_nctarank()
    tn.cluster_sync()
    tn.st_peer_u32(tn.map_shared_rank(words, next_rank), 1000 * block + threads)
    tn.cluster_sync()
    gl.store(out + 128 * block + threads, tn.ld_shared_u32(words))


@tn.gluon_jit
def tma_multicast_load(tensor_map, out):
    tile = tn.shared_alloc(512, 128)
    mbarrier = tn.shared_alloc(8, 8)
    threads, block = thread_numbers(), gl.program_id(0)
    first = tn.tid_x() == 0
    tn.mbarrier_init_if(first, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.cluster_sync()
    tn.mbarrier_arrive_expect_tx_if(first, mbarrier, 512)
    sends = first & (tn.block_rank_in_cluster() == 0)
    tn.cp_async_bulk_tensor_2d_load_multicast_if(
        sends, tile, tensor_map, 0, block // 2 * 4, mbarrier, 0b11
    )
    tn.mbarrier_wait_parity(mbarrier, 0)
    gl.store(out + 128 * block + threads, tn.ld_shared_u32(tile + 4 * threads))
    tn.cluster_sync()


# These two have no tensors, and so no layouts.
work_loop = tn.gluon_jit(triton_cases.work_loop.fn)
gather_rows = tn.gluon_jit(triton_cases.gather_rows.fn)
