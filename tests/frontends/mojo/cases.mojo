"""The conformance cases in Mojo. `tenon-conform --list` has their conventions."""

import tenon
from std.utils import StaticTuple
from tenon import Accumulator, Matrix, ScatterGather, TensorMap

comptime Global[T: AnyType] = Pointer[T, MutAnyOrigin]


@export
def ranks_and_barriers(slots: Global[UInt32], cluster_size: UInt32) abi("C"):
    var thread = tenon.tid_x()
    var block = tenon.ctaid_x()
    var rank = UInt32(tenon.block_rank_in_cluster())
    var next_block = block - rank + (rank + 1) % cluster_size
    slots[unsafe_offset=128 * block + thread] = 1000 * rank + thread
    tenon.cluster_sync()
    var value = slots[unsafe_offset=128 * next_block + thread]
    tenon.cluster_arrive()
    tenon.cluster_wait()
    slots[unsafe_offset=128 * block + thread] = value


@export
def ring_exchange(result: Global[UInt32]) abi("C"):
    var cluster = tenon.this_cluster()
    var thread = tenon.tid_x()
    var word = tenon.dynamic_shared(16) + 4 * thread
    var next_rank = (cluster.block_rank() + 1) % cluster.num_blocks()
    cluster.sync()
    tenon.st_peer_u32(cluster.map_shared_rank(word, next_rank), 1000 * tenon.ctaid_x() + thread)
    cluster.sync()
    result[unsafe_offset=128 * tenon.ctaid_x() + thread] = tenon.ld_shared_u32(word)


@export
def work_loop(counts: Global[UInt32], state: Global[UInt64], pieces: UInt32) abi("C"):
    for piece in tenon.WorkLoop(tenon.dynamic_shared(16), state, pieces):
        tenon.red_global_add_u32(counts.unsafe_offset(piece), 1)


@export
def tma_multicast_load(map: Global[TensorMap], result: Global[UInt32]) abi("C"):
    var tiles = ScatterGather[DType.uint32, 4, 32]()
    var cluster = tenon.this_cluster()
    var tile = tenon.dynamic_shared(128)
    var mbarrier = tile + tiles.bytes()
    var thread = tenon.tid_x()
    var block = tenon.ctaid_x()
    tenon.mbarrier_init_if(thread == 0, mbarrier, 1)
    tenon.fence_mbarrier_init()
    cluster.sync()
    if thread == 0:
        var row = Int32(block // 2 * 4)
        tiles.load_tile[2](tile, map, mbarrier, column=0, row=row, rank=cluster.block_rank())
        tenon.tile_arrive(mbarrier)
    tenon.tile_wait_mbarrier(mbarrier, 0)
    var token = cluster.barrier_arrive()
    var word = tenon.ld_shared_u32(tiles.address(tile, thread // 32, thread % 32))
    result[unsafe_offset=128 * block + thread] = word
    cluster.barrier_wait(token^)


@export
def gather_rows(
    matrix: Global[UInt16],
    rows: Int64,
    columns: Int64,
    pitch_bytes: Int64,
    indices: Global[Int32],
    count: Int64,
    result: Global[UInt16],
    result_columns: Int64,
) abi("C"):
    var tiles = ScatterGather[DType.uint16, 32, 64, swizzle_bytes=128]()
    var tile = tenon.dynamic_shared(128)
    var row = 32 * Int64(tenon.ctaid_x())
    var column = 64 * Int64(tenon.ctaid_y())
    var source = Matrix(matrix, rows, columns, pitch_bytes)
    tiles.gather(tile, source, indices.unsafe_offset(row), count - row, column=column)
    tiles.wait()
    tiles.store_tile(tile, Matrix(result, count, result_columns), row=row, column=column)


@export
def wgmma_gemm_tile(
    a: Global[TensorMap], b: Global[TensorMap], c: Global[Float32], n: UInt32, k: UInt32
) abi("C"):
    """With A in registers, unlike `frontend_gemm`."""
    var tiles = ScatterGather[DType.bfloat16, 64, 64, swizzle_bytes=128]()
    var a_tile = tenon.dynamic_shared(1024)
    var b_tile = a_tile + tiles.bytes()
    var mbarrier = b_tile + tiles.bytes()
    var thread = tenon.tid_x()
    var row = 64 * tenon.ctaid_y()
    var column = 64 * tenon.ctaid_x()
    tenon.mbarrier_init_if(thread == 0, mbarrier, 1)
    tenon.fence_mbarrier_init()
    tenon.sync_threads()

    var sums = Accumulator[64]()
    for step in range(k // 64):
        if thread == 0:
            tiles.load_tile(a_tile, a, mbarrier, column=Int32(64 * step), row=Int32(row))
            tiles.load_tile(b_tile, b, mbarrier, column=Int32(64 * step), row=Int32(column))
            tenon.tile_arrive(mbarrier)
        tenon.tile_wait_mbarrier(mbarrier, step % 2)
        comptime for i in range(UInt32(4)):
            var fragment = SIMD[DType.bfloat16, 8]()
            tenon.ldmatrix_m8n8_x4_b16(
                Pointer(to=fragment).unsafe_bitcast[UInt32](),
                tiles.address(
                    a_tile, thread // 32 * 16 + thread % 16, 16 * i + thread % 32 // 16 * 8
                ),
            )
            sums.fence()
            sums.multiply(fragment, tenon.wgmma_descriptor_k_major(b_tile + 32 * i, 128))
        sums.commit()
        sums.wait()
        tenon.fence_proxy_async_shared()
        tenon.sync_threads()
    comptime for i in range(sums.count):
        var offset = (row + sums.row(thread, i)) * n + column + sums.column(thread, i)
        c[unsafe_offset=offset] = sums.values[i]


@export
@__llvm_metadata(`nvvm.maxntid`=StaticTuple[Int32, 1](384), `nvvm.minctasm`=SIMDLength(1))
def frontend_gemm(
    a: Global[TensorMap], b: Global[TensorMap], c: Global[TensorMap], k: UInt32
) abi("C"):
    """The algorithm of tests/conformance/frontend_gemm/kernel.cc."""
    comptime STAGES = 4
    comptime BOX_BYTES = 64 * 128
    comptime A_BYTES = 2 * BOX_BYTES
    comptime STAGE_BYTES = A_BYTES + 4 * BOX_BYTES
    var tiles = tenon.dynamic_shared(1024)
    var barriers = tiles + STAGES * STAGE_BYTES
    var thread = tenon.tid_x()
    var row = Int32(128 * tenon.ctaid_x())
    var column = Int32(256 * tenon.ctaid_y())
    var warpgroup = tenon.shfl_sync_idx_u32(0xFFFFFFFF, thread // 128, 0)
    tenon.pipeline_init_if(thread == 0, barriers, STAGES, 1, 8)
    tenon.sync_threads()

    var cursor: UInt32 = 0
    var depth: UInt32 = 0
    if warpgroup == 2:
        tenon.setmaxnreg_dec[40]()
        while thread == 256 and depth < k:
            var stage = tiles + tenon.pipeline_stage(cursor) * STAGE_BYTES
            var full = tenon.pipeline_full_barrier(barriers, cursor)
            tenon.pipeline_acquire(barriers, cursor)
            tenon.pipeline_commit_tx(barriers, cursor, STAGE_BYTES)
            tenon.cp_async_bulk_tensor_2d_load(stage, a, Int32(depth), row, full)
            tenon.cp_async_bulk_tensor_2d_load(stage + A_BYTES, b, Int32(depth), column, full)
            cursor = tenon.pipeline_next(cursor, STAGES)
            depth += 64
    else:
        tenon.setmaxnreg_inc[232]()
        var sums = Accumulator[256]()
        var previous: UInt32 = 0
        while depth < k:
            var stage = tiles + tenon.pipeline_stage(cursor) * STAGE_BYTES
            var a_tile = tenon.wgmma_descriptor_k_major(stage + warpgroup * BOX_BYTES, 128)
            var b_tile = tenon.wgmma_descriptor_k_major(stage + A_BYTES, 128)
            tenon.pipeline_wait(barriers, cursor)
            sums.fence()
            comptime for i in range(UInt32(4)):
                sums.multiply[DType.bfloat16](
                    tenon.wgmma_descriptor_advance(a_tile, 32 * i),
                    tenon.wgmma_descriptor_advance(b_tile, 32 * i),
                )
            sums.commit()
            sums.wait[pending=1]()
            tenon.pipeline_release_unfenced_if(depth != 0 and thread % 32 == 0, barriers, previous)
            previous = cursor
            cursor = tenon.pipeline_next(cursor, STAGES)
            depth += 64
        sums.wait()

        var result = tiles + warpgroup * 4 * BOX_BYTES
        tenon.bar_sync(1, 256)
        sums.store[DType.bfloat16](result, 128)
        tenon.bar_sync(2 + warpgroup, 128)
        if thread % 128 == 0:
            comptime for box in range(4):
                tenon.cp_async_bulk_tensor_2d_store(
                    c,
                    column + Int32(64 * box),
                    row + Int32(64 * warpgroup),
                    result + UInt32(box * BOX_BYTES),
                )
            tenon.cp_async_bulk_commit_group()
            tenon.cp_async_bulk_wait_group_read[0]()
