"""Warp kernels for Tenon's host API, and so for the simulator."""

import json
import re
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tenon
import warp as wp
from warp._src import context
from warp._src.codegen import StructInstance

from .calls import CHECKED


class _Compiled(NamedTuple):
    ptx: str
    shared_bytes: int


def _compile(kernel: Any, sm: int, block_dim: int, checked: bool) -> _Compiled:
    wp.init()
    module = kernel.module
    module.get_module_hash(block_dim)  # which names its kernels
    options = module.resolve_options(wp.config, block_dim) | {"lineinfo": True}
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "module")
        module._compile(
            None, folder, "module.ptx", sm, True, options | (CHECKED if checked else {})
        )
        ptx = (folder / "module.ptx").read_text().rstrip("\0")
        sizes = json.loads(next(folder.glob("*.meta")).read_text())
    shared_bytes = sizes[f"{kernel.get_mangled_name()}_cuda_kernel_forward_smem_bytes"]
    return _Compiled(ptx, shared_bytes)


def compile(kernel: Any, *, sm: int, block_dim: int = 256, checked: bool = False) -> bytes:
    """The kernel's module as PTX with source lines, for a GPU that need not be present.

    Each kernel has its Python name, and Warp's launch bounds as its first parameter.
    """
    ptx = _compile(kernel, sm, block_dim, checked).ptx
    return re.sub(r"(\.entry \w+)_[0-9a-f]{8}_cuda_kernel_forward\b", r"\1", ptx).encode()


_loaded: weakref.WeakKeyDictionary[Any, dict[object, tuple[Any, int]]] = weakref.WeakKeyDictionary()


def _load(device: Any, kernel: Any, block_dim: int, checked: bool) -> tuple[Any, int]:
    key = kernel, kernel.module.get_module_hash(block_dim), checked
    kernels = _loaded.setdefault(device, {})
    if key not in kernels:
        ptx, shared_bytes = _compile(kernel, device.sm, block_dim, checked)
        name = f"{kernel.get_mangled_name()}_cuda_kernel_forward"
        kernels[key] = (
            device.load(ptx).kernel(name, "bytes " * (1 + len(kernel.adj.args))),
            shared_bytes,
        )
    return kernels[key]


def _arrays_in(value: Any, name: str) -> list[Any]:
    """The host memory that a kernel reaches through an argument."""
    from tenon.host_arrays import HostArray, for_simulator

    if isinstance(value, StructInstance):
        return [a for field in value._cls.vars for a in _arrays_in(getattr(value, field), name)]
    array = for_simulator(value.numpy() if isinstance(value, wp.array) else value, name)
    return [array] if isinstance(array, HostArray) else []


def launch(
    device: "tenon.Simulator",
    kernel: Any,
    dim: int | Sequence[int],
    inputs: Sequence[Any],
    *,
    block_dim: int = 256,
    checked: bool = False,
) -> None:
    """`wp.launch` in the simulator, on Warp's CPU arrays or NumPy's.

    For `wp.launch_tiled`, give `block_dim` as the last of `dim` too.
    """
    if not isinstance(device, tenon.Simulator):
        raise TypeError(f"launch takes a tenon.Simulator, not {device!r}; on a GPU, use wp.launch")
    if kernel.is_generic:
        kernel = kernel.add_overload(kernel.infer_argument_types(inputs))
    if len(inputs) != len(kernel.adj.args):
        raise TypeError(f"{kernel.key} takes {len(kernel.adj.args)} arguments, not {len(inputs)}")
    loaded, shared_bytes = _load(device, kernel, block_dim, checked)
    bounds = context._build_kernel_launch_bounds(dim, kernel, block_dim)
    pairs = zip(kernel.adj.args, inputs, strict=True)
    packed = [context.pack_arg(kernel, arg.type, arg.label, value, "cpu") for arg, value in pairs]
    reached = [_arrays_in(value, f"an argument of {kernel.key}") for value in inputs]
    for value, arrays in zip(packed, reached, strict=True):
        if arrays and not arrays[0].is_in_place:  # the kernel gets a read-only array's copy
            value.data = arrays[0].address
    if blocks := -(-bounds.size // block_dim):
        loaded.run(
            [bytes(value) for value in (bounds, *packed)],
            [array for arrays in reached for array in arrays],
            grid=blocks,
            block=block_dim,
            shared_bytes=shared_bytes,
        )
