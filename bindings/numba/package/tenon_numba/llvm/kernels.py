"""Numba-CUDA's compile, for a GPU that need not be present."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from numba.cuda import dispatcher
from numba.cuda.compiler import _compile_pyfunc_with_fixup
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv.driver import _Linker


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


def _library(function: Any, signature: Any, sm: int, **options: Any) -> Any:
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


def compile(function: Any, signature: Any, sm: int, format: str, options: dict[str, Any]) -> Any:
    capability = (*divmod(sm, 10), "a" if sm >= 90 else "")
    with _compiling_for(sm):
        if format == "cubin":
            return _library(function, signature, sm, **options).get_cubin(capability).code
        with _with_source_lines() if options["lineinfo"] else contextlib.nullcontext():
            library = _library(function, signature, sm, **options)
        return _linked_ptx(library, capability).encode()
