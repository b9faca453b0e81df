"""Tenon's functions as Warp's built-ins, which become calls in the CUDA C++ that Warp writes."""

import inspect
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import warp as wp
from tenon import cuda_source
from tenon.declaration import Argument, Declaration
from warp._src import types
from warp._src.codegen import (
    AdjointUnsupportedError,
    Var,
    constant_str,
    is_reference,
    strip_reference,
)
from warp._src.context import Function

CHECKED = {"tenon_checked": True, "lineinfo": True}
"""Module options for the build whose traps and hangs explain themselves."""

_TYPES = {"i32": wp.int32, "u32": wp.uint32, "i64": wp.int64, "u64": wp.uint64}
_TYPES |= {"f32": wp.float32, "f64": wp.float64, "ptr": wp.uint64}
# Warp adds only numbers of one type, and a literal is an int32.
_ROLES = {"bool": wp.bool, "shared": wp.int32, "peer": wp.int32}
_SUPPORT = Path(__file__).with_name("support.cuh")


class Call(NamedTuple):
    arguments: Sequence[str]  # in C++
    functions: Sequence[Declaration] = ()  # that it reaches


class _Module(NamedTuple):
    preamble: str  # the user's own
    functions: list[Declaration]


_modules: weakref.WeakKeyDictionary[Any, _Module] = weakref.WeakKeyDictionary()


def _include(builder: Any, name: str, functions: Sequence[Declaration]) -> None:
    options = builder.options
    if not options["output_arch"]:
        raise ValueError(f"{name} needs a CUDA device, and this module is being built for the CPU")
    for function in functions:
        try:
            function.require(f"sm_{options['output_arch']}{wp.config.cuda_arch_suffix or ''}")
        except ValueError as error:
            raise ValueError(f"{error}. See warp.config's cuda_arch_suffix") from None
    module = _modules.setdefault(builder, _Module(options["extra_cuda_preamble"], []))
    module.functions.extend(functions)
    switch = "#define TENON_CHECKED\n" if options.get("tenon_checked") else ""
    headers = f'{switch}{cuda_source.prelude(module.functions)}#include "{_SUPPORT}"\n'
    options["extra_cuda_preamble"] = headers + module.preamble


def define(
    stub: Callable[..., Any], callee: str, result: Any, lower: Callable[..., Call], name: str = ""
) -> Any:
    """A built-in with the stub's parameters. `lower` gets each as a `Var`, by keyword."""
    name = name or stub.__name__
    parameters = inspect.signature(stub).parameters

    def dispatch(*site: Any, options: Any, builder: Any) -> Any:
        # Its gradient would silently be zero.
        if options["enable_backward"]:
            raise AdjointUnsupportedError(
                f"{name} has no derivative; give the kernel enable_backward=False"
            )
        call = lower(**site[-1])
        if builder is not None:  # otherwise Warp only wants the types
            _include(builder, name, call.functions)
        return [Var(text, int, prefix=False) for text in call.arguments], (), [], 0

    function = Function(
        func=None,
        key=name,
        namespace="",
        native_func=callee,
        input_types=dict.fromkeys(parameters, Any),
        defaults={n: p.default for n, p in parameters.items() if p.default is not p.empty},
        value_func=lambda *_: result,
        lto_dispatch_func=dispatch,
        is_differentiable=False,
        doc=stub.__doc__,
        scope_locals={},
    )
    # It is part of the key in Warp's cache.
    function._external_builtin_contract = (cuda_source.stamp(),)
    return function


def text(variable: Any) -> str:
    return f"(*{variable.emit()})" if is_reference(variable.type) else str(variable.emit())


def _kind(dtype: Any) -> str:
    dtype = types.type_to_warp(dtype)
    if dtype is wp.bool:
        return "bool"
    if dtype not in types.scalar_types:
        return ""
    return f"{'f' if dtype in types.float_types else 'i'}{8 * types.type_size_in_bytes(dtype)}"


def _operand(argument: Argument, arguments: Sequence[Argument]) -> str:
    param, variable = argument.param, argument.value
    given, value = strip_reference(variable.type), text(variable)
    kind = _kind(given)
    if types.is_array(given):
        kind = f"*{_kind(given.dtype)}"
        value = f"{value}.data" if param.length is None else f"tenon_warp::Contiguous({value})"
    elif types.is_tile(given) and given.storage == "shared":
        kind, value = f"*{_kind(given.dtype)}", f"{value}.data.ptr"
        if param.type == "shared":
            return f"tenon_shared_address({value})"
    elif types.type_is_vector(given):
        kind, value = f"*{_kind(given._wp_scalar_type_)}", f"{value}.c"
        if variable.constant is not None and "const" not in param.c:
            raise TypeError(f"{argument.label} is a constant; it must be a variable")
        argument.check_length(given._length_, arguments)
    elif isinstance(variable.constant, int | float):
        # Warp's own variable for it has only 32 bits.
        number = argument.constant(variable.constant)
        return f"({param.c})({constant_str(number) if param.is_float else f'{number % 2**64}ull'})"
    elif param.type == "b16" and kind == "f16":
        kind, value = "u16", f"{value}.u"
    argument.check_kind(kind, types.type_repr(given))
    return f"({param.c})({value} != 0)" if param.type == "bool" else f"({param.c})({value})"


def constant(number: int) -> Any:
    """Warp would cut a Python integer to 32 bits."""
    return wp.uint64(number) if number >= 2**32 else number


def why_missing(function: Declaration) -> str:
    if function.symbol == "tenon_dynamic_shared":
        return "Warp owns the dynamic shared memory; use shared_alloc or a shared tile"
    return ""


def builtin(function: Declaration) -> Any:
    def lower(**variables: Any) -> Call:
        arguments = function.bind((), variables)
        constants = [argument._replace(value=argument.value.constant) for argument in arguments]
        return Call([_operand(argument, constants) for argument in arguments], [function])

    result = function.result
    returned = result and _ROLES.get(result.type, _TYPES[result.machine])
    callee = cuda_source.result_cast(function) + function.symbol
    return define(function.stub, callee, returned, lower, function.symbol)


def _shared_alloc(nbytes: Any, alignment: Any = 16) -> Call:
    """The address of `nbytes` of shared memory that Warp does not use. Both sizes are constants.

    Like a `__shared__` variable, it is not cleared, and each place in the source has its own.
    """
    return Call([f"{cuda_source.shared_alloc(nbytes.constant, alignment.constant)}()"])


shared_alloc = define(_shared_alloc, "(int32_t)", wp.int32, _shared_alloc, "shared_alloc")
