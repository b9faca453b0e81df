"""Tile copies between global and shared memory, with exact bounds."""

from std.sys import size_of

from layout import TileTensor

from . import abi
from .layout_tensor import AnyLayoutTensor
from .types import I32, I64, U32, MapAddress, Shared, SharedAddress, in_global

comptime _NOT_A_MATRIX = "a Matrix needs a tensor of scalars in contiguous rows"


@fieldwise_init
struct Matrix[mut: Bool, //, dtype: DType, origin: Origin[mut=mut]](TrivialRegisterPassable):
    """A row-major matrix in global memory, at any address and with any pitch."""

    var base: Pointer[Scalar[Self.dtype], Self.origin]
    var rows: Int64
    var columns: Int64
    var pitch_bytes: Int64

    @always_inline
    def __init__(
        out self, base: Pointer[Scalar[Self.dtype], Self.origin], rows: Int64, columns: Int64
    ):
        """With no gap between its rows."""
        self = Self(base, rows, columns, columns * Int64(size_of[Self.dtype]()))

    @always_inline
    def __init__(out self, tensor: TileTensor[Self.dtype, _, Self.origin, ...]):
        """Of a tensor of rank 2 whose rows are contiguous."""
        comptime assert tensor.flat_rank == 2 and tensor.element_size == 1, _NOT_A_MATRIX
        comptime assert tensor.static_stride[1] == 1, _NOT_A_MATRIX
        var pitch = Int64(tensor.dynamic_stride(0)) * Int64(size_of[Self.dtype]())
        self = Self(in_global(tensor.ptr), Int64(tensor.dim[0]()), Int64(tensor.dim[1]()), pitch)

    @always_inline
    def __init__(out self, tensor: AnyLayoutTensor[Self.dtype, _, Self.origin, ...]):
        comptime assert tensor.rank == 2 and tensor.element_size == 1, _NOT_A_MATRIX
        comptime assert tensor.layout.stride[1].value() == 1, _NOT_A_MATRIX
        var base = in_global(tensor.ptr)
        var pitch = Int64(tensor.stride(0) * size_of[Self.dtype]())
        self = Self(base, Int64(tensor.dim(0)), Int64(tensor.dim(1)), pitch)


struct ScatterGather[
    dtype: DType, rows: Int, columns: Int, *, threads: Int = 128, swizzle_bytes: Int = 0
](TrivialRegisterPassable):
    """Moves tiles of `rows` x `columns` elements, with `threads` threads.

    What lies outside a matrix loads as zero and is not stored. Loads are asynchronous: finish them
    with `wait`, or with `tile_arrive` and `tile_wait_mbarrier`.
    """

    var thread: UInt32

    @always_inline
    def __init__(out self):
        """For the first `threads` threads of a one-dimensional block."""
        self.thread = abi.tid_x()

    @always_inline
    def __init__(out self, *, thread: UInt32):
        """For any group, in which the caller is number `thread`."""
        self.thread = thread

    @always_inline
    @staticmethod
    def layout() -> UInt64:
        return abi.tile_layout(
            UInt32(Self.rows),
            UInt32(Self.columns),
            UInt32(size_of[Self.dtype]()),
            UInt32(Self.swizzle_bytes),
        )

    @always_inline
    @staticmethod
    def bytes() -> UInt32:
        """The shared memory that one tile takes."""
        return abi.tile_bytes(Self.layout())

    @always_inline
    @staticmethod
    def address(tile: SharedAddress, row: UInt32, column: UInt32) -> Shared:
        return abi.tile_address(tile, Self.layout(), row, column)

    @always_inline
    def load_tile[
        cluster_size: Int = 1, partitioned: Bool = False
    ](
        self,
        tile: SharedAddress,
        map: MapAddress,
        mbarrier: SharedAddress,
        *,
        column: I32,
        row: I32,
        rank: U32 = 0,
        mask: UInt32 = UInt32((1 << cluster_size) - 1),
    ):
        """By TMA. One thread of each block calls it, then `tile_arrive(mbarrier)`.

        `cluster_size` blocks share the tile. Each passes its `rank` among them, and `mask` has
        their ranks in the cluster. Rank 0 loads it all, unless it is `partitioned`.
        """
        comptime size = UInt32(cluster_size)
        comptime if partitioned:
            abi.load_tile_partitioned(
                tile, Self.layout(), map, column, row, mbarrier, size, rank, mask
            )
        else:
            abi.load_tile_multicast(
                tile, Self.layout(), map, column, row, mbarrier, size, rank, mask
            )

    @always_inline
    def load_tile(
        self, tile: SharedAddress, m: Matrix[Self.dtype, _], *, tile_row: I64, tile_column: I64
    ):
        """By `cp.async`, with the position counted in whole tiles."""
        abi.load_tile_cp_async(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            tile_row,
            tile_column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def async_copy_with_bound_check(
        self, tile: SharedAddress, m: Matrix[Self.dtype, _], *, row: I64, column: I64
    ):
        """By `cp.async`, from any element on."""
        abi.async_copy_with_bound_check(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            row,
            column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def gather(
        self,
        tile: SharedAddress,
        m: Matrix[Self.dtype, _],
        indices: Pointer[Int32, _],
        count: I64,
        *,
        column: I64,
    ):
        """Loads tile row `r` from matrix row `indices[r]`, for `r` below `count`."""
        abi.gather_tile_i32(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            indices,
            count,
            column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def gather(
        self,
        tile: SharedAddress,
        m: Matrix[Self.dtype, _],
        indices: Pointer[Int64, _],
        count: I64,
        *,
        column: I64,
    ):
        """Loads tile row `r` from matrix row `indices[r]`, for `r` below `count`."""
        abi.gather_tile_i64(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            indices,
            count,
            column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def wait(self, barrier: UInt32 = 0):
        """Completes the group's loads, at this named barrier."""
        comptime assert Self.threads % 32 == 0, "a barrier counts whole warps"
        abi.tile_wait(barrier, UInt32(Self.threads))

    @always_inline
    def store_tile(
        self, tile: SharedAddress, m: Matrix[mut=True, Self.dtype, _], *, row: I64, column: I64
    ):
        abi.store_tile(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            row,
            column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def scatter(
        self,
        tile: SharedAddress,
        m: Matrix[mut=True, Self.dtype, _],
        indices: Pointer[Int32, _],
        count: I64,
        *,
        column: I64,
    ):
        """Stores tile row `r` to matrix row `indices[r]`, for `r` below `count`."""
        abi.scatter_tile_i32(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            indices,
            count,
            column,
            self.thread,
            UInt32(Self.threads),
        )

    @always_inline
    def scatter(
        self,
        tile: SharedAddress,
        m: Matrix[mut=True, Self.dtype, _],
        indices: Pointer[Int64, _],
        count: I64,
        *,
        column: I64,
    ):
        """Stores tile row `r` to matrix row `indices[r]`, for `r` below `count`."""
        abi.scatter_tile_i64(
            tile,
            Self.layout(),
            m.base,
            m.rows,
            m.columns,
            m.pitch_bytes,
            indices,
            count,
            column,
            self.thread,
            UInt32(Self.threads),
        )
