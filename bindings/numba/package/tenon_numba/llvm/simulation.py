"""Sends the launches of `cuda.jit` kernels to the simulator, as the PTX that Numba writes."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import tenon
from numba import cuda
from numba.cuda import dispatcher, types
from numba.cuda.args import ArgHint, In
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.cudadrv import driver
from tenon.host_arrays import HostArray
from tenon.simulator import SimulatedKernel, Simulation

from .kernels import _linked_ptx, _with_source_lines

_Dispatcher, _CALL = dispatcher.CUDADispatcher, dispatcher.CUDADispatcher.call
# With debug=True, a kernel leaves its exception in these variables.
_EXCEPTION = ["errcode", *(f"{index}{axis}" for index in ("tid", "ctaid") for axis in "xyz")]
_READER = "tenon_read_exception"
# NVIDIA's device runtime has no PTX, so here is what Numba uses of it: the grid's barrier.
# The blocks' steps add up to 2^31, so the last arrival flips the top bit.
_GRID_BARRIER = """
static __device__ unsigned arrivals;
extern "C" __device__ unsigned long long cudaCGGetIntrinsicHandle(cudaCGScope) { return 0; }
extern "C" __device__ cudaError_t cudaCGSynchronize(unsigned long long, unsigned) {
  __syncthreads();
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
    const unsigned others = gridDim.x * gridDim.y * gridDim.z - 1;
    const unsigned step = blockIdx.x + blockIdx.y + blockIdx.z == 0 ? (1u << 31) - others : 1;
    __threadfence();
    const unsigned before = atomicAdd(&arrivals, step);
    while ((atomicOr(&arrivals, 0) ^ before) >> 31 == 0) {}
    __threadfence();
  }
  __syncthreads();
  return cudaSuccess;
}
"""


def _exception_reader(kernel: str) -> str:
    """A kernel that copies the variables out, and clears them."""
    copies = "".join(
        f"atom.global.exch.b32 word, [{kernel}__{name}__], 0; st.u32 [to + {4 * i}], word;\n"
        for i, name in enumerate(_EXCEPTION)
    )
    start = ".reg .u64 to; .reg .b32 word; ld.param.u64 to, [out];"
    return f"\n.entry {_READER}(.param .u64 out) {{\n{start}\n{copies}ret;\n}}\n"


def _typed(value: Any) -> tuple[str, object]:
    """A value that Numba has prepared for the driver, for the host API."""
    if isinstance(value, bool | np.bool_):
        return "u8", int(value)
    if isinstance(value, ctypes.c_float | ctypes.c_double):
        return f"f{8 * ctypes.sizeof(value)}", value.value
    if isinstance(value, ctypes._SimpleCData):
        return f"{'i' if value.value < 0 else 'u'}{8 * ctypes.sizeof(value)}", value.value
    return "ptr" if isinstance(value, tenon.Buffer) else "i64" if value < 0 else "u64", value


class _Kernel(dispatcher._Kernel):  # type: ignore[misc]
    """One compiled signature, in place of Numba's class for that."""

    def __init__(self, device: tenon.Simulator, /, *args: Any, **options: Any) -> None:
        self._device = device
        with _with_source_lines():
            super().__init__(*args, **options)

    def bind(self) -> None:
        library = self.library
        if library.needs_cudadevrt:
            library.needs_cudadevrt = False
            library.add_linking_file(cuda.CUSource(_GRID_BARRIER))
        # Only LTO makes one PTX module of several inputs.
        if library._lto or library._linking_files:
            ptx = _linked_ptx(library, library._ensure_cc(None))
        else:
            ptx = library.get_asm_str()
        self._module = self._device.load(
            ptx + (_exception_reader(self.entry_name) if self.debug else "")
        )

    def _prepare_args(self, ty: Any, val: Any, stream: Any, retr: Any, kernelargs: Any) -> None:
        """`retr` collects the arrays that the kernel may reach."""
        if not isinstance(ty, types.Array | types.Record):
            super()._prepare_args(ty, val, stream, retr, kernelargs)
            return
        if isinstance(val, ArgHint):
            val = val.value.copy(order="K") if isinstance(val, In) else val.value
        if isinstance(val, np.void):
            val = np.frombuffer(val, val.dtype)
        if not isinstance(val, np.ndarray):
            raise TypeError(f"the simulator takes NumPy arrays and CPU tensors, not a {type(val)}")
        array = HostArray(val, f"an argument of {self.py_func.__name__}")
        retr.append(array)
        if isinstance(ty, types.Record):
            kernelargs.append(array.address)
        else:
            kernelargs += [0, 0, val.size, val.itemsize, array.address, *val.shape, *val.strides]

    def launch(self, args: Any, griddim: Any, blockdim: Any, stream: Any, sharedmem: int) -> None:
        arrays: list[HostArray] = []
        prepared: list[object] = []
        for kind, value in zip(self.argument_types, args, strict=True):
            self._prepare_args(kind, value, stream, arrays, prepared)
        typed = [_typed(value) for value in prepared]
        kernel = SimulatedKernel(self._module, self.entry_name, " ".join(kind for kind, _ in typed))
        kernel.run(
            [value for _, value in typed],
            arrays,
            grid=griddim,
            block=blockdim,
            shared_bytes=sharedmem,
            cooperative=self.cooperative,
        )
        if self.debug:
            self._raise_any_exception()

    def _raise_any_exception(self) -> None:
        words = np.zeros(len(_EXCEPTION), np.int32)
        self._module.kernel(_READER, "ptr")(words, grid=1, block=1)
        code, *indices = words.tolist()
        if code:
            exception, arguments, place = self.call_helper.get_exception(code)
            where = f"{place[1]}:{place[2]}, " if place else ""
            where += f"thread {tuple(indices[:3])} of block {tuple(indices[3:])}"
            raise exception(": ".join([where, *map(str, arguments or ())]))

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        kernel = self._module.kernel(self.entry_name, "")
        return kernel.occupancy(block=blockdim, shared_bytes=dynsmemsize).clusters


class _DeviceArray(np.ndarray):  # type: ignore[misc]
    """What `cuda.to_device` and `cuda.device_array` give."""

    def copy_to_host(self, ary: Any = None, stream: object = 0) -> Any:
        if ary is None:
            return np.array(self, order="K")
        ary[...] = self
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        self[...] = ary


def _to_device(obj: Any, stream: object = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None:
        return np.array(obj, order="K").view(_DeviceArray)
    to[...] = obj
    return to


def _device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: object = 0
) -> Any:
    return _DeviceArray(shape, dtype, strides=strides, order=order)


def _as_numpy(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_as_numpy, value))
    if hasattr(value, "data_ptr") and getattr(value, "is_cpu", False):
        return value.detach().numpy()
    return value.view(np.ndarray) if isinstance(value, _DeviceArray) else value


def _calling_twins() -> Callable[..., None]:
    """A kernel's twin holds what is compiled for the simulator, apart from what a GPU runs."""

    @functools.cache
    def twin_of(kernel: Any) -> Any:
        twin = _Dispatcher(kernel.py_func, kernel.targetoptions)
        if not kernel._can_compile:
            for signature in kernel.overloads:
                twin.compile(signature)
            twin._specialized = kernel.specialized
            twin.disable_compile()
        return twin

    def call(kernel: Any, args: Sequence[Any], configuration: Any) -> None:
        _CALL(twin_of(kernel), _as_numpy(tuple(args)), configuration)

    return call


def _configure(kernel: Any, grid: Any, block: Any, stream: object = 0, sharedmem: int = 0) -> Any:
    """Without Numba's cache, which would keep it for a GPU."""
    grid, block = dispatcher.normalize_kernel_dimensions(grid, block)
    return dispatcher._LaunchConfiguration(kernel, grid, block, 0, sharedmem)


def _forall(kernel: Any, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0) -> Any:
    threads = tpb or 128
    if ntasks == 0:
        return lambda *_: None
    return kernel[-(-ntasks // threads), threads, 0, sharedmem]


def start(device: tenon.Simulator | None) -> Simulation:
    simulation = Simulation(device)
    device = simulation.device
    gpu = SimpleNamespace(compute_capability=divmod(device.sm, 10))
    capability = (*gpu.compute_capability, "a" if device.sm >= 90 else "")
    for owner, name, value in [
        (dispatcher, "get_current_device", lambda: gpu),
        (dispatcher, "_Kernel", functools.partial(_Kernel, device)),
        (CUDACodeLibrary, "_ensure_cc", lambda _, cc: cc or capability),
        (_Dispatcher, "call", _calling_twins()),
        (_Dispatcher, "configure", _configure),
        (_Dispatcher, "forall", _forall),
        (_Dispatcher, "enable_caching", lambda _: None),
        (driver, "_to_core_stream", lambda _: None),
        (cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", 0),
        (cuda, "to_device", _to_device),
        (cuda, "device_array", _device_array),
        (cuda, "device_array_like", lambda ary, stream=0: np.empty_like(ary).view(_DeviceArray)),
        (cuda, "synchronize", device.synchronize),
    ]:
        simulation.replace(owner, name, value)
    return simulation
