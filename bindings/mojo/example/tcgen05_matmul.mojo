"""C = A B^T on Blackwell. TMA fills a ring of stages, and tcgen05 multiplies into tensor memory."""

import tenon
from max.gpu.host import DeviceContext

comptime TILE = 128  # rows and columns of C for each block, which has a thread for each row
comptime K_BLOCK = 64  # 128 bytes, the span of the swizzle
comptime STAGES = 3
comptime OPERAND_BYTES = TILE * 128
comptime STAGE_BYTES = 2 * OPERAND_BYTES
comptime SHARED_BYTES = STAGES * STAGE_BYTES + 2048  # with the barriers and the alignment


@__llvm_arg_metadata(a, `nvvm.grid_constant`)
@__llvm_arg_metadata(b, `nvvm.grid_constant`)
def tcgen05_matmul(
    a: tenon.TensorMap,
    b: tenon.TensorMap,
    c: Pointer[Float32, MutAnyOrigin],
    m: Int32,
    n: Int32,
    k: Int32,
):
    var stages = tenon.dynamic_shared(1024)
    var barriers = stages + STAGES * STAGE_BYTES
    var done = barriers + STAGES * tenon.PIPELINE_STAGE_BYTES
    var thread = tenon.tid_x()
    var row = Int32(TILE * tenon.ctaid_x())
    var column = Int32(TILE * tenon.ctaid_y())
    if thread == 0:
        tenon.mbarrier_init(done, 1)
        tenon.pipeline_init(barriers, STAGES, 1, 1)
    var sums = tenon.TensorAccumulator[TILE](slot=done + 8)

    var cursor: UInt32 = 0
    if thread == 0:  # the producer
        for depth in range(Int32(0), k, K_BLOCK):
            var stage = stages + tenon.pipeline_stage(cursor) * STAGE_BYTES
            var full = tenon.pipeline_full_barrier(barriers, cursor)
            tenon.pipeline_acquire(barriers, cursor)
            tenon.pipeline_commit_tx(barriers, cursor, STAGE_BYTES)
            tenon.cp_async_bulk_tensor_2d_load(stage, Pointer(to=a), depth, row, full)
            tenon.cp_async_bulk_tensor_2d_load(
                stage + OPERAND_BYTES, Pointer(to=b), depth, column, full
            )
            cursor = tenon.pipeline_next(cursor, STAGES)
        tenon.pipeline_drain(barriers, cursor, STAGES)  # no commit arrives after the block exits
    elif thread == 32:  # the multiplier
        for depth in range(Int32(0), k, K_BLOCK):
            var stage = stages + tenon.pipeline_stage(cursor) * STAGE_BYTES
            tenon.pipeline_wait(barriers, cursor)
            comptime for i in range(UInt32(4)):
                sums.multiply[DType.bfloat16](
                    tenon.tcgen05_descriptor_k_major(stage + 32 * i, 128),
                    tenon.tcgen05_descriptor_k_major(stage + OPERAND_BYTES + 32 * i, 128),
                    accumulate=depth != 0 or i != 0,
                )
            sums.commit(tenon.pipeline_empty_barrier(barriers, cursor))
            cursor = tenon.pipeline_next(cursor, STAGES)
        sums.commit(done)

    tenon.mbarrier_wait_parity(done, 0)
    row += Int32(sums.row())
    comptime for first in range(0, TILE, 32):
        var values = sums.load[first, 32]()
        comptime for i in range(32):
            var at = column + Int32(first + i)
            if row < m and at < n:
                c[unsafe_offset=Int(row) * Int(n) + Int(at)] = values[i]
    sums.free()


def tiles_of(matrix: Pointer[BFloat16, _], rows: Int, k: Int) raises -> tenon.TensorMap:
    return tenon.TensorMap(
        matrix, rows=rows, columns=k, box_rows=TILE, box_columns=K_BLOCK, swizzle_bytes=128
    )


def main() raises:
    comptime M = 300
    comptime N = 200
    comptime K = 328
    var context = DeviceContext()
    var a = context.enqueue_create_buffer[DType.bfloat16](M * K)
    var b = context.enqueue_create_buffer[DType.bfloat16](N * K)
    var c = context.enqueue_create_buffer[DType.float32](M * N)
    with a.map_to_host() as a_values, b.map_to_host() as b_values:
        for i in range(M * K):
            a_values[i] = BFloat16(i % 7)
        for i in range(N * K):
            b_values[i] = BFloat16(i % 5)

    context.enqueue_function[tcgen05_matmul](
        tiles_of(a.unsafe_ptr(), M, K),
        tiles_of(b.unsafe_ptr(), N, K),
        c,
        Int32(M),
        Int32(N),
        Int32(K),
        grid_dim=((M + TILE - 1) // TILE, (N + TILE - 1) // TILE),
        block_dim=TILE,
        shared_mem_bytes=SHARED_BYTES,
    )
    with c.map_to_host() as values:
        for i in range(M * N):
            var sum = 0
            for depth in range(K):
                sum += (i // N * K + depth) % 7 * ((i % N * K + depth) % 5)
            if values[i] != Float32(sum):
                raise Error("element ", i, " is wrong")
    _ = a^  # a tensor map does not keep its buffer alive
    _ = b^
    print("Multiplied", M, "by", N, "by", K, "on", context.name())
