"""A Triton driver whose GPU is the simulator. It loads the PTX that Triton's compiler wrote."""

import functools
import inspect
import itertools
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import tenon
from tenon.arrays import ELEMENTS
from tenon.host_arrays import HostArray, for_simulator, tensors_pointed_to
from tenon.simulator import SimulatedKernel
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import make_tensordesc_arg, ty_to_cpp
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager
from triton.runtime.driver import driver
from triton.runtime.jit import TensorWrapper

from .source_lines import with_true_lines

_REGISTERS = 65536  # of a multiprocessor
_ELEMENTS = {number - 1: name for name, (number, _) in ELEMENTS.items()}  # by the driver's number
_SCALARS = {"i1": "i8", "u1": "u8", "fp32": "f32", "fp64": "f64", "nvTmaDesc": "tensor_map"}
# From Triton 3.7, a descriptor has a second flag, and this function an argument that it ignores.
_IGNORED = [None] * (len(inspect.signature(make_tensordesc_arg).parameters) - 2)
# Triton keeps each device's kernels under its number, and these are no GPU's.
_numbers = itertools.count(-1, -1)


def _stage(source: Any, metadata: Any, suffix: str) -> bytes:
    """Triton hands a driver only the cubin, but its cache has every stage."""
    files = get_cache_manager(metadata.hash).get_group(f"{source.name[:150]}.json") or {}
    for name, path in files.items():
        if name.endswith(suffix):
            return Path(path).read_bytes()
    raise tenon.Error(f"Triton kept no {suffix} of {metadata.name}; unset TRITON_STORE_BINARY_ONLY")


class _Arguments:
    """A launch's arguments as the kernel's PTX takes them."""

    def __init__(self, descriptors: Sequence[Any] | None) -> None:
        self.types: list[str] = []
        self.values: list[object] = []
        self.arrays: list[HostArray] = []
        self._descriptors: Iterator[Any] = iter(descriptors or itertools.repeat(None))

    def add(self, name: str, kind: Any, value: Any) -> None:
        if isinstance(kind, tuple):
            for part in zip(kind, value, strict=True):
                self.add(name, *part)
        elif kind.startswith("tensordesc"):
            self._add_descriptor(name, value)
        elif kind.startswith("*"):
            self._append("strided_ptr", self._reach(name, value))
        elif kind == "fp16":
            self._append("u16", struct.unpack("H", struct.pack("e", value))[0])
        elif kind == "bf16":  # cut short, as Triton's own launcher does
            self._append("u16", struct.unpack("I", struct.pack("f", value))[0] >> 16)
        elif kind != "constexpr":
            self._append(_SCALARS.get(kind, kind), value)

    def _append(self, kind: str, value: object) -> None:
        self.types.append(kind)
        self.values.append(value)

    def _reach(self, name: str, value: Any) -> object:
        while isinstance(value, TensorWrapper):
            value = value.base
        if isinstance(array := for_simulator(value, name), HostArray):
            self.arrays.append(array)
            return array.address
        return value.data_ptr() if hasattr(value, "data_ptr") else value

    def _add_descriptor(self, name: str, descriptor: Any) -> None:
        address = self._reach(name, descriptor.base)
        layout, rank = next(self._descriptors), len(descriptor.shape)
        located = SimpleNamespace(**vars(descriptor))
        located.base = SimpleNamespace(data_ptr=lambda: address)
        parts = make_tensordesc_arg(located, layout, *_IGNORED)
        # Without TMA, Triton takes the descriptor apart.
        flags = ["i1"] * (len(parts) - 1 - 4 * rank)
        head = ["nvTmaDesc"] if layout else ["*", *["i64"] * (2 * rank), *flags]
        self.add(name, (*head, *["i32"] * rank, *["i64"] * rank), parts)


class _Launcher:
    def __init__(self, simulator: tenon.Simulator, source: Any, metadata: Any) -> None:
        self.num_ctas = metadata.num_ctas
        self._simulator, self._source, self._metadata = simulator, source, metadata

    @functools.cached_property
    def _module(self) -> tenon.Module:
        ptx = _stage(self._source, self._metadata, ".ptx").decode()
        return self._simulator.load(with_true_lines(ptx))

    @functools.cached_property
    def _makes_pointers(self) -> bool:
        return b"tt.int_to_ptr" in _stage(self._source, self._metadata, ".ttgir")

    def __call__(
        self, x: int, y: int, z: int, stream: int, _: Any, packed: Any, *rest: Any
    ) -> None:
        description, enter, leave, *values = rest
        warps, blocks, shared_bytes = packed
        metadata = self._metadata
        arguments = _Arguments(getattr(metadata, "tensordesc_meta", None))
        for (name, kind), value in zip(self._source.signature.items(), values, strict=True):
            arguments.add(f"the argument {name}", kind, value)
        if self._makes_pointers:
            arguments.arrays += tensors_pointed_to(arguments.values, arguments.arrays)
        for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
            arguments.add("scratch", "*", self._scratch(x * y * z * self.num_ctas * size))

        kernel = SimulatedKernel(self._module, metadata.name, " ".join(arguments.types))
        if enter:
            enter(description)
        kernel.run(
            arguments.values,
            arguments.arrays,
            grid=(x * blocks, y, z),
            block=32 * warps,
            cluster=blocks if blocks > 1 else 0,
            shared_bytes=shared_bytes,
            programmatic=metadata.launch_pdl,
            cooperative=metadata.launch_cooperative_grid,
        )
        if leave:
            leave(description)

    def _scratch(self, nbytes: int) -> object:
        """The program's allocator would give a GPU's memory, so it is only required to exist."""
        allocator = _allocation._allocator.get()
        if nbytes and isinstance(allocator, _allocation.NullAllocator):
            allocator(nbytes, 1, None)
        return self._simulator.allocate(nbytes) if nbytes else None


class _Utilities:
    def __init__(self, simulator: tenon.Simulator) -> None:
        self._simulator = simulator

    def get_device_properties(self, _device: object) -> dict[str, int]:
        return {
            "max_shared_mem": self._simulator.shared_bytes,
            "max_num_regs": _REGISTERS,
            "multiprocessor_count": self._simulator.multiprocessors,
            "warpSize": 32,
        }

    def load_binary(self, name: str, cubin: bytes, *_: object) -> tuple[object, ...]:
        """The cubin's real needs, so that what would not fit a GPU is refused here too."""
        with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
            Path(file.name).write_bytes(cubin)
            command = [knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
            usage = subprocess.check_output(command, text=True)
        found = re.search(rf"Function {re.escape(name)}:\s+REG:(\d+) STACK:(\d+)", usage)
        if not found:
            raise tenon.Error(f"cuobjdump did not give the registers of {name}: {usage}")
        registers, stack_bytes = map(int, found.groups())
        warps = _REGISTERS // (32 * 8 * -(-registers // 8)) // 4 * 4
        return None, name, registers, stack_bytes // 4, min(32 * warps, 1024)

    def unload_module(self, module: object) -> None:
        """Only a GPU's kernel has one, and it may be collected during a simulation."""
        driver.default.utils.unload_module(module)

    def set_printf_fifo_size(self, _nbytes: int) -> None:
        """The simulator has no such buffer."""

    def fill_tma_descriptor(
        self,
        address: int,
        swizzle: int,
        element_bytes: int,
        element: int,
        box: Sequence[int] | tenon.Im2col,
        shape: Sequence[int],
        strides: Sequence[int],
        padding: int,
        steps: Sequence[int] = (),
    ) -> bytes:
        return self._simulator.tensor_map(
            address,
            box,
            element=_ELEMENTS[element],
            shape=shape,
            pitches=[stride * element_bytes for stride in strides[:-1]],
            swizzle_bytes=16 << swizzle if swizzle else 0,
            load_only=True,  # Triton does not refuse a row that ends between 16-byte units
            l2_promotion_bytes=128,
            nan_fill=padding == 1,
            element_strides=steps,
        )

    fill_tma_descriptor_tiled = fill_tma_descriptor

    def fill_tma_descriptor_im2col(
        self,
        address: int,
        swizzle: int,
        element_bytes: int,
        element: int,
        box: Sequence[int],
        shape: Sequence[int],
        strides: Sequence[int],
        padding: int,
        lower: Sequence[int],
        upper: Sequence[int],
        steps: Sequence[int],
    ) -> bytes:
        window = tenon.Im2col(box[1], box[0], lower, upper)
        layout = shape, strides, padding, steps
        return self.fill_tma_descriptor(address, swizzle, element_bytes, element, window, *layout)


class Driver(DriverBase):  # type: ignore[misc]
    def __init__(self, simulator: tenon.Simulator) -> None:
        self.simulator, self.utils = simulator, _Utilities(simulator)
        self._number = next(_numbers)

    @classmethod
    def is_active(cls) -> bool:
        return False  # it is never Triton's own choice

    def launcher_cls(self, source: Any, metadata: Any) -> _Launcher:
        return _Launcher(self.simulator, source, metadata)

    def get_current_device(self) -> int:
        return self._number

    def get_current_stream(self, _device: object) -> int:
        return 0

    def get_device_capability(self, _device: object = None) -> tuple[int, int]:
        return divmod(self.simulator.sm, 10)

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self.simulator.sm, 32)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> NoReturn:
        raise tenon.Error("the simulator cannot time a kernel", tenon.Status.UNSUPPORTED)

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Callable[..., list[int]]:
        """Autotuning runs, and so checks, each configuration once. The fewest instructions win."""

        def count(launch: Callable[[], object], quantiles: Sequence[float]) -> list[int]:
            before = self.simulator.instructions
            launch()
            return [self.simulator.instructions - before] * len(quantiles)

        return count
