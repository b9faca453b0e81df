"""libtenon_gemm.so on each device, with PyTorch's allocator and current stream."""

import contextlib
import ctypes
import struct
import threading
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

from ..errors import Error, Status
from ..host import Device
from ..prefix import PREFIX
from ..simulator import Simulation, Simulator

# As tenon_gemm_type numbers them.
TYPES = {torch.bfloat16: 1, torch.float16: 2}
_ALIGNMENT = 256

library = ctypes.CDLL(f"{PREFIX}/lib/libtenon_gemm.so")
library.tenon_last_error.restype = c_char_p


def _fail(status: int) -> None:
    raise Error(library.tenon_last_error().decode(errors="replace"), Status(status))


class _Allocations(threading.local):
    """What the library has asked for during this thread's call."""

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.failure: BaseException | None = None


class Backend:
    """The library on one GPU."""

    def __init__(self, device: Device, place: torch.device) -> None:
        self._device, self._place, self._index = device, place, place.index
        self._gemm = c_void_p()
        if status := library.tenon_gemm_create(c_void_p(device._handle.address), byref(self._gemm)):
            _fail(status)
        self._allocations = _Allocations()
        self._callback = ctypes.CFUNCTYPE(c_void_p, c_size_t, c_void_p)(self._try_to_allocate)
        self.workspace = struct.pack("PNPP", 0, 0, ctypes.cast(self._callback, c_void_p).value, 0)

    def call(self, function: Any, tensors: tuple[Tensor | None, ...], *arguments: bytes) -> None:
        """Calls `function(gemm, *arguments, stream)`, whose kernels use the tensors."""
        status = function(self._gemm, *arguments, c_void_p(self._stream()))
        # PyTorch gives this memory only to later work on the same stream.
        self._allocations.tensors.clear()
        if status:
            failure, self._allocations.failure = self._allocations.failure, None
            if failure is not None:
                raise failure
            _fail(status)

    def _stream(self) -> int:
        stream: int = torch._C._cuda_getCurrentRawStream(self._index)
        return stream

    def _allocate(self, size: int) -> Tensor:
        return torch.empty(size + _ALIGNMENT, dtype=torch.uint8, device=self._place)

    def _try_to_allocate(self, size: int, _context: int) -> int:
        try:
            memory = self._allocate(size)
        except BaseException as failure:  # ctypes would only print it
            self._allocations.failure = failure
            return 0
        self._allocations.tensors.append(memory)
        address: int = memory.data_ptr()
        return address + -address % _ALIGNMENT


class _SimulatedBackend(Backend):
    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator, torch.device("cpu"))
        self._simulator = simulator
        self._registered = contextlib.ExitStack()

    def close(self) -> None:
        library.tenon_gemm_destroy(self._gemm)

    def call(self, function: Any, tensors: tuple[Tensor | None, ...], *arguments: bytes) -> None:
        with self._simulator._lock, self._simulator._watcher.launch(), self._registered:
            for tensor in tensors:
                if tensor is not None:
                    self._register(tensor)
            super().call(function, tensors, *arguments)
            self._simulator._give_warnings()

    def _stream(self) -> int:
        return 0

    def _allocate(self, size: int) -> Tensor:
        return self._register(super()._allocate(size))

    def _register(self, tensor: Tensor) -> Tensor:
        storage, device = tensor.untyped_storage(), c_void_p(self._simulator._handle.address)
        if storage.nbytes():
            start = c_void_p(storage.data_ptr())
            library.tenon_sim_register_memory(device, start, c_size_t(storage.nbytes()))
            self._registered.callback(library.tenon_sim_unregister_memory, device, start)
        return tensor


class _Backends(dict[torch.device, Backend | None]):
    """None for a kind of device on which no Tenon kernel has run."""

    def __missing__(self, place: torch.device) -> Backend | None:
        is_nvidia = place.type == "cuda" and torch.version.cuda is not None
        is_hopper = is_nvidia and torch.cuda.get_device_capability(place) == (9, 0)
        return self.setdefault(place, Backend(Device(place.index), place) if is_hopper else None)


backends = _Backends()


def backend_for(tensor: Tensor) -> Backend | None:
    return backends[tensor.device] if tensor.dtype in TYPES else None


def simulate(device: Simulator | None = None) -> Simulation:
    """Runs the operators' kernels for CPU tensors in the simulator, until `close` or a `with` ends."""
    simulation, cpu = Simulation(device), torch.device("cpu")
    if simulation.device.target != "sm_90a":
        raise ValueError(f"the operators are for sm_90a, not {simulation.device.target}")
    backend = _SimulatedBackend(simulation.device)
    simulation._undo.callback(backend.close)
    simulation._undo.callback(backends.__setitem__, cpu, backends[cpu])
    backends[cpu] = backend
    return simulation
