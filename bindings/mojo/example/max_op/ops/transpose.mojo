"""Transposes each matrix of a batch. TMA loads a tile, and the block stores it turned over."""

import tenon
from extensibility import InputTensor, OutputTensor, register
from layout import TileTensor
from max.gpu.host import DeviceContext, Dim
from std.math import ceildiv

comptime TILE = 32
comptime SHARED_BYTES = 1024 + 4 * TILE * TILE + 8  # alignment, the tile and an mbarrier
comptime Source = TileTensor[DType.float32, address_space=AddressSpace.GENERIC, ...]
comptime Floats = Pointer[Float32, MutAnyOrigin]


@__llvm_arg_metadata(source, `nvvm.grid_constant`)
def transpose_tile(source: tenon.TensorMap, result: Floats, rows: Int64, columns: Int64):
    var tiles = tenon.ScatterGather[DType.float32, TILE, TILE, swizzle_bytes=128]()
    var tile = tenon.dynamic_shared(1024)
    var mbarrier = tile + tiles.bytes()
    var column = TILE * tenon.ctaid_x()
    var row = TILE * tenon.ctaid_y()
    var batch = tenon.ctaid_z()
    var lane = tenon.tid_x()
    if lane == 0:
        tenon.mbarrier_init(mbarrier, 1)
        tenon.fence_mbarrier_init()
        tenon.mbarrier_arrive_expect_tx(mbarrier, tiles.bytes())
        tenon.cp_async_bulk_tensor_3d_load(tile, source, column, row, batch, mbarrier)
    tenon.sync_threads()
    tenon.mbarrier_wait_parity(mbarrier, 0)
    for i in range(UInt32(TILE)):
        if Int64(row + lane) < rows and Int64(column + i) < columns:
            var at = (Int64(batch) * columns + Int64(column + i)) * rows + Int64(row + lane)
            result[unsafe_offset=at] = tenon.ld_shared_f32(tiles.address(tile, lane, i))


def grid(source: Source) -> Dim:
    var rows = Int(source.dim[1]())
    var columns = Int(source.dim[2]())
    return Dim(ceildiv(columns, TILE), ceildiv(rows, TILE), Int(source.dim[0]()))


def on_gpu(result: Floats, source: Source, context: DeviceContext) raises:
    var map: tenon.TensorMap
    with context.push_context():  # a map is made for the thread's current GPU
        map = tenon.TensorMap(source, box=[1, TILE, TILE], swizzle_bytes=128)
    context.enqueue_function[transpose_tile](
        map,
        result,
        Int64(source.dim[1]()),
        Int64(source.dim[2]()),
        grid_dim=grid(source),
        block_dim=TILE,
        shared_mem_bytes=SHARED_BYTES,
    )


def in_simulator(result: Floats, source: Source) raises:
    """For a graph on the CPU, so that the op can be tested with no GPU."""
    var simulator = tenon.Device.simulator()
    var count = source.num_elements()
    var given = simulator.upload(Span(unsafe_ptr=source.ptr, length=count))
    var turned = simulator.empty[DType.float32](count)
    var shape = [Int(source.dim(i)) for i in range(3)]
    simulator.launch[transpose_tile](
        given.tensor_map(shape=shape, box=[1, TILE, TILE], swizzle_bytes=128),
        turned,
        Int64(shape[1]),
        Int64(shape[2]),
        grid_dim=grid(source),
        block_dim=TILE,
        shared_mem_bytes=SHARED_BYTES,
    )
    Span(unsafe_ptr=result, length=count).copy_from(turned.read())


@register("tenon_transpose")
struct Transpose:
    @staticmethod
    def execute[
        target: StaticString
    ](
        result: OutputTensor[dtype=DType.float32, rank=3, ...],
        source: InputTensor[dtype=DType.float32, rank=3, ...],
        context: DeviceContext,
    ) raises:
        comptime if target == "gpu":
            on_gpu(result.unsafe_ptr(), source.to_tile_tensor(), context)
        else:
            in_simulator(result.unsafe_ptr(), source.to_tile_tensor())
