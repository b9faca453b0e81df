"""What a call of a Tenon function becomes while Triton traces a kernel."""

import functools
import inspect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from tenon.declaration import Declaration, Value, check_constant, declarer
from triton.language import core

from . import thunks

_DTYPES = {"f32": tl.float32, "f64": tl.float64, "ptr": tl.uint64}
_DTYPES |= {"i32": tl.int32, "u32": tl.uint32, "i64": tl.int64, "u64": tl.uint64}
# These are harmless to repeat, and order no other access.
_PLAIN_ACCESS = re.compile(r"tenon_(ld|st|prefetch)_(?!async|acquire|release)")
# These are illegal instructions in a launch that has no cluster size.
_NEEDS_CLUSTER = re.compile(r"tenon_((st|red)_async_|cp_(reduce_)?async_bulk_\w*peer)")


@dataclass
class Usage:
    """What the kernel being compiled needs."""

    target: str
    # The definitions for each library's functions.
    thunks: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    convergent: set[str] = field(default_factory=set)  # thunks
    needs_cluster: str = ""  # a function that does
    shared_bytes: int = 0
    shared_alignment: int = 1


def _usage(semantic: Any) -> Usage:
    usage: Usage | None = getattr(semantic.builder.options, "tenon", None)
    if usage is None:
        raise TypeError("a kernel that calls Tenon needs @tenon.triton.jit in place of @triton.jit")
    return usage


def _extern(symbol: str, args: list[Any], result: Any, pure: bool, semantic: Any) -> Any:
    args = args or [semantic.scalar_constant(0, tl.int32)]
    overloads = {tuple(arg.dtype for arg in args): (symbol, result)}
    return core.extern_elementwise("", "", args, overloads, pure, _semantic=semantic)


def _convert(label: str, param: Value, value: Any, semantic: Any) -> Any:
    dtype = _DTYPES[param.machine]
    value = core._unwrap_if_constexpr(value)
    if param.length is not None:
        given = getattr(value, "dtype", value)
        if getattr(given, "element_ty", None) != dtype:
            raise TypeError(f"{label} is {given}; it must be a pointer to {dtype}")
        return semantic.cast(value, tl.uint64)
    if value is None and param.machine == "ptr":
        value = 0
    if isinstance(value, int | float) and dtype.is_floating():
        return semantic.scalar_constant(float(value), dtype)
    if isinstance(value, int):
        check_constant(label, param, value)
        bits = int(value != 0) if param.type == "bool" else value % 2**dtype.int_bitwidth
        unsigned = tl.uint32 if dtype.int_bitwidth == 32 else tl.uint64
        return semantic.cast(semantic.scalar_constant(bits, unsigned), dtype)
    if not isinstance(value, tl.tensor):
        raise TypeError(f"{label} is {value!r}; it must be {param.type}")

    given = value.dtype
    if param.type == "b16" and (given.is_fp16() or given.is_bf16()):
        value = semantic.bitcast(value, tl.uint16)
    elif param.machine == "ptr":
        if not (given.is_ptr() or given.is_int() and given.int_bitwidth == 64):
            raise TypeError(f"{label} is {given}; it must be a pointer or a 64-bit address")
    elif given.is_ptr() or given.is_floating() and dtype.is_int():
        raise TypeError(f"{label} is {given}; it must be {param.type}")
    elif param.type == "bool":
        value = semantic.cast(value, tl.int1)
    return semantic.cast(value, dtype)


def _stop_pipelining(semantic: Any) -> None:
    """Keeps Triton from moving a loop's loads ahead of a wait, into an earlier round.

    It spares only a loop that has a barrier of its own, so here is one that LLVM will remove.
    """
    _usage(semantic).thunks["core"].add(thunks.ZERO_IR)
    never = semantic.cast(_extern(thunks.ZERO, [], tl.int32, True, semantic), tl.int1)
    builder = semantic.builder
    branch = builder.create_if_op([], never.handle, False)
    after = builder.get_insertion_point()
    builder.set_insertion_point_to_start(branch.get_then_block())
    builder.create_barrier()
    builder.restore_insertion_point(after)


def _call(function: Declaration, *args: Any, _semantic: Any, **kwargs: Any) -> Any:
    usage = _usage(_semantic)
    function.require(usage.target)
    is_access = _PLAIN_ACCESS.match(function.symbol)
    values = []
    for label, param, value in function.bind(args, kwargs):
        values.append(_convert(label, param, value, _semantic))
        if values[-1].type.is_block() and function.effects and not is_access:
            raise TypeError(
                f"{label} is a tensor; it must be a scalar, since Triton may make an element's "
                "call from several threads"
            )
    usage.thunks[function.library].add(thunks.define(function))
    if _NEEDS_CLUSTER.match(function.symbol) and any(p.type == "peer" for p in function.params):
        usage.needs_cluster = function.symbol
    if "convergent" in function.effects:
        usage.convergent.add(thunks.name(function))
    dtype = _DTYPES[function.result.machine] if function.result else tl.int32
    result = _extern(thunks.name(function), values, dtype, not function.effects, _semantic)
    if "memory" in function.effects and not is_access:
        _stop_pipelining(_semantic)
    if function.result is None:
        return None
    return _semantic.cast(result, tl.int1) if function.result.type == "bool" else result


def _builtin(function: Declaration) -> Any:
    call = functools.wraps(function.stub)(core.builtin(functools.partial(_call, function)))
    # Triton passes `_semantic` only to a function whose signature has it.
    signature = inspect.signature(function.stub)
    semantic = inspect.Parameter("_semantic", inspect.Parameter.KEYWORD_ONLY, default=None)
    parameters = [*signature.parameters.values(), semantic]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


function = declarer(_builtin)


@core.builtin  # type: ignore[untyped-decorator]
def shared_alloc(nbytes: Any, alignment: Any = 16, _semantic: Any = None) -> Any:
    """The address of `nbytes` of shared memory that Triton does not use. Both sizes are constexpr.

    Like a `__shared__` variable, it is not cleared, and each place in the source has its own.
    """
    nbytes, alignment = map(core._unwrap_if_constexpr, (nbytes, alignment))
    if not isinstance(nbytes, int) or not 0 < nbytes <= 2**20:
        raise ValueError(f"shared_alloc: nbytes is {nbytes}; it must be a constexpr, 1 to {2**20}")
    if not isinstance(alignment, int) or alignment not in [2**i for i in range(11)]:
        raise ValueError(f"shared_alloc: alignment is {alignment}; use a power of two up to 1024")
    # Triton's own use is not known yet, so allocations count back from the end. A static array
    # would instead move Triton's tiles off the alignment that their swizzles need.
    usage = _usage(_semantic)
    usage.shared_bytes = -(-(usage.shared_bytes + nbytes) // alignment) * alignment
    usage.shared_alignment = max(usage.shared_alignment, alignment)
    usage.thunks["core"].add(thunks.SHARED_END_IR)
    end = _extern(thunks.SHARED_END, [], tl.uint32, True, _semantic)
    return _semantic.sub(end, _semantic.scalar_constant(usage.shared_bytes, tl.uint32), False)
