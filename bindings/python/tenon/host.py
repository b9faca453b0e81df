"""The host API of tenon/host.h, on a GPU or in the simulator."""

import contextlib
import os
import re
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from . import _native, raw, waits
from .errors import Error
from .installation import target_of
from .linker import unsigned

Dimensions = int | Sequence[int]

_PER_THREAD_STREAM = 2


class _Handle:
    """A C object, which is released before its device."""

    is_gpu = False

    def __init__(
        self, address: int, release: Callable[[int], object], device: "_Handle | None" = None
    ) -> None:
        self.address = address
        self.finalizer: Any = weakref.finalize(self, _release, release, address, device)
        self.finalizer.atexit = False

    def wait(self, call: Callable[[], object], stream: int | None = None) -> None:
        """Of a device: makes a call that may wait for the GPU."""
        # Each thread has a stream of that number.
        if self.is_gpu and stream != _PER_THREAD_STREAM:
            waits.wait(call)
        else:
            call()

    def synchronize(self) -> None:
        self.wait(lambda: raw.device_synchronize(self.address))


def _release(release: Callable[[int], object], address: int, device: _Handle | None) -> None:
    def call(_keep: object = device) -> None:
        # After a kernel's fault, every call fails.
        with contextlib.suppress(Error):
            release(address)

    if device and device.is_gpu:
        waits.release(call)
    else:
        call()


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
        self.cuda_stream = raw.stream_create(owner.address)
        self._handle = _Handle(self.cuda_stream, partial(raw.stream_destroy, owner.address), owner)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream


class Buffer(int):
    """Device memory, freed when this object goes. As a number it is the memory's address."""

    nbytes: int
    _map: TensorMap | None = None  # that it holds
    _device: "Device"
    _handle: _Handle

    def __new__(cls, device: "Device", nbytes: int) -> "Buffer":
        owner = device._handle
        _native.collect()
        address = raw.memory_allocate(owner.address, unsigned("nbytes", nbytes, 2**63))
        self = super().__new__(cls, address)
        self.nbytes, self._device = nbytes, device
        self._handle = _Handle(address, partial(raw.memory_free, owner.address), owner)
        return self

    def write(self, data: Any, stream: object = None) -> None:
        """Copies `bytes`, a NumPy array or the like to the start, in row-major order."""
        view = memoryview(data)
        if view.nbytes > self.nbytes:
            raise ValueError(f"the data has {view.nbytes} bytes, and the buffer {self.nbytes}")
        self._copy(self, view if view.c_contiguous else view.tobytes(), view.nbytes, stream)
        if isinstance(data, TensorMap):
            self._map = data

    def read(self, stream: object = None) -> bytearray:
        """The contents, after the earlier work of `stream`, or of every stream."""
        data = bytearray(self.nbytes)
        self._copy(data, self, self.nbytes, stream)
        return data

    def fill(self, byte: int, stream: object = None) -> None:
        """Queues the fill, on the stream that a launch would take."""
        self._device._fill(self, unsigned("byte", byte, 256), self.nbytes, stream)

    def _copy(self, destination: object, source: object, size: int, stream: object) -> None:
        owner, handle = self._device._handle, _native.stream_handle(stream)
        # A launch that was given an address inside the buffer may be on any stream.
        if stream is None:
            owner.synchronize()
        call = partial(raw.memory_copy, owner.address, destination, source, size, handle)
        owner.wait(call, handle)


class Kernel(_native.Kernel):
    """Call it to queue it: `kernel(*arguments, grid, block, cluster, shared_bytes, stream, ...)`.

    `grid` and `cluster` count blocks, and `block` threads. With no `stream`, it runs in order with
    the current streams of PyTorch and CuPy, and with its arrays' own.
    """

    def __init__(self, module: "Module", name: str, parameters: str) -> None:
        self._address = raw.module_get_kernel(module._handle.address, name)
        self._types = parameters.replace(",", " ").split()
        super().__init__(module.device, self._address, self._types)
        self.name, self.module = name, module
        info = raw.kernel_get_info(self._address)
        self.registers: int = info["registers"]
        self.stack_bytes: int = info["stack_bytes"]
        self.static_shared_bytes: int = info["static_shared_bytes"]
        self.max_threads: int = info["max_threads"]

    @property
    def function(self) -> int:
        """The driver's `CUfunction`, for another launcher. It lasts as long as the module."""
        return raw.kernel_get_function(self._address)

    def _needed_by_graph(self, arguments: Sequence[object]) -> list[object]:
        """Other libraries' arrays are left out: holding them would stop a graph reusing memory."""
        arrays = (value.array if isinstance(value, TensorMap) else value for value in arguments)
        return [self, *(array for array in arrays if isinstance(array, Buffer))]

    def occupancy(
        self, *, block: Dimensions, cluster: Dimensions = 0, shared_bytes: int = 0
    ) -> Occupancy:
        return Occupancy(*self._occupancy(block, cluster, shared_bytes))


def _is_path(text: str) -> bool:
    """All PTX has a `.version` directive, and a compiler's other output has several lines."""
    return bool(text) and not re.search(r"[\n\0]|\.version\s", text)


class Module:
    def __init__(self, device: "Device", image: bytes | str | os.PathLike[str]) -> None:
        _native.collect()
        self.device, owner = device, device._handle
        if isinstance(image, os.PathLike) or (isinstance(image, str) and _is_path(image)):
            address = raw.module_load_file(owner.address, os.fsencode(image))
        else:
            data = image.encode() if isinstance(image, str) else bytes(memoryview(image))
            address = raw.module_load(owner.address, data, len(data))
        self._handle = _Handle(address, raw.module_unload, owner)
        # Unloading is what writes a trace.
        self._handle.finalizer.atexit = bool(os.environ.get("TENON_TRACE"))

    def kernel(self, name: str, parameters: str) -> Kernel:
        """`parameters` lists the kernel's types, as in "tensor_map, ptr, u32, f32".

        A "state" is a launch-control state. Each launch supplies it, and takes no argument for it.
        """
        return self.device._kernel_type(self, name, parameters)


class Device(_native.Device):
    """A GPU's primary context, which PyTorch, CuPy and Numba use too.

    With no ordinal, it is the calling thread's current context, or GPU 0 if there is none.
    """

    _kernel_type = Kernel

    def __init__(self, ordinal: int | None = None) -> None:
        number = raw.CURRENT_CONTEXT if ordinal is None else unsigned("ordinal", ordinal, 2**31)
        self._adopt(raw.device_open(number))
        self._target: str | None = None

    def _adopt(self, address: int) -> None:
        self._handle = _Handle(address, raw.device_close)
        super().__init__(address)
        info = raw.device_get_info(address)
        self._handle.is_gpu = not info["is_simulator"]
        self.name: str = info["name"]
        self.sm: int = info["sm"]
        self.multiprocessors: int = info["multiprocessors"]
        self.shared_bytes: int = info["shared_bytes"]
        self.memory_bytes: int = info["memory_bytes"]
        self.l2_bytes: int = info["l2_bytes"]

    @property
    def target(self) -> str:
        """The target to compile for, such as "sm_90a"."""
        return self._target or target_of(self.sm)

    def synchronize(self, stream: object = None) -> None:
        """Waits for one stream, or for all. It raises a kernel's fault."""
        if stream is None:
            self._handle.synchronize()
        else:
            owner, handle = self._handle, _native.stream_handle(stream)
            owner.wait(lambda: raw.stream_synchronize(owner.address, handle), handle)

    def is_capturing(self, stream: object) -> bool:
        """Whether the stream's work is going into a graph."""
        return bool(raw.stream_is_capturing(self._handle.address, _native.stream_handle(stream)))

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


def device_count() -> int:
    """Zero where there is no driver."""
    return raw.device_count()
