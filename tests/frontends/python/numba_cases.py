"""The conformance cases in Numba. `tenon-conform --list` has their conventions."""

from importlib.util import find_spec

import tenon.numba as tn

if find_spec("numba_cuda_mlir"):
    from numba_cuda_mlir import carray, cuda
    from numba_cuda_mlir.types import CPointer, float32, int32, int64, uint16, uint32, voidptr
else:
    from numba import cuda
    from numba.cuda.np.numpy_support import carray
    from numba.cuda.types import CPointer, float32, int32, int64, uint16, uint32, voidptr


def ranks_and_barriers(slots, cluster_size):
    thread, block = cuda.threadIdx.x, cuda.blockIdx.x
    rank = tn.block_rank_in_cluster()
    next_block = block - rank + uint32(rank + 1) % cluster_size
    slots[128 * block + thread] = 1000 * rank + thread
    tn.cluster_sync()
    value = slots[128 * int32(next_block) + thread]
    tn.cluster_arrive()
    tn.cluster_wait()
    slots[128 * block + thread] = value


def ring_exchange(out):
    thread, block = cuda.threadIdx.x, cuda.blockIdx.x
    words = cuda.shared.array(128, uint32)
    next_rank = (tn.cluster_ctarank() + 1) % tn.cluster_nctarank()
    tn.cluster_sync()
    word = tn.shared_address(words) + 4 * thread
    tn.st_peer_u32(tn.map_shared_rank(word, next_rank), 1000 * block + thread)
    tn.cluster_sync()
    out[128 * block + thread] = words[thread]


def work_loop(counts, state, pieces):
    loop = tn.dynamic_shared(16)
    piece = tn.work_first(loop, state, pieces)
    while piece >= 0:
        tn.red_global_add_u32(counts + 4 * uint32(piece), 1)
        piece = tn.work_next(loop)


def tma_multicast_load(tensor_map, out):
    thread, block = cuda.threadIdx.x, cuda.blockIdx.x
    tile = tn.dynamic_shared(128)
    mbarrier = tile + 512
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.cluster_sync()
    if thread == 0:
        tn.mbarrier_arrive_expect_tx(mbarrier, 512)
        if tn.block_rank_in_cluster() == 0:
            row = block // 2 * 4
            tn.cp_async_bulk_tensor_2d_load_multicast(tile, tensor_map, 0, row, mbarrier, 0b11)
    tn.mbarrier_wait_parity(mbarrier, 0)
    out[128 * block + thread] = tn.ld_shared_u32(tile + 4 * thread)
    tn.cluster_sync()


def gather_rows(matrix, rows, columns, pitch_bytes, indices, count, out, out_columns):
    thread, row, column = cuda.threadIdx.x, 32 * cuda.blockIdx.x, 64 * cuda.blockIdx.y
    tile = tn.dynamic_shared(128)
    layout = tn.tile_layout(32, 64, 2, 128)
    own = carray(indices, count)[row:]
    tn.gather_tile_i32(
        tile, layout, matrix, rows, columns, pitch_bytes, own, count - row, column, thread, 128
    )
    tn.tile_wait(0, 128)
    tn.store_tile(tile, layout, out, count, out_columns, 2 * out_columns, row, column, thread, 128)


def wgmma_gemm_tile(a, b, c, n, k):
    thread, row, column = cuda.threadIdx.x, 64 * cuda.blockIdx.y, 64 * cuda.blockIdx.x
    a_tile = tn.dynamic_shared(1024)
    b_tile = a_tile + 8192
    mbarrier = b_tile + 8192
    tn.mbarrier_init_if(thread == 0, mbarrier, 1)
    tn.fence_mbarrier_init()
    tn.sync_threads()

    sums = cuda.local.array(32, float32)
    for i in range(32):
        sums[i] = 0
    for step in range(k // 64):
        if thread == 0:
            tn.mbarrier_arrive_expect_tx(mbarrier, 2 * 8192)
            tn.cp_async_bulk_tensor_2d_load(a_tile, a, 64 * step, row, mbarrier)
            tn.cp_async_bulk_tensor_2d_load(b_tile, b, 64 * step, column, mbarrier)
        tn.mbarrier_wait_parity(mbarrier, step % 2)
        tn.wgmma_fence_f32(sums, 32)
        for offset in range(0, 128, 32):
            a_part = tn.wgmma_descriptor_k_major(a_tile + offset, 128)
            b_part = tn.wgmma_descriptor_k_major(b_tile + offset, 128)
            tn.wgmma_mma_async_m64n64k16_f32_bf16_bf16_ss(sums, a_part, b_part, 1, 0)
        tn.wgmma_commit_group()
        tn.wgmma_wait_group_f32(sums, 32, 0)
        tn.sync_threads()
    for i in range(32):
        y = row + tn.fragment_accumulator_row(thread, i)
        c[y * n + column + tn.fragment_accumulator_column(thread, i)] = sums[i]


TYPES = {
    "ranks_and_barriers": [CPointer(uint32), uint32],
    "ring_exchange": [CPointer(uint32)],
    "work_loop": [int64, "state", uint32],
    "tma_multicast_load": [voidptr, CPointer(uint32)],
    "gather_rows": [voidptr, int64, int64, int64, CPointer(int32), int64, CPointer(uint16), int64],
    "wgmma_gemm_tile": [voidptr, voidptr, CPointer(float32), uint32, uint32],
}
