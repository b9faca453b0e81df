"""The conformance cases in Triton. `tenon-conform --list` has their conventions."""

import tenon.triton as tn
import triton.language as tl


@tn.jit
def ranks_and_barriers(slots, cluster_size):
    threads = tl.arange(0, 128)
    block = tl.program_id(0)
    rank = tn.block_rank_in_cluster()
    next_block = block - rank + (rank + 1) % cluster_size
    tl.store(slots + 128 * block + threads, 1000 * rank + threads)
    tn.cluster_sync()
    values = tl.load(slots + 128 * next_block + threads)
    tn.cluster_arrive()
    tn.cluster_wait()
    tl.store(slots + 128 * block + threads, values)


@tn.jit
def ring_exchange(out):
    threads = tl.arange(0, 128)
    block = tl.program_id(0)
    words = tn.shared_alloc(512) + 4 * threads
    next_rank = (tn.cluster_ctarank() + 1) % tn.cluster_nctarank()
    tn.cluster_sync()
    tn.st_peer_u32(tn.map_shared_rank(words, next_rank), 1000 * block + threads)
    tn.cluster_sync()
    tl.store(out + 128 * block + threads, tn.ld_shared_u32(words))


@tn.jit
def work_loop(counts, state: tn.State, pieces):
    loop = tn.shared_alloc(tn.WORK_BYTES)
    piece = tn.work_first(loop, state, pieces)
    while piece >= 0:
        tn.red_global_add_u32(counts + piece, 1)
        piece = tn.work_next(loop)


@tn.jit
def tma_multicast_load(tensor_map, out):
    tile = tn.shared_alloc(512, 128)
    mbarrier = tn.shared_alloc(8, 8)
    threads = tl.arange(0, 128)
    block = tl.program_id(0)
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
    tl.store(out + 128 * block + threads, tn.ld_shared_u32(tile + 4 * threads))
    tn.cluster_sync()


@tn.jit
def gather_rows(matrix, rows, columns, pitch_bytes, indices, count, out, out_columns):
    tile = tn.shared_alloc(4096, 128)
    layout = tn.tile_layout(32, 64, 2, 128)
    row = 32 * tl.program_id(0)
    column = 64 * tl.program_id(1)
    thread = tn.tid_x()
    tn.gather_tile_i32(
        tile,
        layout,
        matrix,
        rows,
        columns,
        pitch_bytes,
        indices + row,
        count - row,
        column,
        thread,
        128,
    )
    tn.tile_wait(0, 128)
    tn.store_tile(tile, layout, out, count, out_columns, 2 * out_columns, row, column, thread, 128)


TYPES = {
    "ranks_and_barriers": "*u32 i32",
    "ring_exchange": "*u32",
    "work_loop": "*u32 u32",
    "tma_multicast_load": "*u8 *u32",
    "gather_rows": "*u16 i64 i64 i64 *i32 i64 *u16 i64",
}


def ptx_of(kernel, sm):
    names = [name for name in kernel.arg_names if name != "state"]
    signature = dict(zip(names, TYPES[kernel.__name__].split(), strict=True))
    # Left to itself, ptxas spills a word of the gather to fit it in 32 registers.
    return tn.compile(kernel, signature, sm=sm, maxnreg=64).asm["ptx"]
