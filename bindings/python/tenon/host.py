"""The host API of tenon/host.h, on a GPU or in the simulator."""

import ctypes
import os
import re
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple, NoReturn

from . import waits
from .arrays import ELEMENTS, describe
from .errors import Error, Status
from .installation import target_of
from .linker import unsigned
from .prefix import PREFIX

# It has both back ends. `_native` takes its symbols from it.
_c = ctypes.CDLL(f"{PREFIX}/lib/libtenon_sim.so", ctypes.RTLD_GLOBAL)
_c.tenon_last_error.restype = c_char_p

from . import _native  # noqa: E402

Dimensions = int | Sequence[int]

# A parameter's type, and its letter in native.cc.
_PARAMETERS = {
    **{"i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q"},
    **{"u64": "Q", "f32": "f", "f64": "d", "ptr": "p", "strided_ptr": "P"},
    **{"tensor_map": "t", "state": "s"},
}
_PER_THREAD_STREAM = 2


def _fail(status: int) -> NoReturn:
    raise Error(_c.tenon_last_error().decode(errors="replace"), Status(status))


def _check(status: int) -> None:
    if status:
        _fail(status)


def _stream(stream: object) -> c_void_p:
    return c_void_p(_native.stream_handle(stream))


def _wait(owner: "_Handle", function: Any, *arguments: Any, keep: object = None) -> None:
    """Calls `function(owner, *arguments)`, which may wait for the GPU and use `keep`'s memory."""

    def call(_keep: object = keep) -> None:
        _check(function(owner, *arguments))

    # Each thread has a stream of that number.
    if owner.is_gpu and not (arguments and arguments[-1].value == _PER_THREAD_STREAM):
        waits.wait(call)
    else:
        call()


def _release(release: Any, *arguments: Any) -> None:
    if getattr(arguments[0], "is_gpu", False):
        waits.release(lambda: release(*arguments))
    else:
        release(*arguments)


class _Handle:
    """Creates a C object, and releases it before what it was made from."""

    is_gpu = False

    def __init__(self, create: Any, arguments: Sequence[object], release: Any, *parent: object):
        self._as_parameter_ = c_void_p()
        _check(create(*arguments, byref(self._as_parameter_)))
        self.address = self._as_parameter_.value or 0
        finalize: Any = weakref.finalize
        self.finalizer = finalize(self, _release, release, *parent, self._as_parameter_)
        self.finalizer.atexit = False


class _DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char * 128),
        *((name, c_uint32) for name in ("sm", "multiprocessors", "shared_bytes", "is_simulator")),
        *((name, c_uint64) for name in ("memory_bytes", "l2_bytes")),
    )


class Im2col(NamedTuple):
    """The window of an im2col map. Corners are in the order of the shape: D, H, W."""

    channels: int
    pixels: int
    lower_corner: Sequence[int]
    upper_corner: Sequence[int]


class TensorMap(bytes):
    """The 128 bytes of a tensor map, which keep their array alive."""

    array: object = None


class Occupancy(NamedTuple):
    blocks_per_multiprocessor: int
    clusters: int


class Stream:
    """A stream that other libraries can use too, through the `__cuda_stream__` protocol."""

    def __init__(self, device: "Device") -> None:
        owner = device._handle
        self._handle = _Handle(_c.tenon_stream_create, [owner], _c.tenon_stream_destroy, owner)
        self.cuda_stream = self._handle.address

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream


class Buffer(int):
    """Device memory, freed when this object goes. As a number it is the memory's address."""

    nbytes: int
    _map: TensorMap | None = None  # that it holds
    _owner: _Handle
    _handle: _Handle

    def __new__(cls, device: "Device", nbytes: int) -> "Buffer":
        owner, size = device._handle, c_size_t(unsigned("nbytes", nbytes, 2**63))
        _native.collect()
        handle = _Handle(_c.tenon_memory_allocate, [owner, size], _c.tenon_memory_free, owner)
        self = super().__new__(cls, handle.address)
        self.nbytes, self._owner, self._handle = nbytes, owner, handle
        return self

    def write(self, data: Any, stream: object = None) -> None:
        """Copies `bytes`, a NumPy array or the like to the start, in row-major order."""
        view = memoryview(data)
        if view.nbytes > self.nbytes:
            raise ValueError(f"the data has {view.nbytes} bytes, and the buffer {self.nbytes}")
        source = view if view.c_contiguous else view.tobytes()
        self._copy(self, _native.host_address(source), view.nbytes, stream, source)
        if isinstance(data, TensorMap):
            self._map = data

    def read(self, stream: object = None) -> bytearray:
        """The contents, after the earlier work of `stream`, or of every stream."""
        data = bytearray(self.nbytes)
        self._copy(_native.host_address(data), self, self.nbytes, stream, data)
        return data

    def fill(self, byte: int, stream: object = None) -> None:
        """Queues the fill, on the stream that a launch would take."""
        _native.fill(self._owner.address, self, unsigned("byte", byte, 256), self.nbytes, stream)

    def _copy(self, destination: int, source: int, size: int, stream: object, data: object) -> None:
        # A launch that was given an address inside the buffer may be on any stream.
        if stream is None:
            _wait(self._owner, _c.tenon_device_synchronize)
        ends = c_void_p(destination), c_void_p(source)
        arguments = *ends, c_size_t(size), _stream(stream)
        _wait(self._owner, _c.tenon_memory_copy, *arguments, keep=(self, data))


class Kernel:
    """Call it to launch it."""

    def __init__(self, module: "Module", name: str, parameters: str) -> None:
        types = parameters.replace(",", " ").split()
        for unknown in (word for word in types if word not in _PARAMETERS):
            raise ValueError(f"unknown type {unknown!r}; choose from {', '.join(_PARAMETERS)}")
        pointer = c_void_p()
        _check(_c.tenon_module_get_kernel(module._handle, name.encode(), byref(pointer)))
        info = (c_uint32 * 5)()
        _check(_c.tenon_kernel_get_info(pointer, info))
        self.name, self.module = name, module
        self.registers, self.stack_bytes, self.static_shared_bytes, self.max_threads = info[:4]
        self._address = pointer.value or 0
        self._device = module.device._handle.address
        self._types = "".join(_PARAMETERS[word] for word in types).encode()

    def __call__(
        self,
        *arguments: object,
        grid: Dimensions,
        block: Dimensions,
        cluster: Dimensions = 0,
        shared_bytes: int = 0,
        stream: object = None,
        programmatic: bool = False,
        cooperative: bool = False,
    ) -> None:
        """Queues the kernel. `grid` and `cluster` count blocks, and `block` threads.

        With no `stream`, it runs in order with the current streams of PyTorch and CuPy, and with
        its arrays' own.
        """
        flags = (1 if programmatic else 0) | (2 if cooperative else 0)
        _native.launch(
            self._address,
            block,
            cluster,
            shared_bytes,
            grid,
            stream,
            flags,
            self._device,
            self._types,
            arguments,
            self,
        )

    @property
    def function(self) -> int:
        """The driver's `CUfunction`, for another launcher. It lasts as long as the module."""
        function = c_void_p()
        _check(_c.tenon_kernel_get_function(c_void_p(self._address), byref(function)))
        return function.value or 0

    def _needed_by_graph(self, arguments: Sequence[object]) -> list[object]:
        """Other libraries' arrays are left out: holding them would stop a graph reusing memory."""
        arrays = (value.array if isinstance(value, TensorMap) else value for value in arguments)
        return [self, *(array for array in arrays if isinstance(array, Buffer))]

    def work_grid(
        self,
        pieces: int,
        *,
        block: Dimensions,
        cluster: Dimensions = 0,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> tuple[int, int, int]:
        """The fastest grid for a work loop over `pieces`, from `tenon_work_set_grid`."""
        flags = 2 if cooperative else 0
        return _native.work_grid(self._address, block, cluster, shared_bytes, pieces, flags)

    def occupancy(
        self, *, block: Dimensions, cluster: Dimensions = 0, shared_bytes: int = 0
    ) -> Occupancy:
        return Occupancy(*_native.occupancy(self._address, block, cluster, shared_bytes))


def _is_path(text: str) -> bool:
    """All PTX has a `.version` directive, and a compiler's other output has several lines."""
    return bool(text) and not re.search(r"[\n\0]|\.version\s", text)


class Module:
    def __init__(self, device: "Device", image: bytes | str | os.PathLike[str]) -> None:
        _native.collect()
        if isinstance(image, os.PathLike) or (isinstance(image, str) and _is_path(image)):
            load, arguments = _c.tenon_module_load_file, list[object]([os.fsencode(image)])
        else:
            data = image.encode() if isinstance(image, str) else bytes(memoryview(image))
            load, arguments = _c.tenon_module_load, [data, c_size_t(len(data))]
        self.device, owner = device, device._handle
        self._handle = _Handle(
            load, [owner, *arguments], lambda _, module: _c.tenon_module_unload(module), owner
        )
        # Unloading is what writes a trace.
        self._handle.finalizer.atexit = bool(os.environ.get("TENON_TRACE"))

    def kernel(self, name: str, parameters: str) -> Kernel:
        """`parameters` lists the kernel's types, as in "tensor_map, ptr, u32, f32".

        A "state" is a launch-control state. Each launch supplies it, and takes no argument for it.
        """
        return self.device._kernel_type(self, name, parameters)


class Device:
    """A GPU's primary context, which PyTorch, CuPy and Numba use too.

    With no ordinal, it is the calling thread's current context, or GPU 0 if there is none.
    """

    _kernel_type = Kernel

    def __init__(self, ordinal: int | None = None) -> None:
        number = -1 if ordinal is None else unsigned("ordinal", ordinal, 2**31)
        self._open(_c.tenon_device_open, c_int32(number))
        self._target: str | None = None

    def _open(self, create: Any, argument: object) -> None:
        self._handle = _Handle(create, [argument], _c.tenon_device_close)
        info = _DeviceInfo()
        _check(_c.tenon_device_get_info(self._handle, byref(info)))
        self._handle.is_gpu = not info.is_simulator
        self.name: str = info.name.decode()
        self.sm: int = info.sm
        self.multiprocessors: int = info.multiprocessors
        self.shared_bytes: int = info.shared_bytes
        self.memory_bytes: int = info.memory_bytes
        self.l2_bytes: int = info.l2_bytes

    @property
    def target(self) -> str:
        """The target to compile for, such as "sm_90a"."""
        return self._target or target_of(self.sm)

    def synchronize(self, stream: object = None) -> None:
        """Waits for one stream, or for all. It raises a kernel's fault."""
        if stream is None:
            _wait(self._handle, _c.tenon_device_synchronize)
        else:
            _wait(self._handle, _c.tenon_stream_synchronize, _stream(stream))

    def is_capturing(self, stream: object) -> bool:
        """Whether the stream's work is going into a graph."""
        answer = c_int32()
        _check(_c.tenon_stream_is_capturing(self._handle, _stream(stream), byref(answer)))
        return bool(answer.value)

    def stream(self) -> Stream:
        return Stream(self)

    def allocate(self, nbytes: int) -> Buffer:
        """Memory aligned to 256 bytes, and not cleared."""
        return Buffer(self, nbytes)

    def upload(self, data: Any) -> Buffer:
        """A copy of `bytes`, a NumPy array, a tensor map or the like."""
        buffer = Buffer(self, memoryview(data).nbytes)
        buffer.write(data, stream=0)
        return buffer

    def load(self, image: bytes | str | os.PathLike[str]) -> Module:
        """PTX, or for a GPU a cubin, as its contents or its path."""
        return Module(self, image)

    def clc_state(self, stream: object = None) -> int:
        """The launch-control state for one launch by another launcher.

        With no `stream`, it is for the current stream of PyTorch or CuPy.
        """
        return _native.clc_state(self._handle.address, stream)

    def tensor_map(
        self,
        array: object,
        box: Sequence[int] | Im2col,
        *,
        element: str | None = None,
        shape: Sequence[int] | None = None,
        pitches: Sequence[int] | None = None,
        swizzle_bytes: int = 0,
        load_only: bool = False,
        l2_promotion_bytes: int = 0,
        nan_fill: bool = False,
        element_strides: Sequence[int] = (),
        interleave_bytes: int = 0,
        swizzle_atom_bytes: int = 0,
    ) -> TensorMap:
        """A tensor map of a device array, or of an address with `element` and `shape`.

        Sequences have NumPy's order, in which the last dimension is contiguous. `pitches` has the
        bytes from one index to the next of each other dimension, and is dense by default.
        """
        base = array
        if shape is None:
            base, element, shape, pitches = describe(array, element, pitches)
        if element not in ELEMENTS:
            raise ValueError(f"element is {element!r}; choose from {', '.join(ELEMENTS)}")
        number, bits = ELEMENTS[element]
        encoded = _native.encode(
            self._handle.address,
            number,
            bits,
            base,
            shape,
            pitches,
            box,
            isinstance(box, Im2col),
            element_strides,
            swizzle_bytes,
            load_only,
            l2_promotion_bytes,
            nan_fill,
            interleave_bytes,
            swizzle_atom_bytes,
        )
        tensor_map = TensorMap(encoded)
        tensor_map.array = array
        return tensor_map


def device_count() -> int:
    """Zero where there is no driver."""
    return int(_c.tenon_device_count())
