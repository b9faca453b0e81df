"""A Tenon function as either Numba compiler types it. Each has its own copy of `types`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tenon.declaration import Argument, Declaration, Value

_NAMES = {"i32": "int32", "u32": "uint32", "i64": "int64", "u64": "uint64"}
_NAMES |= {"f32": "float32", "f64": "float64", "ptr": "voidptr"}


class Intrinsic:
    def __init__(self, function: Declaration) -> None:
        functools.update_wrapper(self, function.stub)
        self.function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.function.symbol} can be called only in a kernel")

    @property
    def _numba_type_(self) -> Any:
        """A compiler asks for this only if its adapter has not been loaded."""
        raise ImportError("with two Numba compilers in one program, import both before tenon.numba")


def machine_type(types: Any, value: Value) -> Any:
    return getattr(types, _NAMES[value.machine])


def _kind(types: Any, given: Any) -> str:
    if isinstance(given, types.Boolean):
        return "bool"
    if isinstance(given, types.Integer | types.Float):
        return f"{'f' if isinstance(given, types.Float) else 'i'}{given.bitwidth}"
    if isinstance(given, types.CPointer) or getattr(given, "layout", "") == "C":
        return f"*{_kind(types, given.dtype)}"
    return "*" if isinstance(given, types.Array) or given in (types.voidptr, types.none) else ""


def signature(
    types: Any, error: type, function: Declaration, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    """The arguments keep their own types, so that lowering sees the constants among them."""
    try:
        arguments = function.bind(args, kwargs)
        for argument in arguments:
            given = types.unliteral(argument.value)
            argument.check_kind(_kind(types, given), given)
    except TypeError as refusal:
        raise error(str(refusal)) from None
    result = function.result
    returned = machine_type(types, result) if result else types.void
    if result and result.type == "bool":
        returned = types.boolean
    return returned(*(argument.value for argument in arguments))


def passed_as(types: Any, argument: Argument) -> Any:
    """The type to which Numba converts an argument, whose `value` is its own type."""
    param, given = argument.param, argument.value
    # While typing, Numba would answer an error by trying again without the constant.
    if isinstance(given, types.IntegerLiteral):
        argument.constant(given.literal_value)
    if param.passed == "ptr":
        return types.unliteral(given)
    return types.boolean if param.type == "bool" else machine_type(types, param)
