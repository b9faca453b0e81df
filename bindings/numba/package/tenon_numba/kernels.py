"""Numba kernels for Tenon's host API, which can launch clusters."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Literal

import tenon
from numba.cuda import dispatcher, types
from numba.cuda.compiler import _compile_pyfunc_with_fixup
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv.driver import _Linker

_NUMBERS = {types.float32: "f32", types.float64: "f64"}
_NUMBERS |= {getattr(types, f"int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)}
_NUMBERS |= {getattr(types, f"uint{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)}


@contextlib.contextmanager
def _compiling_for(sm: int) -> Iterator[None]:
    """Numba compiles a device function for the current GPU, whatever its kernel's target is."""
    with global_compiler_lock:
        real = dispatcher.get_current_device
        dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=divmod(sm, 10))
        try:
            yield
        finally:
            dispatcher.get_current_device = real


@contextlib.contextmanager
def _with_source_lines() -> Iterator[None]:
    """A device function otherwise has lines only if its own decorator asks for them."""
    real = dispatcher.compile_cuda

    def compile_cuda(*args: Any, **options: Any) -> Any:
        # Lines alone, since nvJitLink crashes on Numba's full debug information.
        nvvm = {name: value for name, value in options["nvvm_options"].items() if name != "g"}
        return real(*args, **options | {"lineinfo": True, "nvvm_options": nvvm})

    with global_compiler_lock:
        dispatcher.compile_cuda = compile_cuda
        try:
            yield
        finally:
            dispatcher.compile_cuda = real


def _library(function: Any, parameters: Sequence[Any], sm: int, **options: Any) -> Any:
    function = getattr(function, "py_func", function)
    signature = types.void(*(types.uint64 if p == "state" else p for p in parameters))
    library, _ = _compile_pyfunc_with_fixup(
        function, signature, device=False, cc=divmod(sm, 10), abi="numba", lto=True, **options
    )
    mangled, plain = f'@"{library._entry_name}"', f'@"{function.__name__}"'
    library._llvm_strs = [text.replace(mangled, plain) for text in library.llvm_strs]
    library._lto = True
    return library


def _linked_ptx(library: Any, capability: Sequence[Any]) -> str:
    """`library.get_lto_ptx`, which would drop the source lines."""
    # NVRTC gives this flag another rule for merging than Numba does, and then the link fails.
    numbas, nvrtcs = (f'i32 {rule}, !"Debug Info Version"' for rule in (2, 1))
    library._llvm_strs = [text.replace(numbas, nvrtcs) for text in library.llvm_strs]
    linker = _Linker(library._max_registers, lineinfo=True, cc=capability, lto=True)
    library._link_all(linker, capability, ignore_nonlto=True)
    return str(linker.get_linked_ptx().decode()).rstrip("\0")


def compile(
    function: Any,
    parameters: Sequence[Any],
    *,
    sm: int,
    format: Literal["cubin", "ptx"] = "cubin",
    **options: Any,
) -> bytes:
    """Compiles a kernel, under its Python name, for a GPU such as 90 that need not be present.

    `parameters` has Numba types. `options` are those of `cuda.compile`, such as `launch_bounds`.
    PTX has source lines, for the simulator's reports.
    """
    if format not in ("cubin", "ptx"):
        raise ValueError(f"format is {format!r}; choose from cubin, ptx")
    capability = (*divmod(sm, 10), "a" if sm >= 90 else "")
    with _compiling_for(sm):
        if format == "cubin":
            return bytes(_library(function, parameters, sm, **options).get_cubin(capability).code)
        options.setdefault("lineinfo", True)
        with _with_source_lines() if options["lineinfo"] else contextlib.nullcontext():
            library = _library(function, parameters, sm, **options)
        return _linked_ptx(library, capability).encode()


def _host_type(parameter: Any) -> str:
    if parameter == "state":
        return "state"
    if isinstance(parameter, types.CPointer) or parameter == types.voidptr:
        return "ptr"
    if parameter not in _NUMBERS:
        raise TypeError(
            f"a parameter is {parameter}; the host API passes numbers and types.CPointer, "
            "which Numba's carray turns into an array"
        )
    return _NUMBERS[parameter]


def load(
    device: tenon.Device, function: Any, parameters: Sequence[Any], **options: Any
) -> tenon.Kernel:
    """Compiles a kernel for the device. A parameter is a number, a `CPointer` or "state"."""
    host_types = ", ".join(map(_host_type, parameters))
    options.setdefault("format", "ptx" if isinstance(device, tenon.Simulator) else "cubin")
    module = device.load(compile(function, parameters, sm=device.sm, **options))
    return module.kernel(function.__name__, host_types)
