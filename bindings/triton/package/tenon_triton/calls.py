"""What a call of a Tenon function becomes while Triton traces a kernel."""

import functools
import inspect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from tenon.declaration import Argument, Declaration
from tenon.frontend import check_allocation
from triton.language import core
from triton.runtime.jit import JITCallable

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
    is_gluon: bool
    cluster: int
    # The definitions for each library's functions.
    thunks: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    convergent: set[str] = field(default_factory=set)  # thunks
    needs_cluster: str = ""  # a function that does
    shared_bytes: int = 0
    shared_alignment: int = 1


def _usage(semantic: Any) -> Usage:
    usage: Usage | None = getattr(semantic.builder.options, "tenon", None)
    if usage is None:
        raise TypeError(
            "a kernel that calls Tenon needs @tenon.triton.jit in place of @triton.jit, or "
            "@tenon.triton.gluon_jit in place of @gluon.jit"
        )
    return usage


def _extern(symbol: str, args: list[Any], result: Any, pure: bool, semantic: Any) -> Any:
    args = args or [semantic.scalar_constant(0, tl.int32)]
    overloads = {tuple(arg.dtype for arg in args): (symbol, result)}
    return core.extern_elementwise("", "", args, overloads, pure, _semantic=semantic)


def _kind(dtype: Any) -> str:
    if dtype.is_ptr():
        return f"*{_kind(dtype.element_ty)}"
    letter = "f" if dtype.is_floating() else "i"
    return f"{letter}{dtype.primitive_bitwidth}"


def _convert(argument: Argument, semantic: Any) -> Any:
    param, value = argument.param, core._unwrap_if_constexpr(argument.value)
    dtype = _DTYPES[param.passed]
    if value is None or isinstance(value, int | float):
        return semantic.scalar_constant(argument.constant(value), dtype)
    if not isinstance(value, tl.tensor):
        argument.check_kind("", repr(value))
    if param.type == "b16" and _kind(value.dtype) == "f16":
        value = semantic.bitcast(value, tl.uint16)
    argument.check_kind(_kind(value.dtype), value.dtype)
    return semantic.cast(semantic.cast(value, tl.int1) if param.type == "bool" else value, dtype)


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
    for argument in function.bind(args, kwargs):
        values.append(_convert(argument, _semantic))
        if values[-1].type.is_block() and function.effects and not is_access:
            raise TypeError(
                f"{argument.label} is a tensor; it must be a scalar, since Triton may make an "
                "element's call from several threads"
            )
    usage.thunks[function.library].add(thunks.define(function))
    if _NEEDS_CLUSTER.match(function.symbol) and any(p.type == "peer" for p in function.params):
        usage.needs_cluster = function.symbol
    if function.is_convergent:
        usage.convergent.add(thunks.name(function))
    dtype = _DTYPES[function.result.machine] if function.result else tl.int32
    result = _extern(thunks.name(function), values, dtype, not function.effects, _semantic)
    if "memory" in function.effects and not is_access and not usage.is_gluon:
        _stop_pipelining(_semantic)
    if function.result is None:
        return None
    return _semantic.cast(result, tl.int1) if function.result.type == "bool" else result


def why_missing(function: Declaration) -> str:
    if function.symbol == "tenon_dynamic_shared":
        return "Triton owns the dynamic shared memory; use shared_alloc"
    # A list of indices can lie in memory, behind a pointer.
    if any(p.length is not None and (p.length or "const int" not in p.c) for p in function.params):
        return f"{function.symbol} takes a register array, which a Triton extern call cannot pass"
    return ""


class _CacheKey(JITCallable):  # type: ignore[misc]
    """Triton's key has a kernel's text, which may call a function by another name."""

    cache_key = ""

    def __init__(self, symbol: str) -> None:
        self.cache_key = symbol
        self.used_global_vals: dict[object, object] = {}


def builtin(function: Declaration) -> Any:
    call = functools.wraps(function.stub)(core.builtin(functools.partial(_call, function)))
    # Triton passes `_semantic` only to a function whose signature has it.
    signature = inspect.signature(function.stub)
    semantic = inspect.Parameter("_semantic", inspect.Parameter.KEYWORD_ONLY, default=None)
    parameters = [*signature.parameters.values(), semantic]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    # The key leaves out a builtin, but has the parts of an aggregate.
    vars(call).update(__triton_aggregate__=True, hash_attrs=[_CacheKey(function.symbol)])
    return call


@core.builtin  # type: ignore[untyped-decorator]
def cluster_size(_semantic: Any = None) -> Any:
    """The programs in each cluster of this launch, as a constexpr."""
    return tl.constexpr(_usage(_semantic).cluster)


@core.builtin  # type: ignore[untyped-decorator]
def shared_alloc(nbytes: Any, alignment: Any = 16, _semantic: Any = None) -> Any:
    """The address of `nbytes` of shared memory that Triton does not use. Both sizes are constexpr.

    Like a `__shared__` variable, it is not cleared, and each place in the source has its own.
    """
    nbytes, alignment = map(core._unwrap_if_constexpr, (nbytes, alignment))
    check_allocation(nbytes, alignment, 2**20)
    # Triton's own use is not known yet, so allocations count back from the end. A static array
    # would instead move Triton's tiles off the alignment that their swizzles need.
    usage = _usage(_semantic)
    usage.shared_bytes = -(-(usage.shared_bytes + nbytes) // alignment) * alignment
    usage.shared_alignment = max(usage.shared_alignment, alignment)
    usage.thunks["core"].add(thunks.SHARED_END_IR)
    end = _extern(thunks.SHARED_END, [], tl.uint32, True, _semantic)
    return _semantic.sub(end, _semantic.scalar_constant(usage.shared_bytes, tl.uint32), False)
