"""Warpgroup matrix multiplies on SIMD values."""

from std.bit import next_power_of_two
from std.collections.string.string_span import get_static_string
from std.ffi import external_call
from std.memory import bitcast
from std.sys import size_of

from . import abi
from .operand import Fragment, Operand
from .types import SharedAddress, require


def _ptx_name[dtype: DType]() -> StaticString:
    comptime if dtype == DType.bfloat16:
        return "bf16"
    elif dtype == DType.float16:
        return "f16"
    elif dtype == DType.float32:
        return "tf32"
    elif dtype == DType.float8_e4m3fn:
        return "e4m3"
    else:
        comptime assert (
            dtype == DType.float8_e5m2
        ), "an Accumulator multiplies bfloat16, float16, float32 (as tf32) or float8"
        return "e5m2"


struct Accumulator[n: Int](Fragment, ImplicitlyCopyable):
    """A warpgroup's 64 x `n` sums in float32. Each thread holds `n / 2` of them.

    The order is `fence`, one or more `multiply`, `commit`, `wait`. Read or write `values` only
    outside that span.
    """

    comptime count = Self.n // 2
    var values: SIMD[DType.float32, next_power_of_two(Self.count)]
    """The first `count` lanes are this thread's sums."""

    @always_inline
    def __init__(out self):
        comptime assert Self.n % 8 == 0 and 8 <= Self.n <= 256, "n is 8 to 256 in steps of 8"
        self.values = 0

    @always_inline
    @staticmethod
    def row(thread: UInt32, lane: Int) -> UInt32:
        """The row of `values[lane]` in this thread of the warpgroup."""
        return abi.fragment_accumulator_row(thread, UInt32(lane))

    @always_inline
    @staticmethod
    def column(thread: UInt32, lane: Int) -> UInt32:
        """The column of `values[lane]` in this thread of the warpgroup."""
        return abi.fragment_accumulator_column(thread, UInt32(lane))

    @always_inline
    @staticmethod
    def half(lane: Int) -> Int:
        """Which of this thread's two rows `values[lane]` is in. Four adjacent threads share both.
        """
        return lane // 2 % 2

    @always_inline
    def scale_rows(mut self, factors: SIMD[DType.float32, 2]):
        """Multiplies each of this thread's two rows by its factor."""
        comptime for lane in range(Self.count):
            self.values[lane] *= factors[Self.half(lane)]

    @always_inline
    def to_operand[dtype: DType](self) -> Operand[dtype, Self.n]:
        """The sums, rounded, as the A of further multiplies. Whole warps call it."""
        comptime symbol = String("tenon_accumulator_to_a_", _ptx_name[dtype]())
        var sums = self
        var a = Operand[dtype, Self.n]()
        comptime for step in range(a.steps):
            external_call[get_static_string[symbol](), NoneType](
                a._registers(step), sums._registers().unsafe_offset(step * Self.count // a.steps)
            )
        return a

    @always_inline
    def _registers(mut self) -> Pointer[Float32, origin_of(self.values)]:
        return Pointer(to=self.values).unsafe_bitcast[Float32]()

    @always_inline
    def pin(mut self):
        abi.wgmma_pin_f32(self._registers(), UInt32(Self.count))

    @always_inline
    def fence[*Ts: Fragment](mut self, mut *others: *Ts):
        """Name every other accumulator and `Operand` that the multiplies after it use."""
        comptime for i in range(len(Ts)):
            others[i].pin()
        abi.wgmma_fence_f32(self._registers(), UInt32(Self.count))

    @always_inline
    def _multiply[
        A: TrivialRegisterPassable, //, dtype: DType, options: Int, form: StaticString
    ](mut self, a: A, b: UInt64, accumulate: Bool):
        comptime name = _ptx_name[dtype]()
        comptime k = 32 // size_of[dtype]()
        comptime symbol = String(
            "tenon_wgmma_mma_async_m64n", Self.n, "k", k, "_f32_", name, "_", name, "_", form
        )
        comptime transposes = abi.WGMMA_TRANSPOSE_B + (abi.WGMMA_TRANSPOSE_A if form == "ss" else 0)
        comptime legal = abi.WGMMA_NEGATE + (transposes if k == 16 else 0)
        comptime assert options & ~legal == 0, String(symbol, " does not have these options")
        require["wgmma", "sm_90a"]()
        external_call[get_static_string[symbol](), NoneType](
            self._registers(), a, b, Int32(Int(accumulate)), UInt32(options)
        )

    @always_inline
    def multiply[
        dtype: DType, options: Int = 0
    ](mut self, a: UInt64, b: UInt64, accumulate: Bool = True):
        """Starts adding A B, over 32 bytes of K. Both are descriptors of shared tiles."""
        self._multiply[dtype, options, "ss"](a, b, accumulate)

    @always_inline
    def multiply[
        dtype: DType, width: SIMDLength, //, options: Int = 0
    ](mut self, a: SIMD[dtype, width], b: UInt64, accumulate: Bool = True):
        """The same, with this thread's 16 bytes of A in registers. It fences for them."""
        comptime assert size_of[SIMD[dtype, width]]() == 16, "A is 16 bytes in each thread"
        var words = bitcast[DType.uint32, 4](a)
        var registers = Pointer(to=words).unsafe_bitcast[UInt32]()
        abi.wgmma_fence_u32(registers, 4)
        self._multiply[dtype, options, "rs"](registers, b, accumulate)

    @always_inline
    def multiply[
        options: Int = 0, *, step: Int
    ](mut self, mut a: Operand, b: UInt64, accumulate: Bool = True):
        """The same, with one step of an `Operand` that was named in `fence`. It adds no fence."""
        comptime assert 0 <= step < a.steps, "the Operand has no such step"
        self._multiply[a.dtype, options, "rs"](a._registers(step), b, accumulate)

    @always_inline
    def commit(self):
        abi.wgmma_commit_group()

    @always_inline
    def wait[pending: Int = 0, *Ts: Fragment](mut self, mut *others: *Ts):
        """Waits for all but the newest `pending` groups. Name the others that this retires."""
        abi.wgmma_wait_group_f32[pending](self._registers(), UInt32(Self.count))
        comptime for i in range(len(Ts)):
            others[i].pin()

    @always_inline
    def store[dtype: DType](mut self, tile: SharedAddress, swizzle_bytes: UInt32):
        """Rounds the sums into a shared tile, ready for a barrier and a TMA store."""
        comptime if dtype == DType.bfloat16:
            abi.store_accumulator_bf16(tile, self._registers(), UInt32(Self.n), swizzle_bytes)
        else:
            comptime assert dtype == DType.float16, "store rounds to bfloat16 or float16"
            abi.store_accumulator_f16(tile, self._registers(), UInt32(Self.n), swizzle_bytes)
