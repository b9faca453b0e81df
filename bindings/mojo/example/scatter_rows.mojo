"""Clusters take tiles from a work loop, load them by TMA and scatter their rows."""

import tenon
from max.gpu.host import DeviceContext, Dim

comptime ROWS = 1000
comptime COLUMNS = 64
comptime TILE_ROWS = 32
comptime CLUSTER = 2
comptime PIECES = (ROWS + CLUSTER * TILE_ROWS - 1) // (CLUSTER * TILE_ROWS)
comptime Tiles = tenon.ScatterGather[DType.float32, TILE_ROWS, COLUMNS]


@__llvm_arg_metadata(source, `nvvm.grid_constant`)
def scatter_rows(
    source: tenon.TensorMap,
    indices: Pointer[Int32, MutAnyOrigin],
    result: Pointer[Float32, MutAnyOrigin],
    state: Pointer[UInt64, MutAnyOrigin],
):
    var tile = tenon.dynamic_shared(128)
    var loop = tile + Tiles.bytes()
    var mbarrier = loop + tenon.WORK_BYTES
    var leader = tenon.tid_x() == 0
    tenon.mbarrier_init_if(leader, mbarrier, 1)
    tenon.fence_mbarrier_init()

    var tiles = Tiles()
    var parity: UInt32 = 0
    for piece in tenon.WorkLoop(loop, state, PIECES):
        var row = (piece * CLUSTER + tenon.block_rank_in_cluster()) * TILE_ROWS
        if leader:
            tiles.load_tile(tile, source, mbarrier, column=0, row=row)
            tenon.tile_arrive(mbarrier)
        tenon.tile_wait_mbarrier(mbarrier, parity)
        parity ^= 1
        var matrix = tenon.Matrix(result, ROWS, COLUMNS)
        tiles.scatter(tile, matrix, indices.unsafe_offset(row), ROWS - row, column=0)
        tenon.fence_proxy_async_shared()  # these reads come before TMA refills the tile


def main() raises:
    var context = DeviceContext()
    var source = context.enqueue_create_buffer[DType.float32](ROWS * COLUMNS)
    var result = context.enqueue_create_buffer[DType.float32](ROWS * COLUMNS)
    var indices = context.enqueue_create_buffer[DType.int32](ROWS)
    var state = context.enqueue_create_buffer[DType.uint64](1)
    state.enqueue_fill(0)
    with source.map_to_host() as values, indices.map_to_host() as rows:
        for i in range(ROWS * COLUMNS):
            values[i] = Float32(i)
        for row in range(ROWS):
            rows[row] = Int32(row * 7 % ROWS)

    var map = tenon.TensorMap(source.unsafe_ptr(), shape=[ROWS, COLUMNS], box=[TILE_ROWS, COLUMNS])
    context.enqueue_function[scatter_rows](
        map,
        indices,
        result,
        state,
        grid_dim=PIECES * CLUSTER,
        block_dim=128,
        cluster_dim=Dim(CLUSTER),
        shared_mem_bytes=9 * 1024,
    )
    with result.map_to_host() as values:
        for i in range(ROWS * COLUMNS):
            if values[i // COLUMNS * 7 % ROWS * COLUMNS + i % COLUMNS] != Float32(i):
                raise Error("element ", i, " is wrong")
    _ = source^  # a tensor map does not keep its buffer alive
    print("Scattered", ROWS, "rows on", context.name())
