"""Kernels in Mojo's own idioms, and the host layer's refusals."""

import tenon
from layout import TileTensor, coord, row_major
from layout.tma_async import TMATensorTile
from max.gpu.host.nvidia.tma import TMADescriptor
from std.memory import stack_allocation
from std.sys import size_of
from std.testing import assert_equal, assert_raises
from tenon import Accumulator, Device, Matrix, Operand, TensorMap
from tenon.tensor_map import describe

comptime Global[T: AnyType] = Pointer[T, MutAnyOrigin]
comptime SHARED = AddressSpace.SHARED


def shared_values(result: Global[UInt32]):
    """Each way of naming one shared array writes a word of it, and a peer reads them."""
    var words = stack_allocation[8, DType.uint32, address_space=SHARED]()
    var tensor = TileTensor(words, row_major[4, 2]())
    var rank = tenon.block_rank_in_cluster()
    tenon.st_shared_u32(words, 10 + rank)
    tenon.st_shared_u32(tensor.tile[1, 2](1, 0), 20 + rank)
    tenon.st_shared_u32(tensor.tile[1, 2](2, 0).to_layout_tensor(), 30 + rank)
    tenon.shared_as[UInt32](tenon.shared_address(words) + 24)[] = UInt32(40 + rank)
    tenon.cluster_sync()
    var other = tenon.map_shared_rank(words, 1 - rank)
    var mine = result.unsafe_offset(4 * rank).unsafe_address_space_cast[AddressSpace.GLOBAL]()
    comptime for i in range(4):
        tenon.st_global_u32(mine.unsafe_offset(i), tenon.ld_peer_u32(other + UInt32(8 * i)))
    tenon.cluster_sync()


def test_shared_pointers_and_tensors(device: Device) raises:
    var result = device.empty[DType.uint32](8)
    device.launch[shared_values](result, grid_dim=2, block_dim=1, cluster_dim=2)
    assert_equal(result.read(), [11, 21, 31, 41, 10, 20, 30, 40])


def round_trip(result: Global[Float32], value: Float32, offset: Int8):
    var half = tenon.dynamic_shared(16)
    tenon.st_shared_u16(half, tenon.cvt_rn_bf16_f32(value))
    result[] = tenon.cvt_f32_bf16(tenon.ld_shared_u16(half)) + Float32(offset)


def test_results_fit_the_next_call(device: Device) raises:
    var result = device.empty[DType.float32](1)
    device.launch[round_trip](
        result, Float32(-257), Int8(-3), grid_dim=1, block_dim=1, shared_mem_bytes=16
    )
    assert_equal(result.read(), [-259])


comptime MojosTile = TMATensorTile[DType.uint32, coord[1, 4]]


@__llvm_arg_metadata(map, `nvvm.grid_constant`)
def load_box[rank: Int](map: TensorMap, result: Global[UInt32]):
    """Loads the box at 4 along the rows and 1 along each other dimension."""
    var box = stack_allocation[4, DType.uint32, alignment=128, address_space=SHARED]()
    var mbarrier = stack_allocation[1, DType.uint64, address_space=SHARED]()
    tenon.mbarrier_init(mbarrier, 1)
    tenon.fence_mbarrier_init()
    tenon.mbarrier_arrive_expect_tx(mbarrier, 16)
    comptime if rank == 1:
        tenon.cp_async_bulk_tensor_1d_load(box, map, 4, mbarrier)
    elif rank == 2:
        ref mojos = Pointer(to=map).unsafe_bitcast[MojosTile]()[]
        tenon.cp_async_bulk_tensor_2d_load(box, mojos, 4, 1, mbarrier)
    elif rank == 3:
        ref mojos = Pointer(to=map).unsafe_bitcast[TMADescriptor]()[]
        tenon.cp_async_bulk_tensor_3d_load(box, mojos, 4, 1, 1, mbarrier)
    elif rank == 4:
        tenon.cp_async_bulk_tensor_4d_load(box, Pointer(to=map), 4, 1, 1, 1, mbarrier)
    else:
        tenon.cp_async_bulk_tensor_5d_load(box, map, 4, 1, 1, 1, 1, mbarrier)
    tenon.mbarrier_wait_parity(mbarrier, 0)
    result[] = box[]


def test_tensor_maps_of_every_rank(device: Device) raises:
    var values = [UInt32(i) for i in range(2 * 3 * 4 * 5 * 8)]
    var sizes = [2, 3, 4, 5, 8]
    var sides = [1, 1, 1, 1, 4]
    var expected: List[UInt32] = [4, 4 + 8, 12 + 40, 52 + 160, 212 + 480]
    var result = device.empty[DType.uint32](1)
    comptime for rank in range(1, 6):
        var shape = List(sizes[5 - rank :])
        var map = device.upload(values).tensor_map(shape=shape, box=List(sides[5 - rank :]))
        device.launch[load_box[rank]](map, result, grid_dim=1, block_dim=1)
        assert_equal(result.read()[0], expected[rank - 1])
    var padded = device.upload(values).tensor_map(shape=[2, 8], box=[1, 4], strides=[100, 1])
    device.launch[load_box[2]](padded, result, grid_dim=1, block_dim=1)
    assert_equal(result.read()[0], 104)


def test_a_view_of_a_tensor_is_described() raises:
    var values = List[Float32](length=6 * 16, fill=0)
    var view = TileTensor(values.unsafe_ptr(), row_major[6, 16]()).tile[3, 8](1, 1)
    for map in [
        describe(view, [2, 4], 0, False),
        describe(view.to_layout_tensor(), [2, 4], 0, False),
    ]:
        assert_equal(map.base, Int(values.unsafe_ptr()) + 4 * (3 * 16 + 8))
        assert_equal([map.sizes[0], map.sizes[1], map.pitches[0]], [8, 3, 64])
        assert_equal([map.rank, map.box[0], map.box[1]], [2, 4, 2])


comptime FOUR_BY_SIX = row_major[4, 6]()


def copy_corner(matrix: TileTensor[DType.uint32, type_of(FOUR_BY_SIX), MutAnyOrigin]):
    var tile = stack_allocation[16, DType.uint32, alignment=128, address_space=SHARED]()
    var tiles = tenon.ScatterGather[DType.uint32, 4, 4, threads=32]()
    tiles.load_tile(tile, Matrix(matrix.tile[2, 3](1, 1)), tile_row=0, tile_column=0)
    tiles.wait()
    tiles.store_tile(tile, Matrix(matrix.tile[2, 3](0, 0).to_layout_tensor()), row=0, column=0)


def test_tile_copies_take_tensors(device: Device) raises:
    var values = device.upload([UInt32(i) for i in range(24)])
    device.launch[copy_corner](
        TileTensor(values.unsafe_ptr(), FOUR_BY_SIX), grid_dim=1, block_dim=32
    )
    assert_equal(List(values.read()[:13]), [15, 16, 17, 3, 4, 5, 21, 22, 23, 9, 10, 11, 12])


def chain[dtype: DType](result: Global[Float32]):
    """A times A^T, rounded, times A^T. A has ones on its diagonal and on the one above."""
    comptime k = 64
    comptime row_bytes = k * size_of[dtype]()
    comptime swizzle = min(row_bytes, 128)
    comptime Tile = tenon.ScatterGather[
        dtype, 64, swizzle // size_of[dtype](), swizzle_bytes=swizzle
    ]
    var tile = tenon.dynamic_shared(1024)
    var thread = tenon.tid_x()
    for i in range(thread, 64 * k, 128):
        var row, column = divmod(i, k)
        var box, within = divmod(column, UInt32(Tile.columns))
        var value = Float32(1 if column - row < 2 else 0).cast[dtype]()
        tenon.shared_as[Scalar[dtype]](
            Tile.address(tile + box * Tile.bytes(), row, within)
        )[] = value
    tenon.fence_proxy_async_shared()
    tenon.sync_threads()

    var a = Operand[dtype, k](
        tile, thread=thread, swizzle_bytes=UInt32(swizzle), box_bytes=Tile.bytes()
    )
    var sums = Accumulator[64]()
    for _ in range(2):
        sums.fence(a)
        comptime for step in range(a.steps):
            comptime offset = UInt32(32 * step // swizzle * 64 * swizzle + 32 * step % swizzle)
            var b = tenon.wgmma_descriptor_k_major(tile + offset, UInt32(swizzle))
            sums.multiply[step=step](a, b, accumulate=step != 0)
        sums.commit()
        sums.wait(a)
        a = sums.to_operand[dtype]()
    comptime for i in range(sums.count):
        result[unsafe_offset=64 * sums.row(thread, i) + sums.column(thread, i)] = sums.values[i]


def test_sums_become_an_operand_of_each_type(device: Device) raises:
    var expected = [Float32(1 if 0 <= i % 64 - i // 64 < 2 else 0) for i in range(64 * 64)]
    for _ in range(2):
        for i in range(64 * 64):
            expected[i] += expected[i + 1] if i % 64 != 63 else 0
    comptime for dtype in [DType.float16, DType.float32, DType.float8_e4m3fn]:
        var result = device.empty[DType.float32](64 * 64)
        device.launch[chain[dtype]](result, grid_dim=1, block_dim=128, shared_mem_bytes=17 * 1024)
        assert_equal(result.read(), expected)


def test_bad_arguments_are_named(device: Device) raises:
    var buffer = device.zeros[DType.uint32](64)
    with assert_raises(contains="overruns the 64 elements"):
        _ = buffer.tensor_map(shape=[9, 8], box=[1, 4])
    with assert_raises(contains="1 to 5 dimensions"):
        _ = buffer.tensor_map(shape=[1, 1, 1, 1, 1, 4], box=[1, 1, 1, 1, 1, 4])
    with assert_raises(contains="shape is [0, 8], but a tensor map cannot be empty"):
        _ = device.empty[DType.uint32](0).tensor_map(shape=[0, 8], box=[1, 4])
    with assert_raises(contains="need 2 numbers"):
        _ = buffer.tensor_map(shape=[8, 8], box=[4])
    with assert_raises(contains="must be contiguous"):
        _ = buffer.tensor_map(shape=[8, 8], box=[1, 4], strides=[1, 8])
    with assert_raises(contains="box cannot be 4294967300"):
        _ = buffer.tensor_map(shape=[64], box=[(1 << 32) + 4])
    with assert_raises(contains="multiple of 16"):
        _ = buffer.tensor_map(shape=[64], box=[3])
    with assert_raises(contains="has 64 elements, not 1"):
        buffer.write([UInt32(1)])
    with assert_raises(contains="cannot have -1 elements"):
        _ = device.empty[DType.uint32](-1)
    with assert_raises(contains="grid_dim cannot be -2"):
        device.launch[shared_values](buffer, grid_dim=-2, block_dim=1)


def main() raises:
    var device = Device()
    test_shared_pointers_and_tensors(device)
    test_results_fit_the_next_call(device)
    test_tensor_maps_of_every_rank(device)
    test_a_view_of_a_tensor_is_described()
    test_tile_copies_take_tensors(device)
    test_sums_become_an_operand_of_each_type(device)
    test_bad_arguments_are_named(device)
    print("passed")
