"""The conformance cases in TileLang. `tenon-conform --list` has their conventions."""

import tenon.tilelang as tn
import tilelang.language as T

# TileLang simplifies with a grid's size and a buffer's, so these are the largest.
BLOCKS, MANY = 1 << 15, 1 << 24


@T.prim_func
def ranks_and_barriers(slots: T.Tensor((8, 128), "int32"), cluster_size: T.int32):
    with T.Kernel(8, threads=128) as block:
        thread = T.get_thread_binding()
        rank = T.cast(tn.block_rank_in_cluster(), "int32")
        slots[block, thread] = 1000 * rank + thread
        tn.cluster_sync()
        value = T.alloc_var("int32")
        value = slots[block - rank + (rank + 1) % cluster_size, thread]
        tn.cluster_arrive()
        tn.cluster_wait()
        slots[block, thread] = value


@T.prim_func
def ring_exchange(out: T.Tensor((BLOCKS, 128), "int32")):
    with T.Kernel(BLOCKS, threads=128) as block:
        thread = T.get_thread_binding()
        words = T.alloc_shared(128, "int32")
        next_rank = (tn.cluster_ctarank() + 1) % tn.cluster_nctarank()
        tn.cluster_sync()
        tn.st_peer_u32(tn.map_shared_rank(words[thread], next_rank), 1000 * block + thread)
        tn.cluster_sync()
        T.copy(words, out[block, :], disable_tma=True)


@T.prim_func
def work_loop(counts: T.Tensor(MANY, "int32"), state: T.int64, pieces: T.int32):
    with T.Kernel(BLOCKS, threads=128):
        loop = T.alloc_shared(tn.WORK_BYTES, "uint8")
        piece = T.alloc_var("int32")
        piece = tn.work_first(loop, state, pieces)
        while piece >= 0:
            T.atomic_add(counts[piece], 1)
            piece = tn.work_next(loop)


@T.prim_func
def tma_multicast_load(tensor_map: T.int64, out: T.Tensor((8, 128), "uint32")):
    with T.Kernel(8, threads=128) as block:
        thread = T.get_thread_binding()
        tile = tn.shared_alloc(512, 128)
        mbarrier = tn.shared_alloc(8, 8)
        tn.mbarrier_init_if(thread == 0, mbarrier, 1)
        tn.fence_mbarrier_init()
        tn.cluster_sync()
        if thread == 0:
            tn.mbarrier_arrive_expect_tx(mbarrier, 512)
            if tn.block_rank_in_cluster() == 0:
                row = block // 2 * 4
                tn.cp_async_bulk_tensor_2d_load_multicast(tile, tensor_map, 0, row, mbarrier, 0b11)
        tn.mbarrier_wait_parity(mbarrier, 0)
        out[block, thread] = tn.ld_shared_u32(tile + 4 * thread)
        tn.cluster_sync()


@T.prim_func
def gather_rows(
    matrix: T.Tensor(MANY, "uint16"),
    rows: T.int64,
    columns: T.int64,
    pitch: T.int64,
    indices: T.Tensor(MANY, "int32"),
    count: T.int64,
    out: T.Tensor(MANY, "uint16"),
    out_columns: T.int64,
):
    with T.Kernel(BLOCKS, BLOCKS, threads=128) as (x, y):
        thread, row, column = T.get_thread_binding(), 32 * x, 64 * y
        tile = tn.shared_alloc(4096, 128)
        layout = tn.tile_layout(32, 64, 2, 128)
        tn.gather_tile_i32(
            tile,
            layout,
            matrix,
            rows,
            columns,
            pitch,
            indices[row],
            count - row,
            column,
            thread,
            128,
        )
        tn.tile_wait(0, 128)
        tn.store_tile(
            tile, layout, out, count, out_columns, 2 * out_columns, row, column, thread, 128
        )
