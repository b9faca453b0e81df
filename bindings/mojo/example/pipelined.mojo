"""Sums the columns of a matrix. One thread fills a ring of tiles by TMA, and 128 read them."""

import tenon

comptime COLUMNS = 128  # a consumer thread for each
comptime TILE_ROWS = 32
comptime BLOCK_ROWS = 16 * TILE_ROWS
comptime Tiles = tenon.Pipeline[stages=3, stage_bytes = TILE_ROWS * COLUMNS * 4]


@__llvm_arg_metadata(matrix, `nvvm.grid_constant`)
def column_sums(matrix: tenon.TensorMap, sums: Pointer[UInt32, MutAnyOrigin]):
    var tiles = Tiles(tenon.dynamic_shared(128))
    var thread = tenon.tid_x()
    if thread == 0:
        tiles.init(commits=1, releases=COLUMNS)
    tenon.sync_threads()

    var first_row = tenon.ctaid_x() * BLOCK_ROWS
    if thread == COLUMNS:  # the producer
        for row in range(first_row, first_row + BLOCK_ROWS, TILE_ROWS):
            var stage = tiles.acquire()
            stage.commit(bytes=UInt32(Tiles.stage_bytes))
            tenon.cp_async_bulk_tensor_2d_load(stage.tile, matrix, 0, row, stage.full_barrier())
    elif thread < COLUMNS:  # the consumers
        var sum: UInt32 = 0
        for _ in range(BLOCK_ROWS // TILE_ROWS):
            var stage = tiles.wait()
            var tile = tenon.shared_as[UInt32](stage.tile)
            comptime for row in range(UInt32(TILE_ROWS)):
                sum += tile[unsafe_offset=row * COLUMNS + thread]
            stage.release()
        tenon.red_global_add_u32(sums.unsafe_offset(thread), sum)


def main() raises:
    var device = tenon.Device()
    var rows = 1_000 if device.is_simulator() else 1_000_000
    var values = [UInt32(i % 1001) for i in range(rows * COLUMNS)]
    var matrix = device.upload(values).tensor_map(shape=[rows, COLUMNS], box=[TILE_ROWS, COLUMNS])
    var sums = device.zeros[DType.uint32](COLUMNS)
    var blocks = (rows + BLOCK_ROWS - 1) // BLOCK_ROWS  # TMA gives zeros past the last row
    comptime threads = COLUMNS + 32
    comptime shared = Tiles.bytes + 128  # with room to align it
    device.launch[column_sums](
        matrix, sums, grid_dim=blocks, block_dim=threads, shared_mem_bytes=shared
    )

    var expected = List[UInt32](length=COLUMNS, fill=0)
    for i in range(len(values)):
        expected[i % COLUMNS] += values[i]
    if sums.read() != expected:
        raise Error("the sums are wrong")
    print("Summed", rows, "rows on", device.name())

    if not device.is_simulator():
        var time = device.microseconds[column_sums](
            matrix, sums, grid_dim=blocks, block_dim=threads, shared_mem_bytes=shared
        )
        print(Int(time), "microseconds,", Int(Float64(4 * len(values)) / time / 1000), "GB/s")
