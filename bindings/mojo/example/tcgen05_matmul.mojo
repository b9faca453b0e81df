"""C = A B^T on Blackwell. TMA fills a ring of stages, and tcgen05 multiplies into tensor memory."""

import tenon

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
            tenon.cp_async_bulk_tensor_2d_load(stage, a, depth, row, full)
            tenon.cp_async_bulk_tensor_2d_load(stage + OPERAND_BYTES, b, depth, column, full)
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


def main() raises:
    comptime M = 300
    comptime N = 200
    comptime K = 328
    var device = tenon.Device()
    var a = device.upload([BFloat16(i % 7) for i in range(M * K)])
    var b = device.upload([BFloat16(i % 5) for i in range(N * K)])
    var c = device.empty[DType.float32](M * N)
    device.launch[tcgen05_matmul](
        a.tensor_map(shape=[M, K], box=[TILE, K_BLOCK], swizzle_bytes=128),
        b.tensor_map(shape=[N, K], box=[TILE, K_BLOCK], swizzle_bytes=128),
        c,
        Int32(M),
        Int32(N),
        Int32(K),
        grid_dim=((M + TILE - 1) // TILE, (N + TILE - 1) // TILE),
        block_dim=TILE,
        shared_mem_bytes=SHARED_BYTES,
    )
    for i, value in enumerate(c.read()):
        var sum = 0
        for depth in range(K):
            sum += (i // N * K + depth) % 7 * ((i % N * K + depth) % 5)
        if value != Float32(sum):
            raise Error("element ", i, " is wrong")
    print("Multiplied", M, "by", N, "by", K, "on", device.name())
