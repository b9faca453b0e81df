"""Tenon's functions as extern calls, whose names TileLang copies into its CUDA C++."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import tilelang.language as T
from tenon import cuda_source
from tenon.declaration import Argument, Declaration
from tilelang import tvm
from tvm import tirx

_TYPES = {"i32": "int32", "u32": "uint32", "i64": "int64", "u64": "uint64"}
_TYPES |= {"f32": "float32", "f64": "float64", "ptr": "uint64"}
# It tells Tenon's calls from the user's own, and is part of the key in TileLang's cache.
MARK = f"/*{cuda_source.stamp()}*/"


def extern(dtype: str, name: str, *args: Any, is_pure: bool = False) -> Any:
    return (tirx.call_pure_extern if is_pure else tirx.call_extern)(dtype, MARK + name, *args)


def nodes_in(body: Any) -> list[Any]:
    found: list[Any] = []
    tirx.stmt_functor.post_order_visit(body, found.append)
    return found


def calls_in(body: Any) -> list[Any]:
    return [node for node in nodes_in(body) if isinstance(node, tirx.Call)]


def operation_of(node: Any) -> str:
    return str(getattr(node.op, "name", "")) if isinstance(node, tirx.Call) else ""


def name_of(node: Any) -> str:
    """What `extern` was given, or nothing for any other node."""
    if isinstance(node, tirx.Call) and node.args and isinstance(node.args[0], tirx.StringImm):
        mark, _, name = str(node.args[0].value).partition("*/")
        return name if f"{mark}*/" == MARK else ""
    return ""


def is_shared(buffer: Any) -> bool:
    return bool(buffer.scope().startswith("shared"))


def _kind(dtype: Any) -> str:
    name, dtype = str(dtype), tvm.DataType(str(dtype))
    if name in ("bool", "handle"):
        return "*" if name == "handle" else name
    return f"{'f' if 'float' in name else 'i'}{dtype.bits}" if dtype.lanes == 1 else ""


def _is_nonzero(value: Any) -> Any:
    return tirx.NE(value, tirx.const(0, value.dtype))


def _buffer_meant(argument: Argument) -> Any:
    """As in TileLang's own functions, an element stands for its address where one is wanted."""
    param, value = argument.param, argument.value
    if isinstance(value, tirx.Buffer | tirx.BufferRegion):
        return getattr(value, "buffer", value)
    if not isinstance(value, tirx.BufferLoad) or value.buffer.scope() == "local.var":
        return None
    is_wanted = param.passed == "ptr" or (param.type == "shared" and is_shared(value.buffer))
    return value.buffer if is_wanted else None


def _address(argument: Argument, buffer: Any, arguments: Sequence[Argument]) -> Any:
    param = argument.param
    if buffer.scope() == "local.fragment":
        raise TypeError(
            f"{argument.label} is a fragment, whose layout is TileLang's; use T.alloc_local"
        )
    # TileLang would put a barrier after a write to shared memory, even inside a branch.
    is_read = is_shared(buffer) or "const" in param.c
    pointer = T.access_ptr(argument.value, "r" if is_read else "rw")
    if param.type == "shared" and is_shared(buffer):
        return extern("uint32", "tenon_shared_address", pointer, is_pure=True)
    is_dense = not buffer.strides or tvm.ir.structural_equal(
        buffer.strides[-1], tirx.const(1, buffer.strides[-1].dtype)
    )
    argument.check_kind(
        f"*{_kind(buffer.dtype) * is_dense}", f"a {buffer.scope()} buffer of {buffer.dtype}"
    )
    if buffer is argument.value and all(isinstance(size, tirx.IntImm) for size in buffer.shape):
        argument.check_length(math.prod(map(int, buffer.shape)), arguments)
    return pointer


def _operand(argument: Argument, arguments: Sequence[Argument]) -> Any:
    param, value = argument.param, argument.value
    dtype = _TYPES[param.passed]
    if hasattr(value, "asobject"):  # what `==` gives
        value = value.asobject()
    if (buffer := _buffer_meant(argument)) is not None:
        value = _address(argument, buffer, arguments)
    elif value is None or isinstance(value, int | float | tirx.IntImm):
        value = tirx.const(argument.constant(getattr(value, "value", value)), dtype)
    elif not isinstance(value, tirx.PrimExpr):
        argument.check_kind("", type(value).__name__)
    else:
        if param.type == "b16" and _kind(value.dtype) == "f16":
            value = tirx.reinterpret("uint16", value)
        # A pointer does not say what it points to.
        kind = f"*{param.machine}" if value.dtype == "handle" else _kind(value.dtype)
        argument.check_kind(kind, value.dtype)
        if value.dtype != "handle":
            value = tirx.Cast(
                dtype, _is_nonzero(value) if param.type == "bool" and kind != "bool" else value
            )
    if param.passed == "ptr" or param.type == "peer":
        return extern(
            "handle" if param.passed == "ptr" else dtype, f"({param.c})", value, is_pure=True
        )
    return value


def why_missing(function: Declaration) -> str:
    if function.symbol == "tenon_dynamic_shared":
        return "TileLang owns the dynamic shared memory; use shared_alloc or T.alloc_shared"
    return ""


def traced(function: Declaration) -> Any:
    @functools.wraps(function.stub)
    def call(*args: Any, **kwargs: Any) -> Any:
        arguments, result = function.bind(args, kwargs), function.result
        value = extern(
            _TYPES[result.machine] if result else "void",
            cuda_source.result_cast(function) + function.symbol,
            *(_operand(argument, arguments) for argument in arguments),
            is_pure=not function.effects,
        )
        return _is_nonzero(value) if result and result.type == "bool" else value

    return call


def shared_alloc(nbytes: int, alignment: int = 16) -> Any:
    """The address of `nbytes` of shared memory that TileLang does not use. Give it a name at once.

    Like a `__shared__` variable, it is not cleared, and each place in the source has its own.
    """
    return extern("uint32", cuda_source.shared_alloc(nbytes, alignment))
