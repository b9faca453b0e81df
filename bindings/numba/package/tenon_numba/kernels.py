"""Numba kernels for Tenon's host API, from whichever Numba compiler the program uses."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

import tenon
from tenon import frontend

if TYPE_CHECKING:
    from tenon.simulator import Simulation

# Each adapter, with the module that a program imports and the package that is installed.
_COMPILERS = {"llvm": ("numba.cuda", "numba_cuda"), "mlir": ("numba_cuda_mlir", "numba_cuda_mlir")}
_NUMBERS = {
    f"{kind}int{bits}": f"{kind or 'i'}{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)
}
_NUMBERS |= {"float32": "f32", "float64": "f64"}


def _in_use() -> list[str]:
    installed = [name for name, (_, package) in _COMPILERS.items() if find_spec(package)]
    names = [name for name in installed if _COMPILERS[name][0] in sys.modules] or installed
    if not names:
        raise ImportError("tenon.numba needs numba-cuda or numba-cuda-mlir")
    return names


# An adapter has to be in place before its compiler reads any kernel's bytecode.
_adapters = {name: import_module(f".{name}", __package__) for name in _in_use()}


def _adapter_for(function: Any, parameters: Sequence[Any]) -> Any:
    for value in (function, *parameters):
        package = type(value).__module__.partition(".")[0]
        if package.startswith("numba"):
            return import_module(".mlir" if package == "numba_cuda_mlir" else ".llvm", __package__)
    return next(iter(_adapters.values()))


def compile(
    function: Any,
    parameters: Sequence[Any],
    *,
    sm: int,
    format: Literal["cubin", "ptx"] = "cubin",
    checked: bool = False,
    **options: Any,
) -> bytes:
    """Compiles a kernel, under its Python name, for a GPU such as 90 that need not be present.

    `parameters` has Numba types. `options` are those of `cuda.compile`, such as `launch_bounds`.
    PTX has source lines, for the simulator's reports.
    """
    if format not in ("cubin", "ptx"):
        raise ValueError(f"format is {format!r}; choose from cubin, ptx")
    adapter = _adapter_for(function, parameters)
    types = [adapter.types.uint64 if p == "state" else p for p in parameters]
    if format == "ptx":
        options.setdefault("lineinfo", True)
    with frontend.checked(checked):
        plain = getattr(function, "py_func", function)
        return bytes(adapter.compile(plain, adapter.types.void(*types), sm, format, options))


def _host_type(parameter: Any) -> str:
    if parameter == "state":
        return "state"
    if str(parameter).endswith("*"):
        return "ptr"
    if str(parameter) not in _NUMBERS:
        raise TypeError(
            f"a parameter is {parameter}; the host API passes numbers and types.CPointer, "
            "which Numba's carray turns into an array"
        )
    return _NUMBERS[str(parameter)]


def load(
    device: "tenon.Device", function: Any, parameters: Sequence[Any], **options: Any
) -> "tenon.Kernel":
    """Compiles a kernel for the device. A parameter is a number, a `CPointer` or "state"."""
    host_types = ", ".join(map(_host_type, parameters))
    # Only from PTX does a checked kernel's report get source lines.
    is_checked = options.get("checked") or frontend.is_checked()
    options.setdefault(
        "format", "ptx" if is_checked or isinstance(device, tenon.Simulator) else "cubin"
    )
    module = device.load(compile(function, parameters, sm=device.sm, **options))
    return module.kernel(function.__name__, host_types)


def simulate(device: "tenon.Simulator | None" = None) -> "Simulation":
    """From now on every `cuda.jit` kernel runs in the simulator, on NumPy arrays or CPU tensors.

    In a `with`, which gives the device, that ends with the block.
    """
    if "llvm" not in _adapters:
        raise NotImplementedError(
            "simulate needs Numba-CUDA. With numba-cuda-mlir, give load a tenon.Simulator"
        )
    from .llvm import simulation

    return simulation.start(device)
