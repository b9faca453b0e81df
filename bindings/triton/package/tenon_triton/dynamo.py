"""Has `torch.compile` break its graph at a launch of a kernel that calls Tenon.

It would otherwise copy the kernel's source into code of its own, and compile that without Tenon.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any

from triton.runtime.autotuner import Autotuner

from .kernels import Kernel

_MODULE = "torch._higher_order_ops.triton_kernel_wrap"
_REFUSAL = (
    "A tenon.triton.jit kernel cannot be traced. Launch it from a function that has "
    "@torch.library.custom_op"
)
_untraced: set[CodeType] = set()


def _calls_tenon(kernel: Any) -> bool:
    """An autotuner or a heuristic keeps what it wraps in `fn`."""
    return isinstance(kernel, Kernel) or (hasattr(kernel, "fn") and _calls_tenon(kernel.fn))


def _refusing(method: Callable[..., Any]) -> Callable[..., Any]:
    def trace(tracer: Any, variable: Any, *args: Any, **kwargs: Any) -> Any:
        if _calls_tenon(variable.kernel):
            tracer.raise_unsupported(_REFUSAL)
        return method(tracer, variable, *args, **kwargs)

    return trace


def _skip_frames() -> None:
    frames = sys.modules["torch"]._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    for code in _untraced:
        frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """`torch.compiler.disable` without PyTorch, or a wrapper that would slow each launch."""
    vars(function).update(_torchdynamo_disable=True, _torchdynamo_disable_msg=_REFUSAL)
    _untraced.add(function.__code__)
    if _MODULE in sys.modules:
        _skip_frames()
    return function


def _patch(module: ModuleType) -> None:
    for name in ("call_getitem", "call_run", "call_triton_kernel"):
        setattr(module.TritonHOPifier, name, _refusing(getattr(module.TritonHOPifier, name)))
    _skip_frames()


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
    untraced(Kernel.run)
    untraced(Autotuner.run)
    if _MODULE in sys.modules:
        _patch(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _PatchOnImport())
