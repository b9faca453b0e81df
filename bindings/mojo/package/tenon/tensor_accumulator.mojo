"""Blackwell's matrix multiplies, whose sums lie in tensor memory."""

from std.bit import next_power_of_two
from std.collections.string.string_span import get_static_string
from std.ffi import external_call
from std.memory import bitcast
from std.sys import size_of

from . import abi
from .types import SharedAddress

comptime _ALL_LANES: UInt32 = 0xFFFFFFFF


def _type_code[dtype: DType]() -> UInt32:
    comptime if dtype == DType.bfloat16:
        return abi.TCGEN05_BF16
    elif dtype == DType.float16:
        return abi.TCGEN05_F16
    elif dtype == DType.float32:
        return abi.TCGEN05_TF32
    elif dtype == DType.float8_e4m3fn:
        return abi.TCGEN05_E4M3
    else:
        comptime assert (
            dtype == DType.float8_e5m2
        ), "a TensorAccumulator multiplies bfloat16, float16, float32 (as tf32) or float8"
        return abi.TCGEN05_E5M2


@always_inline
def _thread() -> UInt32:
    return abi.tid_x() + abi.ntid_x() * (abi.tid_y() + abi.ntid_y() * abi.tid_z())


@always_inline
def _sync_block():
    abi.bar_warp_sync(_ALL_LANES)
    abi.tcgen05_fence_before_thread_sync()
    abi.sync_threads()
    abi.tcgen05_fence_after_thread_sync()


struct TensorAccumulator[n: Int](ImplicitlyCopyable):
    """A block's 128 x `n` sums in float32. Each thread of a warpgroup reads one row.

    The block allocates it. One thread calls `multiply` one or more times and then `commit`, and
    warps `load` once that mbarrier's phase is complete. The block calls `free` before it exits.
    The methods have tcgen05's fences, so any barrier or mbarrier orders them between threads.
    """

    comptime columns = max(32, next_power_of_two(Self.n))
    """Of the multiprocessor's 512. A block allocates its widest accumulator first."""
    var address: UInt32

    @always_inline
    def __init__(out self, slot: SharedAddress):
        """The whole block allocates it, through four shared bytes of its own. It is a barrier."""
        comptime assert Self.n % 16 == 0 and 16 <= Self.n <= 256, "n is 16 to 256 in steps of 16"
        if _thread() < 32:
            abi.bar_warp_sync(_ALL_LANES)
            abi.tcgen05_alloc_cta_group_1(slot, UInt32(Self.columns))
        _sync_block()
        self.address = abi.ld_shared_u32(slot)

    @always_inline
    def free(self):
        """The whole block calls it, once every multiply is complete. It is a barrier."""
        _sync_block()
        if _thread() < 32:
            abi.tcgen05_dealloc_cta_group_1(self.address, UInt32(Self.columns))

    @always_inline
    def multiply[
        dtype: DType, options: Int = 0
    ](self, a: UInt64, b: UInt64, accumulate: Bool = True):
        """Starts adding A B, over 32 bytes of K. Both are descriptors of shared tiles.

        The sums hold nothing until a multiply with `accumulate=False`.
        """
        comptime legal = abi.TCGEN05_TRANSPOSE_A + abi.TCGEN05_TRANSPOSE_B + abi.TCGEN05_NEGATE
        comptime assert options & ~legal == 0, "a multiply's options transpose or negate"
        comptime code = _type_code[dtype]()
        var instruction = abi.tcgen05_instruction_descriptor(
            128, UInt32(Self.n), abi.TCGEN05_F32, code, code, UInt32(options)
        )
        abi.tcgen05_fence_after_thread_sync()
        comptime if size_of[dtype]() == 1:
            abi.tcgen05_mma_cta_group_1_f8f6f4_ss[0](self.address, a, b, instruction, accumulate)
        elif size_of[dtype]() == 2:
            abi.tcgen05_mma_cta_group_1_f16_ss[0](self.address, a, b, instruction, accumulate)
        else:
            abi.tcgen05_mma_cta_group_1_tf32_ss[0](self.address, a, b, instruction, accumulate)

    @always_inline
    def commit(self, mbarrier: SharedAddress):
        """Arrives on `mbarrier` when this thread's multiplies so far are complete."""
        abi.tcgen05_commit_cta_group_1(mbarrier)

    @always_inline
    @staticmethod
    def row() -> UInt32:
        """The row that `load` gives this thread."""
        return _thread() % 128

    @always_inline
    def load[column: Int, width: Int](self) -> SIMD[DType.float32, width]:
        """A whole warp reads `width` sums of each thread's row, from `column` on."""
        comptime assert width <= 128, "width is at most 128"
        comptime assert 0 <= column <= Self.n - width, "the columns lie outside the accumulator"
        comptime symbol = String("tenon_tcgen05_ld_32x32b_x", width)
        var words = SIMD[DType.uint32, width]()
        var registers = Pointer(to=words).unsafe_bitcast[UInt32]()
        var first_lane = Self.row() // 32 * 32
        abi.bar_warp_sync(_ALL_LANES)
        abi.tcgen05_fence_after_thread_sync()
        external_call[get_static_string[symbol](), NoneType](
            registers, self.address + (first_lane << 16) + UInt32(column)
        )
        abi.tcgen05_wait_ld(registers, UInt32(width))
        abi.tcgen05_fence_before_thread_sync()
        return bitcast[DType.float32, width](words)
