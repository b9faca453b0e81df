"""Has `torch.compile` break its graph at a launch of a kernel that calls Tenon.

It would otherwise copy the kernel's source into code of its own, and compile that without Tenon.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .kernels import Kernel

_MODULE = "torch._higher_order_ops.triton_kernel_wrap"


def _calls_tenon(kernel: Any) -> bool:
    """An autotuner or a heuristic keeps what it wraps in `fn`."""
    return isinstance(kernel, Kernel) or (hasattr(kernel, "fn") and _calls_tenon(kernel.fn))


def _refusing(method: Callable[..., Any]) -> Callable[..., Any]:
    def trace(tracer: Any, variable: Any, *args: Any, **kwargs: Any) -> Any:
        kernel = variable.kernel
        if _calls_tenon(kernel):
            # After the break, the frames of the launch itself would be traced.
            if "run" not in vars(kernel):
                kernel.run = sys.modules["torch"].compiler.disable(kernel.run)
            tracer.raise_unsupported(
                "A tenon.triton.jit kernel cannot be traced. Launch it from a function that has "
                "@torch.library.custom_op"
            )
        return method(tracer, variable, *args, **kwargs)

    return trace


def _patch(module: ModuleType) -> None:
    for name in ("call_getitem", "call_run", "call_triton_kernel"):
        setattr(module.TritonHOPifier, name, _refusing(getattr(module.TritonHOPifier, name)))


class _PatchOnImport:
    """Importing PyTorch's tracer here would take seconds."""

    def find_spec(self, name: str, path: Any, _target: object = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _MODULE else None
        if spec:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch(module)

            loader.exec_module = execute_and_patch
        return spec


def install() -> None:
    if _MODULE in sys.modules:
        _patch(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _PatchOnImport())
