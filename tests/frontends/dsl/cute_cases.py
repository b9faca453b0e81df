"""The conformance cases in CuTe DSL. `tenon-conform --list` has their conventions."""

import tenon.cute as tn
from cutlass import AddressSpace, Float32, Int32, Int64, Uint16, cute
from cutlass.cute.runtime import make_ptr
from cutlass.memory import SmemAllocator


def vector(pointer):
    return cute.make_tensor(pointer, cute.make_layout(1 << 30))


@cute.kernel
def ranks_and_barriers(slots: cute.Pointer, cluster_size: Int32):
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    rank = Int32(tn.block_rank_in_cluster())
    next_block = block - rank + (rank + 1) % cluster_size
    vector(slots)[128 * block + thread] = 1000 * rank + thread
    tn.cluster_sync()
    value = vector(slots)[128 * next_block + thread]
    tn.cluster_arrive()
    tn.cluster_wait()
    vector(slots)[128 * block + thread] = value


@cute.kernel
def ring_exchange(out: cute.Pointer):
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    words = SmemAllocator().allocate_tensor(Int32, cute.make_layout(128))
    next_rank = (tn.cluster_ctarank() + 1) % tn.cluster_nctarank()
    tn.cluster_sync()
    tn.st_peer_u32(tn.map_shared_rank(words.iterator + thread, next_rank), 1000 * block + thread)
    tn.cluster_sync()
    vector(out)[128 * block + thread] = words[thread]


@cute.kernel
def work_loop(counts: cute.Pointer, state: Int64, pieces: Int32):
    loop = SmemAllocator().allocate(tn.WORK_BYTES, 16)
    piece = tn.work_first(loop, state, pieces)
    while piece >= 0:
        tn.red_global_add_u32(counts + piece, 1)
        piece = tn.work_next(loop)


@cute.kernel
def tma_multicast_load(tensor_map: Int64, out: cute.Pointer):
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    allocator = SmemAllocator()
    tile = allocator.allocate_tensor(Int32, cute.make_layout(128), 128)
    mbarrier = allocator.allocate(8, 8)
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.cluster_sync()
    if thread == 0:
        tn.mbarrier_arrive_expect_tx(mbarrier, 512)
        if tn.block_rank_in_cluster() == 0:
            row = block // 2 * 4
            tn.cp_async_bulk_tensor_2d_load_multicast(tile, tensor_map, 0, row, mbarrier, 0b11)
    tn.mbarrier_wait_parity(mbarrier, 0)
    vector(out)[128 * block + thread] = tile[thread]
    tn.cluster_sync()


@cute.kernel
def gather_rows(
    matrix: cute.Pointer,
    rows: Int64,
    columns: Int64,
    pitch: Int64,
    indices: cute.Pointer,
    count: Int64,
    out: cute.Pointer,
    out_columns: Int64,
):
    thread, (x, y, _) = cute.arch.thread_idx()[0], cute.arch.block_idx()
    row, column = 32 * x, 64 * y
    tile = SmemAllocator().allocate(4096, 128)
    layout = tn.tile_layout(32, 64, 2, 128)
    tn.gather_tile_i32(
        tile, layout, matrix, rows, columns, pitch, indices + row, count - row, column, thread, 128
    )
    tn.tile_wait(0, 128)
    tn.store_tile(tile, layout, out, count, out_columns, 2 * out_columns, row, column, thread, 128)


@cute.kernel
def wgmma_gemm_tile(a: Int64, b: Int64, c: cute.Pointer, n: Int32, k: Int32):
    thread, (x, y, _) = cute.arch.thread_idx()[0], cute.arch.block_idx()
    allocator = SmemAllocator()
    a_tile, b_tile = allocator.allocate(8192, 1024), allocator.allocate(8192, 1024)
    mbarrier = allocator.allocate(8, 8)
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.sync_threads()

    sums = cute.make_rmem_tensor(32, Float32)
    sums.fill(0.0)
    for step in range(k // 64):
        if thread == 0:
            tn.mbarrier_arrive_expect_tx(mbarrier, 2 * 8192)
            tn.cp_async_bulk_tensor_2d_load(a_tile, a, 64 * step, 64 * y, mbarrier)
            tn.cp_async_bulk_tensor_2d_load(b_tile, b, 64 * step, 64 * x, mbarrier)
        tn.mbarrier_wait_parity(mbarrier, step % 2)
        tn.wgmma_fence_f32(sums, 32)
        for offset in range(0, 128, 32, unroll_full=True):
            a_part = tn.wgmma_descriptor_k_major(a_tile + offset, 128)
            b_part = tn.wgmma_descriptor_k_major(b_tile + offset, 128)
            tn.wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(sums, a_part, b_part, 1, 0)
        tn.wgmma_commit_group()
        tn.wgmma_wait_group_f32(sums, 32, 0)
        tn.sync_threads()
    for i in range(32, unroll_full=True):
        row = 64 * y + Int32(tn.fragment_accumulator_row(thread, i))
        vector(c)[row * n + 64 * x + Int32(tn.fragment_accumulator_column(thread, i))] = sums[i]


WORDS, HALVES, FLOATS = (make_ptr(t, 0, AddressSpace.gmem) for t in (Int32, Uint16, Float32))
PARAMETERS = {
    "ranks_and_barriers": (WORDS, Int32),
    "ring_exchange": (WORDS,),
    "work_loop": (WORDS, Int64, Int32),
    "tma_multicast_load": (Int64, WORDS),
    "gather_rows": (HALVES, Int64, Int64, Int64, WORDS, Int64, HALVES, Int64),
    "wgmma_gemm_tile": (Int64, Int64, FLOATS, Int32, Int32),
}
