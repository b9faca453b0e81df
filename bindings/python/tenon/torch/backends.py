"""libtenon_gemm.so on each device, with PyTorch's allocator and current stream."""

import contextlib
import ctypes
import threading
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .. import raw
from ..errors import Error
from ..host import Device
from ..simulator import Simulation, Simulator

TYPES = {torch.bfloat16: raw.GemmType.BF16, torch.float16: raw.GemmType.F16}
_ALIGNMENT = 256
_Allocator = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)

Tensors = tuple[Tensor | None, ...]


class _Allocations(threading.local):
    """What the library has asked for during this thread's call."""

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.failure: BaseException | None = None


class Backend:
    """The library on one GPU."""

    def __init__(self, device: Device, place: torch.device, stream: Callable[[], int]) -> None:
        self._device, self._place, self._stream = device, place, stream
        self._gemm = raw.gemm_create(device._handle.address)
        self._allocations = _Allocations()
        self._allocator = _Allocator(self._try_to_allocate)
        self.allocate = ctypes.cast(self._allocator, ctypes.c_void_p).value
        self.workspace = {"allocate": self.allocate}

    def call(self, function: Callable[..., None], tensors: Tensors, *arguments: object) -> None:
        """Calls `function(gemm, *arguments, stream)`, whose kernels use the tensors."""
        try:
            function(self._gemm, *arguments, self._stream())
        except Error as error:
            failure, self._allocations.failure = self._allocations.failure, None
            raise failure or error from None
        finally:
            # PyTorch gives this memory only to later work on the same stream.
            self._allocations.tensors.clear()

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
        super().__init__(simulator, torch.device("cpu"), lambda: 0)
        self._simulator = simulator
        self._registered = contextlib.ExitStack()

    def close(self) -> None:
        raw.gemm_destroy(self._gemm)

    def call(self, function: Callable[..., None], tensors: Tensors, *arguments: object) -> None:
        with self._simulator._lock, self._simulator._watcher.launch(), self._registered:
            for tensor in tensors:
                if tensor is not None:
                    self._register(tensor)
            super().call(function, tensors, *arguments)
            self._simulator._give_warnings()

    def _allocate(self, size: int) -> Tensor:
        return self._register(super()._allocate(size))

    def _register(self, tensor: Tensor) -> Tensor:
        storage, device = tensor.untyped_storage(), self._simulator._handle.address
        if storage.nbytes():
            raw.sim_register_memory(device, storage.data_ptr(), storage.nbytes())
            self._registered.callback(raw.sim_unregister_memory, device, storage.data_ptr())
        return tensor


class _Backends(dict[torch.device, Backend | None]):
    """None for a kind of device on which no Tenon kernel has run."""

    def __missing__(self, place: torch.device) -> Backend | None:
        is_nvidia = place.type == "cuda" and torch.version.cuda is not None
        if not is_nvidia or torch.cuda.get_device_capability(place) != (9, 0):
            return self.setdefault(place, None)
        # What Triton and torch.compile call. The public function takes longer than a launch.
        stream = partial(torch._C._cuda_getCurrentRawStream, place.index)
        return self.setdefault(place, Backend(Device(place.index), place, stream))


backends = _Backends()


def backend_for(tensor: Tensor) -> Backend | None:
    return backends[tensor.device] if tensor.dtype in TYPES else None


def simulate(device: Simulator | None = None) -> Simulation:
    """Runs the kernels for CPU tensors in the simulator, until `close` or the end of a `with`."""
    simulation, cpu = Simulation(device), torch.device("cpu")
    if simulation.device.target != "sm_90a":
        raise ValueError(f"the operators are for sm_90a, not {simulation.device.target}")
    backend = _SimulatedBackend(simulation.device)
    simulation._undo.callback(backend.close)
    simulation._undo.callback(backends.__setitem__, cpu, backends[cpu])
    backends[cpu] = backend
    return simulation
