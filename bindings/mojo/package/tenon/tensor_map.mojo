"""Tensor maps, made on the host by Tenon's validating encoder and passed to kernels by value."""

from std.builtin.device_passable import DevicePassable, DeviceTypeEncoder
from std.sys import size_of
from std.utils import StaticTuple

from layout import TileTensor
from layout.int_tuple import flatten

from . import raw
from .host import Host, fit
from .layout_tensor import AnyLayoutTensor


def _element[dtype: DType]() -> UInt32:
    """Floats keep their type, which matters to a reduction."""
    comptime codes = {
        DType.uint16: raw.TENON_ELEMENT_U16,
        DType.int16: raw.TENON_ELEMENT_U16,
        DType.uint32: raw.TENON_ELEMENT_U32,
        DType.int32: raw.TENON_ELEMENT_I32,
        DType.uint64: raw.TENON_ELEMENT_U64,
        DType.int64: raw.TENON_ELEMENT_I64,
        DType.float16: raw.TENON_ELEMENT_F16,
        DType.float32: raw.TENON_ELEMENT_F32,
        DType.float64: raw.TENON_ELEMENT_F64,
        DType.bfloat16: raw.TENON_ELEMENT_BF16,
    }
    comptime is_byte = size_of[SIMD[dtype, 2]]() == 2
    comptime code = raw.TENON_ELEMENT_U8 if is_byte else codes.get(dtype, raw.TENON_ELEMENT_UNSET)
    comptime assert code != raw.TENON_ELEMENT_UNSET, "a tensor map does not hold this type"
    return code


def describe[
    dtype: DType
](
    base: Int,
    shape: List[Int],
    box: List[Int],
    strides: List[Int],
    swizzle_bytes: Int,
    load_only: Bool,
) raises -> raw.tenon_tensor_map_desc:
    """Reverses the dimensions, since TMA has the contiguous one first."""
    var rank = len(shape)
    if not 1 <= rank <= 5:
        raise Error("a tensor map has 1 to 5 dimensions, and shape has ", rank)
    if 0 in shape:
        raise Error("shape is ", shape, ", but a tensor map cannot be empty")
    if len(box) != rank or (strides and len(strides) != rank):
        raise Error("shape is ", shape, ", so box and any strides need ", rank, " numbers too")
    if strides and strides[rank - 1] != 1 and shape[rank - 1] != 1:
        raise Error("strides is ", strides, ", but the last dimension must be contiguous")
    var description = raw.tenon_tensor_map_desc(
        element=_element[dtype](),
        rank=UInt32(rank),
        base=base,
        swizzle_bytes=fit[DType.uint32]("swizzle_bytes", swizzle_bytes),
        load_only=UInt32(Int(load_only)),
    )
    var inner = 1
    for i in range(rank):
        var given = rank - 1 - i
        description.sizes[i] = fit[DType.uint64]("a size", shape[given])
        description.box[i] = fit[DType.uint32]("a side of the box", box[given])
        var stride = strides[given] if strides else inner
        if i > 0:
            description.pitches[i - 1] = fit[DType.uint64]("a pitch", stride * size_of[dtype]())
        inner *= shape[given]
    return description


def describe(
    tensor: TileTensor, box: List[Int], swizzle_bytes: Int, load_only: Bool
) raises -> raw.tenon_tensor_map_desc:
    comptime assert (
        tensor.rank == tensor.flat_rank and tensor.element_size == 1
    ), "a tensor map needs a flat layout of scalars"
    var shape = [Int(tensor.dim(i)) for i in range(tensor.rank)]
    var strides = [Int(tensor.dynamic_stride(i)) for i in range(tensor.rank)]
    return describe[tensor.dtype](Int(tensor.ptr), shape, box, strides, swizzle_bytes, load_only)


def describe(
    tensor: AnyLayoutTensor, box: List[Int], swizzle_bytes: Int, load_only: Bool
) raises -> raw.tenon_tensor_map_desc:
    comptime assert (
        tensor.rank == len(flatten(tensor.layout.shape)) and tensor.element_size == 1
    ), "a tensor map needs a flat layout of scalars"
    var shape = [tensor.dim(i) for i in range(tensor.rank)]
    var strides = [tensor.stride(i) for i in range(tensor.rank)]
    return describe[tensor.dtype](Int(tensor.ptr), shape, box, strides, swizzle_bytes, load_only)


@align(64)
struct TensorMap(DevicePassable, ImplicitlyCopyable):
    """Give a kernel that takes one `@__llvm_arg_metadata(name, `nvvm.grid_constant`)`.

    The constructors describe a GPU's memory, which the map does not keep alive. They raise if an
    argument breaks one of TMA's rules, with its name and the rule.
    """

    comptime device_type: AnyType = Self
    var _words: StaticTuple[UInt64, 16]

    def __init__(out self, host: Host, description: raw.tenon_tensor_map_desc) raises:
        var words = StaticTuple[UInt64, 16](fill=0)
        host.check(
            host.api.tenon_tensor_map_encode(
                host.device, Pointer(to=description), Int(Pointer(to=words))
            )
        )
        self._words = words

    def __init__(out self, description: raw.tenon_tensor_map_desc) raises:
        """With every field of the host API, as an im2col map needs."""
        self = Self(Host.gpu(raw.TENON_CURRENT_CONTEXT), description)

    def __init__[
        dtype: DType, //
    ](
        out self,
        base: Pointer[Scalar[dtype], _],
        *,
        shape: List[Int],
        box: List[Int],
        strides: List[Int] = [],
        swizzle_bytes: Int = 0,
        load_only: Bool = False,
    ) raises:
        """Of 1 to 5 dimensions, the contiguous one last. `strides` count elements."""
        self = Self(describe[dtype](Int(base), shape, box, strides, swizzle_bytes, load_only))

    def __init__(
        out self,
        tensor: TileTensor,
        *,
        box: List[Int],
        swizzle_bytes: Int = 0,
        load_only: Bool = False,
    ) raises:
        self = Self(describe(tensor, box, swizzle_bytes, load_only))

    def __init__(
        out self,
        tensor: AnyLayoutTensor,
        *,
        box: List[Int],
        swizzle_bytes: Int = 0,
        load_only: Bool = False,
    ) raises:
        self = Self(describe(tensor, box, swizzle_bytes, load_only))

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
        """Of a row-major matrix."""
        var box: List = [Int(box_rows), Int(box_columns)]
        var description = describe[dtype](
            Int(base), [rows, columns], box, [], Int(swizzle_bytes), load_only
        )
        if pitch_bytes:
            description.pitches[0] = fit[DType.uint64]("pitch_bytes", pitch_bytes.value())
        self = Self(description)

    def _to_device_type(self, mut encoder: Some[DeviceTypeEncoder], target: MutOpaquePointer[_]):
        encoder.encode(self, target)

    @staticmethod
    def get_type_name() -> String:
        return "TensorMap"
