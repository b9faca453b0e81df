"""Numba kernels for Tenon's host API, which can launch clusters."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Literal

import tenon
from numba.cuda import dispatcher, types
from numba.cuda.compiler import _compile_pyfunc_with_fixup
from numba.cuda.core.compiler_lock import global_compiler_lock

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
    """
    if format not in ("cubin", "ptx"):
        raise ValueError(f"format is {format!r}; choose from cubin, ptx")
    capability = (*divmod(sm, 10), "a" if sm >= 90 else "")
    with _compiling_for(sm):
        library = _library(function, parameters, sm, **options)
        if format == "ptx":
            return str(library.get_lto_ptx(capability)).rstrip("\0").encode()
        return bytes(library.get_cubin(capability).code)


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
    module = device.load(compile(function, parameters, sm=device.sm, **options))
    return module.kernel(function.__name__, host_types)
