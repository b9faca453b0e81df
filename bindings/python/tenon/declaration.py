"""A device function as the generated modules of `tenon.triton` and `tenon.numba` declare it."""

import difflib
import inspect
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

_Stub = TypeVar("_Stub", bound=Callable[..., Any])


class Value(NamedTuple):
    """A parameter or a result."""

    type: str  # the catalog's
    machine: str  # i32, u32, i64, u64, f32, f64 or ptr
    length: int | None = None  # of an array, and 0 where the contract gives it
    immediates: tuple[int, ...] = ()
    rounds_down: bool = False

    @property
    def passed(self) -> str:
        """The machine type in the call."""
        return self.machine if self.length is None else "ptr"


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

    def supports(self, target: str) -> bool:
        return target in self.targets.split(", ")

    def require(self, target: str) -> None:
        if not self.supports(target):
            raise ValueError(
                f"{self.symbol} is not available on {target}; it needs one of {self.targets}"
            )

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[tuple[str, Value, Any]]:
        """For each argument: how a message names it, its parameter, and itself."""
        try:
            bound = inspect.signature(self.stub).bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.symbol}: {error}") from None
        pairs = zip(bound.items(), self.params, strict=True)
        return [(f"{self.symbol}: {name}", param, value) for (name, value), param in pairs]


def declarer(wrap: Callable[[Declaration], Any]) -> Callable[..., Callable[[_Stub], _Stub]]:
    """The decorator of a frontend's generated modules."""
    return lambda *facts: lambda stub: wrap(Declaration(stub, *facts))


def check_constant(label: str, param: Value, value: int) -> None:
    """Refuses an integer known at compile time that the parameter cannot hold."""
    bits = 32 if param.machine.endswith("32") else 64
    if param.type != "bool" and not -(2 ** (bits - 1)) <= value < 2**bits:
        raise ValueError(f"{label} is {value}, which does not fit {param.machine}")
    legal = param.immediates
    if legal and value not in legal and not (param.rounds_down and value > legal[-1]):
        raise ValueError(f"{label} is {value}; it must be one of {', '.join(map(str, legal))}")


def look_up(package: str, modules: Mapping[str, str], name: str) -> Any:
    """Imports only the family that has the name, since there are thousands of functions."""
    if name not in modules:
        near = [] if name.startswith("_") else difflib.get_close_matches(name, modules, 1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise AttributeError(f"module {package!r} has no attribute {name!r}{hint}")
    return getattr(import_module(f"{package}.abi.{modules[name]}"), name)
