"""The conformance cases in Warp. `tenon-conform --list` has their conventions."""

import tenon.warp as tn
import warp as wp

wp.set_module_options({"enable_backward": False})


@wp.func
def word(base: wp.uint64, index: int):
    return base + wp.uint64(4 * index)


@wp.kernel(grid_stride=False)
def ranks_and_barriers(slots: wp.uint64, cluster_size: int):
    words = wp.array(ptr=slots, shape=(1024,), dtype=wp.int32)
    thread, block = int(tn.tid_x()), int(tn.ctaid_x())
    rank = int(tn.block_rank_in_cluster())
    next_block = block - rank + (rank + 1) % cluster_size
    words[128 * block + thread] = 1000 * rank + thread
    tn.cluster_sync()
    value = words[128 * next_block + thread]
    tn.cluster_arrive()
    tn.cluster_wait()
    words[128 * block + thread] = value


@wp.kernel(grid_stride=False)
def ring_exchange(out: wp.uint64):
    thread, block = int(tn.tid_x()), int(tn.ctaid_x())
    own = tn.shared_alloc(512) + 4 * thread
    next_rank = (int(tn.cluster_ctarank()) + 1) % int(tn.cluster_nctarank())
    tn.cluster_sync()
    tn.st_peer_u32(tn.map_shared_rank(own, next_rank), 1000 * block + thread)
    tn.cluster_sync()
    tn.st_global_u32(word(out, 128 * block + thread), tn.ld_shared_u32(own))


@wp.kernel(grid_stride=False)
def work_loop(counts: wp.uint64, state: wp.uint64, pieces: int):
    loop = tn.shared_alloc(tn.WORK_BYTES)
    piece = tn.work_first(loop, state, pieces)
    while piece >= 0:
        tn.red_global_add_u32(word(counts, piece), 1)
        piece = tn.work_next(loop)


@wp.kernel(grid_stride=False)
def tma_multicast_load(tensor_map: wp.uint64, out: wp.uint64):
    thread, block = int(tn.tid_x()), int(tn.ctaid_x())
    tile, mbarrier = tn.shared_alloc(512, 128), tn.shared_alloc(8, 8)
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.cluster_sync()
    if thread == 0:
        tn.mbarrier_arrive_expect_tx(mbarrier, 512)
        if tn.block_rank_in_cluster() == 0:
            row = block // 2 * 4
            tn.cp_async_bulk_tensor_2d_load_multicast(tile, tensor_map, 0, row, mbarrier, 0b11)
    tn.mbarrier_wait_parity(mbarrier, 0)
    tn.st_global_u32(word(out, 128 * block + thread), tn.ld_shared_u32(tile + 4 * thread))
    tn.cluster_sync()


@wp.kernel(grid_stride=False)
def gather_rows(
    matrix: wp.uint64,
    rows: wp.int64,
    columns: wp.int64,
    pitch: wp.int64,
    indices: wp.uint64,
    count: wp.int64,
    out: wp.uint64,
    out_columns: wp.int64,
):
    thread, row, column = tn.tid_x(), 32 * int(tn.ctaid_x()), 64 * int(tn.ctaid_y())
    tile = tn.shared_alloc(4096, 128)
    layout = tn.tile_layout(32, 64, 2, 128)
    own = wp.array(ptr=word(indices, row), shape=(32,), dtype=wp.int32)
    left, out_pitch = count - wp.int64(row), wp.int64(2) * out_columns
    tn.gather_tile_i32(tile, layout, matrix, rows, columns, pitch, own, left, column, thread, 128)
    tn.tile_wait(0, 128)
    tn.store_tile(tile, layout, out, count, out_columns, out_pitch, row, column, thread, 128)
