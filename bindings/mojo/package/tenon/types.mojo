"""The types that the generated functions take."""

from std.sys import is_nvidia_gpu, size_of
from std.sys.info import CompilationTarget

from layout import TileTensor
from layout.tma_async import TMATensorTile
from max.gpu.host.nvidia.tma import TMADescriptor

from .layout_tensor import AnyLayoutTensor
from .tensor_map import TensorMap

comptime Shared = UInt32
"""An address in this block's shared memory."""

comptime Address = Pointer[UInt8, MutAnyOrigin]
"""A generic pointer that Tenon returns."""


@fieldwise_init
struct Peer(TrivialRegisterPassable):
    """An address in the shared memory of any block of the cluster."""

    var address: UInt32

    @always_inline("nodebug")
    def __add__(self, bytes: UInt32) -> Self:
        return Self(self.address + bytes)


struct SharedAddress(TrivialRegisterPassable):
    """An argument: a `Shared`, or a pointer or a tensor in `AddressSpace.SHARED`."""

    var value: Shared

    @implicit
    @always_inline("nodebug")
    def __init__(out self, address: Shared):
        self.value = address

    @implicit
    @always_inline("nodebug")
    def __init__(out self, address: IntLiteral):
        self.value = address

    @implicit
    @always_inline("nodebug")
    def __init__(out self, pointer: Pointer[_, _, address_space=AddressSpace.SHARED]):
        self.value = UInt32(Int(pointer))

    @implicit
    @always_inline("nodebug")
    def __init__(out self, tensor: TileTensor[address_space=AddressSpace.SHARED, ...]):
        self.value = UInt32(Int(tensor.ptr))

    @implicit
    @always_inline("nodebug")
    def __init__(out self, tensor: AnyLayoutTensor[address_space=AddressSpace.SHARED, ...]):
        self.value = UInt32(Int(tensor.ptr))


@always_inline("nodebug")
def shared_as[
    T: AnyType
](address: SharedAddress) -> Pointer[T, MutUntrackedOrigin, address_space=AddressSpace.SHARED]:
    """The address as Mojo's own pointer, to index or to make a tensor of."""
    return {unsafe_from_address = Int(address.value)}


struct Integer[dtype: DType](TrivialRegisterPassable):
    """An argument: a `Scalar[dtype]`, or any integer of up to 32 bits, converted as C does it."""

    var value: Scalar[Self.dtype]

    @implicit
    @always_inline("nodebug")
    def __init__(out self, value: IntLiteral):
        comptime number = type_of(value)()
        comptime bits = 8 * size_of[Self.dtype]()
        comptime assert bits == 64 or -(1 << (bits - 1)) <= Int(number) < 1 << bits, String(
            Int(number), " does not fit ", bits, " bits"
        )
        self.value = value

    @implicit
    @always_inline("nodebug")
    def __init__[given: DType](out self, value: Scalar[given]):
        comptime assert given.is_integral(), "this argument is an integer"
        comptime assert size_of[given]() <= max(
            4, size_of[Self.dtype]()
        ), "a 64-bit integer may not fit this argument: convert it with UInt32() or Int32()"
        self.value = value.cast[Self.dtype]()


comptime U16 = Integer[DType.uint16]
comptime I32 = Integer[DType.int32]
comptime U32 = Integer[DType.uint32]
comptime I64 = Integer[DType.int64]


struct MapAddress(TrivialRegisterPassable):
    """An argument: Tenon's or Mojo's tensor map, which is not copied, or a pointer to one."""

    var value: Pointer[UInt8, ImmUntrackedOrigin]

    @implicit
    @always_inline("nodebug")
    def __init__(out self, pointer: Pointer[_, _, address_space=_]):
        self.value = (
            generic(pointer)
            .unsafe_bitcast[UInt8]()
            .as_imm()
            .unsafe_origin_cast[ImmUntrackedOrigin]()
        )

    @implicit
    @always_inline("nodebug")
    def __init__(out self, ref map: TensorMap):
        self = Self(Pointer(to=map))

    @implicit
    @always_inline("nodebug")
    def __init__(out self, ref map: TMADescriptor):
        self = Self(Pointer(to=map))

    @implicit
    @always_inline("nodebug")
    def __init__(out self, ref map: TMATensorTile):
        self = Self(Pointer(to=map.descriptor))


@always_inline("nodebug")
def generic(pointer: Pointer[_, _, address_space=_]) -> Pointer[pointer.T, pointer.origin]:
    return pointer.unsafe_address_space_cast[AddressSpace.GENERIC]()


@always_inline("nodebug")
def in_global(pointer: Pointer[_, _, address_space=_]) -> Pointer[pointer.T, pointer.origin]:
    comptime assert (
        pointer.address_space == AddressSpace.GENERIC
        or pointer.address_space == AddressSpace.GLOBAL
    ), "this argument points to global memory"
    return generic(pointer)


@always_inline("nodebug")
def require[name: StaticString, targets: StaticString]():
    """Stops the build if the target lacks a function."""
    comptime if is_nvidia_gpu():
        comptime arch = CompilationTarget._arch()
        comptime assert String(arch, ",") in String(targets, ","), String(
            name, " is not available on ", arch, "; it needs one of ", targets
        )
