"""The memory of a `Device`."""

from std.builtin.device_passable import DevicePassable, DeviceTypeEncoder
from std.memory import ArcPointer
from std.sys import size_of

from .host import Host
from .tensor_map import TensorMap, describe


struct _Allocation(Movable):
    var host: ArcPointer[Host]
    var address: Int

    def __init__(out self, host: ArcPointer[Host], bytes: UInt) raises:
        var address = 0
        host[].check(host[].api.tenon_memory_allocate(host[].device, bytes, Pointer(to=address)))
        self.host = host
        self.address = address

    def __deinit__(deinit self):
        _ = self.host[].api.tenon_memory_free(self.host[].device, self.address)


struct Buffer[dtype: DType](DevicePassable, ImplicitlyCopyable, Sized):
    """An array on a `Device`, which a kernel takes as a `Pointer`. Its copies share the memory."""

    comptime device_type: AnyType = Pointer[Scalar[Self.dtype], MutAnyOrigin]
    var _memory: ArcPointer[_Allocation]
    var _count: Int

    def __init__(out self, host: ArcPointer[Host], count: Int) raises:
        if not 0 <= count <= Int.MAX // size_of[Self.dtype]():
            raise Error("a buffer cannot have ", count, " elements")
        self._memory = ArcPointer(_Allocation(host, UInt(count * size_of[Self.dtype]())))
        self._count = count

    def __len__(self) -> Int:
        return self._count

    def unsafe_ptr(mut self) -> Pointer[Scalar[Self.dtype], origin_of(self)]:
        """For a kernel's argument, such as a `TileTensor`. The host must not read through it."""
        return {unsafe_from_address = self._memory[].address}

    def read(self) raises -> List[Scalar[Self.dtype]]:
        var values = List[Scalar[Self.dtype]](length=self._count, fill=0)
        self._copy(Int(values.unsafe_ptr()), self._memory[].address)
        return values^

    def write(self, values: Span[Scalar[Self.dtype], _]) raises:
        if len(values) != self._count:
            raise Error("the buffer has ", self._count, " elements, not ", len(values))
        self._copy(self._memory[].address, Int(values.unsafe_ptr()))

    def clear(self) raises:
        ref host = self._memory[].host[]
        host.check(
            host.api.tenon_memory_fill(host.device, self._memory[].address, 0, self._bytes(), 0)
        )

    def tensor_map(
        self,
        *,
        shape: List[Int],
        box: List[Int],
        strides: List[Int] = [],
        swizzle_bytes: Int = 0,
        load_only: Bool = False,
    ) raises -> BufferMap:
        """With the arguments of `TensorMap`. The tensor must lie within the buffer."""
        var description = describe[Self.dtype](
            self._memory[].address, shape, box, strides, swizzle_bytes, load_only
        )
        var map = TensorMap(self._memory[].host[], description)
        var end = UInt128(description.sizes[0]) * UInt128(size_of[Self.dtype]())
        for i in range(1, len(shape)):
            end += UInt128(description.sizes[i] - 1) * UInt128(description.pitches[i - 1])
        if end > UInt128(self._bytes()):
            raise Error("a tensor of shape ", shape, " overruns the ", self._count, " elements")
        return BufferMap(map, self._memory)

    def _bytes(self) -> UInt:
        return UInt(self._count * size_of[Self.dtype]())

    def _copy(self, destination: Int, source: Int) raises:
        ref host = self._memory[].host[]
        host.check(host.api.tenon_memory_copy(host.device, destination, source, self._bytes(), 0))

    def _to_device_type(self, mut encoder: Some[DeviceTypeEncoder], target: MutOpaquePointer[_]):
        target.unsafe_bitcast[Int]()[] = self._memory[].address

    @staticmethod
    def get_type_name() -> String:
        return String("Buffer[", Self.dtype, "]")


@fieldwise_init
struct BufferMap(DevicePassable, ImplicitlyCopyable):
    """A kernel takes it as a `TensorMap`. It keeps its buffer alive."""

    comptime device_type: AnyType = TensorMap
    var _map: TensorMap
    var _memory: ArcPointer[_Allocation]

    def _to_device_type(self, mut encoder: Some[DeviceTypeEncoder], target: MutOpaquePointer[_]):
        encoder.encode(self._map, target)

    @staticmethod
    def get_type_name() -> String:
        return "BufferMap"
