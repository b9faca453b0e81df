"""TileLang kernels for Tenon's host API, and so for the simulator."""

import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple

import tenon
import tilelang
from tenon import frontend
from tenon.installation import target_of
from tilelang import tvm
from tilelang.contrib import nvcc
from tvm import tirx

CHECKED = ["-DTENON_CHECKED"]
"""`compile_flags` for the build whose traps and hangs explain themselves."""


class _Compiled(NamedTuple):
    ptx: str
    name: str
    parameters: list[Any]  # the kernel's variables, in the PTX's order
    attributes: Any


def _declared(function: Any) -> list[Any]:
    return [function.buffer_map[p].data if p in function.buffer_map else p for p in function.params]


def _reordered(ptx: str, order: list[int]) -> str:
    """A kernel reads its parameters by name, so only their list changes."""

    def reorder(entry: re.Match[str]) -> str:
        parameters = entry[2].split(",")
        return f"{entry[1]}{','.join(parameters[i] for i in order)})"

    return re.sub(r"(\.entry \w+\()([^)]+)\)", reorder, ptx)


def _compile(function: Any, sm: int, checked: bool, pass_configs: Mapping[str, Any]) -> _Compiled:
    name, arch = str(function.attrs["global_symbol"]), target_of(sm)
    target = tvm.target.Target({"kind": "cuda", "arch": arch})
    with tvm.transform.PassContext(opt_level=3, config=dict(pass_configs)), target:
        artifact = tilelang.lower(function, target=target)
    flags = [*pass_configs.get("tl.device_compile_flags", []), *(CHECKED if checked else [])]
    flags += ["--use_fast_math"] if pass_configs.get("tl.enable_fast_math") else []
    options = nvcc.default_compile_options(flags)
    ptx = nvcc.compile_cuda(artifact.kernel_source, "ptx", [f"-arch={arch}"], options).decode()
    ptx = frontend.renamed(ptx, name)
    (kernel,) = artifact.device_mod.functions.values()
    # TileLang sorts a kernel's parameters by name.
    declared, given = [v.name for v in _declared(function)], [v.name for v in kernel.params]
    order = sorted(range(len(given)), key=lambda i: [*declared, *given].index(given[i]))
    return _Compiled(_reordered(ptx, order), name, [kernel.params[i] for i in order], kernel.attrs)


def compile(
    function: Any, *, sm: int, checked: bool = False, pass_configs: Mapping[str, Any] | None = None
) -> bytes:
    """The PTX of a `T.prim_func` with one kernel, for a GPU such as 90 that need not be present.

    The kernel has the function's name, the parameters that it uses, and then any symbolic sizes.
    """
    return _compile(function, sm, checked, pass_configs or {}).ptx.encode()


def _host_type(variable: Any, strided: set[str]) -> str:
    name = str(variable.dtype)
    if name == "handle":
        return "strided_ptr" if variable.name in strided else "ptr"
    if not re.fullmatch(r"u?int\d+|float(32|64)", name):
        raise TypeError(f"{variable.name} is {name}, which the host API cannot pass")
    return f"{name[0]}{variable.dtype.bits}"


def _bind(buffer: Any, array: Any, values: ChainMap[str, Any]) -> None:
    """Takes an array's symbolic sizes, and refuses one that the kernel would misread."""
    values[buffer.data.name] = array
    if not hasattr(array, "shape"):  # a tenon.Buffer or an address
        return
    dtype = str(array.dtype).removeprefix("torch.")
    strides = (
        array.stride() if hasattr(array, "stride") else [s // array.itemsize for s in array.strides]
    )
    if (dtype, len(array.shape)) != (str(buffer.dtype), len(buffer.shape)):
        raise TypeError(f"{buffer.name} must have {len(buffer.shape)} dimensions of {buffer.dtype}")
    pairs = list(zip(buffer.shape, array.shape, strict=True))
    for declared, given, size in zip(buffer.strides, strides, array.shape, strict=False):
        if size > 1 and 0 not in array.shape:
            pairs.append((declared, given))
        elif isinstance(declared, tirx.Var):  # it is never used, and another array may give it
            values.maps[-1][declared.name] = given
    for declared, given in pairs:
        if isinstance(declared, tirx.Var):
            values.maps[0].setdefault(declared.name, given)
    if any(_evaluate(declared, values) != given for declared, given in pairs):
        raise ValueError(
            f"{buffer.name} has the shape {tuple(array.shape)} and the strides {tuple(strides)}; "
            f"it is declared with {buffer.shape} and {buffer.strides}"
        )


def _evaluate(expression: Any, values: Mapping[str, Any]) -> int:
    if isinstance(expression, int | tirx.IntImm):
        return int(expression)
    unknown = tirx.analysis.undefined_vars(expression)
    for variable in (variable for variable in unknown if variable.name not in values):
        raise TypeError(f"the size {variable.name} must come from an array that has a shape")
    known = {variable: tirx.const(values[variable.name], variable.dtype) for variable in unknown}
    return int(tvm.arith.Analyzer().simplify(tirx.stmt_functor.substitute(expression, known)))


def load(
    device: "tenon.Device",
    function: Any,
    *,
    checked: bool = False,
    pass_configs: Mapping[str, Any] | None = None,
) -> Any:
    """Compiles a `T.prim_func` for the device, and gives a function that launches it."""
    compiled = _compile(function, device.sm, checked, pass_configs or {})
    scopes = (getattr(p.type_annotation, "storage_scope", "") for p in compiled.parameters)
    if "grid_constant" in scopes:
        raise TypeError(
            f"{compiled.name} needs tensor maps that only TileLang's launcher makes. "
            "Give its T.copy calls disable_tma=True"
        )
    strided = {buffer.data.name for buffer in function.buffer_map.values() if buffer.strides}
    types = ", ".join(_host_type(variable, strided) for variable in compiled.parameters)
    kernel, attributes = device.load(compiled.ptx).kernel(compiled.name, types), compiled.attributes

    def launch(*args: Any, stream: object = None) -> None:
        if len(args) != len(function.params):
            raise TypeError(
                f"{compiled.name} takes {len(function.params)} arguments, not {len(args)}"
            )
        pairs = list(zip(function.params, args, strict=True))
        values = ChainMap({param.name: value for param, value in pairs}, {})
        for param, value in pairs:
            if param in function.buffer_map:
                _bind(function.buffer_map[param], value, values)
        extents = attributes["thread_extent"]
        grid, block = (
            [_evaluate(extents.get(f"{index}.{axis}", 1), values) for axis in "xyz"]
            for index in ("blockIdx", "threadIdx")
        )
        if 0 in grid:
            return
        kernel(
            *(
                values[variable.name] if variable.name in values else _evaluate(variable, values)
                for variable in compiled.parameters
            ),
            grid=grid,
            block=block,
            cluster=[*map(int, attributes.get("cluster_dims", ()))] or 0,
            shared_bytes=_evaluate(attributes.get("dyn_shared_memory_buf", 0), values),
            stream=stream,
        )

    return launch
