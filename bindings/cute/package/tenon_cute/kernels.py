"""CuTe DSL kernels for Tenon's host API, and so for the simulator."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cutlass
import tenon
from cutlass import cute
from cutlass.base_dsl.compiler import DumpDir
from tenon import frontend
from tenon.installation import target_of

Dimensions = int | Sequence[int]


def _three(size: Dimensions) -> list[int]:
    return [*([size] if isinstance(size, int) else size), 1, 1][:3]


def _example(parameter: Any) -> Any:
    if isinstance(parameter, str) and parameter == "state":
        return cutlass.Int64(0)
    return parameter(0) if isinstance(parameter, type(cutlass.Numeric)) else parameter


def compile(
    kernel: Any,
    parameters: Sequence[Any],
    *,
    sm: int,
    block: Dimensions,
    cluster: Dimensions = 0,
    checked: bool = False,
) -> bytes:
    """A `cute.kernel` as PTX with source lines, for a GPU such as 90 that need not be present.

    A parameter is a number's type, such as `Int32`, a pointer from `make_ptr`, or "state".
    The kernel has its Python name, and takes any grid.
    """
    shape = {"block": _three(block), "cluster": _three(cluster) if cluster else None}

    # A kernel is compiled for what its launch says, so the grid must not be a constant.
    @cute.jit  # type: ignore[untyped-decorator]
    def launch(grid: Any, arguments: Any) -> None:
        kernel(*arguments).launch(grid=grid, **shape)

    with tempfile.TemporaryDirectory() as folder, frontend.checked(checked):
        options = cute.GPUArch(target_of(sm)), cute.GenerateLineInfo, cute.KeepPTX, DumpDir(folder)
        grid = [cutlass.Int32(1) for _ in "xyz"]
        cute.compile[options](launch, grid, tuple(map(_example, parameters)))
        ptx = "".join(path.read_text() for path in Path(folder).glob("*.ptx"))
    return frontend.renamed(ptx, kernel.__name__).encode()


def _host_type(parameter: Any) -> str:
    if isinstance(parameter, str) and parameter == "state":
        return "state"
    if isinstance(parameter, cute.Pointer):
        return "ptr"
    if not isinstance(parameter, type(cutlass.Numeric)):
        raise TypeError(f"a parameter is {parameter!r}; the host API passes numbers and pointers")
    return f"{'f' if parameter.is_float else 'i' if parameter.signed else 'u'}{parameter.width}"


def load(
    device: "tenon.Device",
    kernel: Any,
    parameters: Sequence[Any],
    *,
    block: Dimensions,
    cluster: Dimensions = 0,
    checked: bool = False,
) -> Callable[..., None]:
    """Compiles for the device. It gives a `tenon.Kernel`'s call, with `block` and `cluster` set."""
    types = ", ".join(map(_host_type, parameters))
    ptx = compile(kernel, parameters, sm=device.sm, block=block, cluster=cluster, checked=checked)
    kept = ptx.partition(b".entry")[2].partition(b")")[0].count(b".param ")
    if kept < len(parameters):
        raise TypeError(
            f"{kernel.__name__} uses only {kept} of its {len(parameters)} parameters, and CuTe DSL "
            "drops the others. Remove them"
        )
    loaded = device.load(ptx).kernel(kernel.__name__, types)
    return functools.partial(loaded, block=block, cluster=cluster)
