"""Tensor maps, made on the host by Tenon's validating encoder and passed to kernels by value."""

from std.builtin.device_passable import DevicePassable, DeviceTypeEncoder
from std.ffi import external_call
from std.sys import size_of
from std.utils import StaticTuple


@fieldwise_init
struct _Description(Copyable):
    """The layout of tenon_tensor_map_desc in tenon/host.h."""

    var element: UInt32
    var rank: UInt32
    var base: Int
    var sizes: StaticTuple[Int, 5]
    var pitches: StaticTuple[Int, 4]
    var box: StaticTuple[UInt32, 5]
    var swizzle_bytes: UInt32
    var load_only: UInt32
    var defaults: StaticTuple[UInt32, 17]


def _element[dtype: DType]() -> UInt32:
    """A tenon_element. Floats keep their type, which matters to a reduction."""
    comptime codes = {
        DType.uint16: 2,
        DType.int16: 2,
        DType.uint32: 3,
        DType.int32: 4,
        DType.uint64: 5,
        DType.int64: 6,
        DType.float16: 7,
        DType.float32: 8,
        DType.float64: 9,
        DType.bfloat16: 10,
    }
    comptime code = 1 if size_of[dtype]() == 1 else codes.get(dtype, 0)
    comptime assert code != 0, "a tensor map does not hold this type"
    return UInt32(code)


def _check(status: Int32) raises:
    if status != 0:
        var message = external_call["tenon_last_error", Pointer[UInt8, ImmUntrackedOrigin]]()
        raise Error(String(unsafe_from_utf8_ptr=message))


@align(64)
struct TensorMap(DevicePassable, ImplicitlyCopyable):
    """Give a kernel that takes one `@__llvm_arg_metadata(name, `nvvm.grid_constant`)`."""

    comptime device_type: AnyType = Self
    var _words: StaticTuple[UInt64, 16]

    def __init__[
        dtype: DType, //
    ](
        out self,
        base: Pointer[Scalar[dtype], _],
        *,
        rows: Int,
        columns: Int,
        box_rows: UInt32,
        box_columns: UInt32,
        pitch_bytes: Optional[Int] = None,
        swizzle_bytes: UInt32 = 0,
        load_only: Bool = False,
    ) raises:
        """Describes a row-major matrix in device memory. Link the program with `-ltenon_host`.

        Raises:
            If an argument breaks one of TMA's rules, with its name and the rule.
        """
        var description = _Description(
            element=_element[dtype](),
            rank=2,
            base=Int(base),
            sizes=StaticTuple[Int, 5](columns, rows, 0, 0, 0),
            pitches=StaticTuple[Int, 4](pitch_bytes.or_else(columns * size_of[dtype]()), 0, 0, 0),
            box=StaticTuple[UInt32, 5](box_columns, box_rows, 0, 0, 0),
            swizzle_bytes=swizzle_bytes,
            load_only=UInt32(Int(load_only)),
            defaults=StaticTuple[UInt32, 17](fill=0),
        )
        self._words = StaticTuple[UInt64, 16](fill=0)
        var device = 0
        _check(external_call["tenon_device_open", Int32](Int32(-1), Pointer(to=device)))
        var status = external_call["tenon_tensor_map_encode", Int32](
            device, Pointer(to=description), Pointer(to=self._words)
        )
        external_call["tenon_device_close", NoneType](device)
        _check(status)

    def _to_device_type(self, mut encoder: Some[DeviceTypeEncoder], target: MutOpaquePointer[_]):
        encoder.encode(self, target)

    @staticmethod
    def get_type_name() -> String:
        return "TensorMap"
