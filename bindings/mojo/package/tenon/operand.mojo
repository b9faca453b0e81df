"""The A operand of warpgroup matrix multiplies, in registers."""

from std.bit import next_power_of_two
from std.sys import size_of

from . import abi
from .types import SharedAddress


trait Fragment:
    """Registers that multiplies use while they are in flight."""

    def pin(mut self):
        """Emits nothing, but the compiler moves no use of the registers across it."""
        ...


struct Operand[dtype: DType, k: Int](Fragment, ImplicitlyCopyable):
    """A warpgroup's 64 x `k` matrix A. It is the operand of `steps` multiplies."""

    comptime steps = Self.k * size_of[Self.dtype]() // 32
    var words: SIMD[DType.uint32, next_power_of_two(4 * Self.steps)]
    """Four for each step, laid out as `fragment_a_row` and `fragment_a_column` say."""

    @always_inline
    def __init__(out self):
        comptime assert (
            Self.k > 0 and Self.k * size_of[Self.dtype]() % 32 == 0
        ), "an Operand's rows are a multiple of 32 bytes"
        self.words = 0

    @always_inline
    def __init__(
        out self, tile: SharedAddress, *, thread: UInt32, swizzle_bytes: UInt32, box_bytes: UInt32
    ):
        """The warpgroup loads 64 rows of a tile that has a swizzle of 32, 64 or 128 bytes.

        `thread` is 0 to 127. Rows longer than the swizzle continue in boxes `box_bytes` apart.
        """
        self = Self()
        var layout = abi.tile_layout(64, swizzle_bytes, 1, swizzle_bytes)
        var row = thread // 32 * 16 + thread % 16
        comptime for step in range(Self.steps):
            comptime start = UInt32(32 * step)
            var box = tile.value + start // swizzle_bytes * box_bytes
            var address = abi.tile_address(box, layout, row, start % swizzle_bytes + (thread & 16))
            abi.ldmatrix_m8n8_x4_b16(self._registers(step), address)

    @always_inline
    def _registers(mut self, step: Int) -> Pointer[UInt32, origin_of(self.words)]:
        return Pointer(to=self.words).unsafe_bitcast[UInt32]().unsafe_offset(4 * step)

    @always_inline
    def pin(mut self):
        abi.wgmma_pin_u32(self._registers(0), UInt32(4 * Self.steps))
