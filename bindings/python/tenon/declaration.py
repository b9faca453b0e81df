"""A device function as the generated modules of `tenon.abi` declare it, and what it may be given.

A frontend says what an argument is by a *kind*: "bool", "i32", "u16", "f32", "bf16" and so on for a
number, "*f32" for a pointer to contiguous numbers, "*" for any other pointer, and "" for the rest.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

_Stub = TypeVar("_Stub", bound=Callable[..., Any])


class Value(NamedTuple):
    """A parameter or a result."""

    type: str  # the catalog's
    machine: str  # i32, u32, i64, u64, f32, f64 or ptr
    c: str
    length: int | None = None  # of an array, and 0 where something else gives it
    counted_by: str = ""  # the parameter that does
    immediates: tuple[int, ...] = ()
    rounds_down: bool = False

    @property
    def passed(self) -> str:
        """The machine type in the call."""
        return self.machine if self.length is None else "ptr"

    @property
    def bits(self) -> int:
        return 32 if self.machine.endswith("32") else 64

    @property
    def is_float(self) -> bool:
        return self.machine.startswith("f")


def _is_integer(kind: str) -> bool:
    return kind == "bool" or kind.startswith(("i", "u"))


class Argument(NamedTuple):
    """What a call gives for a parameter."""

    label: str  # how a message names it
    param: Value
    value: Any

    def check_kind(self, kind: str, shown: object) -> None:
        """`shown` is the frontend's own word for the argument's type."""
        param = self.param
        if param.length is not None:
            elements = [param.machine] if param.is_float else [f"i{param.bits}", f"u{param.bits}"]
            fits = kind.startswith("*") and kind[1:] in elements
            wanted = f"a contiguous array of {param.machine}"
        elif param.machine == "ptr":
            fits = kind.startswith("*") or kind in ("i64", "u64")
            wanted = "a pointer or a 64-bit address"
        else:
            fits = _is_integer(kind) or (param.is_float and kind.startswith(("f", "bf")))
            wanted = param.type
        if not fits:
            raise TypeError(f"{self.label} is {shown}; it must be {wanted}")

    def check_length(self, elements: int, arguments: Sequence["Argument"] = ()) -> None:
        """Refuses an array that is too short. A count among `arguments` must be an `int`."""
        name = f": {self.param.counted_by}"
        counts = [a.value for a in arguments if a.label.endswith(name) and isinstance(a.value, int)]
        needed = max([self.param.length or 0, *counts])
        if elements < needed:
            raise TypeError(f"{self.label} has {elements} elements; it must have {needed}")

    def constant(self, number: float | None) -> int | float:
        """A number that is known at compile time, as the parameter's type holds it."""
        param = self.param
        if number is None and param.passed == "ptr" and param.length is None:
            return 0
        kind = "" if number is None else "f64" if isinstance(number, float) else "i64"
        self.check_kind(kind, number)
        assert number is not None
        if param.is_float:
            return float(number)
        if param.type == "bool":
            return int(number != 0)
        half = 1 << (param.bits - 1)
        if not -half <= number < 2 * half:
            raise ValueError(f"{self.label} is {number}, which does not fit {param.machine}")
        legal = param.immediates
        if legal and number not in legal and not (param.rounds_down and number > legal[-1]):
            choices = ", ".join(map(str, legal))
            raise ValueError(f"{self.label} is {number}; it must be one of {choices}")
        least = -half if param.machine.startswith("i") else 0
        return (number - least) % (2 * half) + least


class Declaration(NamedTuple):
    stub: Callable[..., Any]
    library: str
    targets: str
    effects: str
    result: Value | None
    params: Sequence[Value]

    @property
    def symbol(self) -> str:
        return f"tenon_{self.stub.__name__}"

    @property
    def is_convergent(self) -> bool:
        return "convergent" in self.effects

    def supports(self, target: str) -> bool:
        return target in self.targets.split(", ")

    def require(self, target: str) -> None:
        if not self.supports(target):
            raise ValueError(
                f"{self.symbol} is not available on {target}; it needs one of {self.targets}"
            )

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Argument]:
        try:
            bound = inspect.signature(self.stub).bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.symbol}: {error}") from None
        pairs = zip(bound.items(), self.params, strict=True)
        return [Argument(f"{self.symbol}: {name}", param, value) for (name, value), param in pairs]


def declare(*facts: Any) -> Callable[[_Stub], _Stub]:
    """To a type checker the result is still the stub, as each frontend's wrapper of it is."""

    def decorate(stub: _Stub) -> _Stub:
        return cast(_Stub, Declaration(stub, *facts))

    return decorate
