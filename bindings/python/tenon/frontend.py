"""What the adapters from `tenon.abi` to each Python compiler share."""

import contextlib
import contextvars
import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

from .abi import FAMILIES
from .declaration import Declaration

_checked = contextvars.ContextVar("checked", default=False)
is_checked = _checked.get


@contextlib.contextmanager
def checked(enabled: bool = True) -> Iterator[None]:
    """What is compiled in this `with` uses the build whose traps and hangs explain themselves."""
    token = _checked.set(enabled or _checked.get())
    try:
        yield
    finally:
        _checked.reset(token)


def look_up(name: str) -> Declaration | int | None:
    """A function or a constant, without its `tenon_`. Only its family is imported."""
    for family, names in FAMILIES.items():
        if f" {name} " in names:
            found: Declaration | int | None = getattr(import_module(f"tenon.abi.{family}"), name)
            return found
    return None


def declaration_of(symbol: str) -> Declaration | None:
    """For a name that a compiled kernel refers to."""
    found = look_up(symbol.removeprefix("tenon_")) if symbol.startswith("tenon_") else None
    return found if isinstance(found, Declaration) else None


def _names() -> list[str]:
    return " ".join(FAMILIES.values()).split()


def offer(
    namespace: dict[str, Any],
    function: Callable[[Declaration], object],
    constant: Callable[[int], object] = int,
    why_missing: Callable[[Declaration], str] = lambda _: "",
) -> None:
    """Gives a package, by its `globals()`, every function and constant, each made on first use."""

    def get(name: str) -> object:
        found = look_up(name)
        if found is None:
            near = [] if name.startswith("_") else difflib.get_close_matches(name, _names(), 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            package = namespace["__name__"]
            raise AttributeError(f"module {package!r} has no attribute {name!r}{hint}")
        if isinstance(found, int):
            return namespace.setdefault(name, constant(found))
        if reason := why_missing(found):
            raise AttributeError(reason)
        return namespace.setdefault(name, function(found))

    def is_offered(name: str) -> bool:
        found = look_up(name)
        return not (isinstance(found, Declaration) and why_missing(found))

    def listed() -> list[str]:
        return [*{*namespace["__all__"], *filter(is_offered, _names())}]

    namespace.update(__getattr__=get, __dir__=listed)


@contextlib.contextmanager
def requiring(distribution: str, tested: str, features: Mapping[str, str]) -> Iterator[None]:
    """Surrounds an adapter's imports, so that a compiler that lacks something gets one clear error.

    `features` lists, for each module of the compiler, the attributes that the adapter uses.
    """
    try:
        for module, attributes in features.items():
            for attribute in attributes.split():
                owner = import_module(module)
                for part in attribute.split("."):
                    owner = getattr(owner, part)
        yield
    except (ImportError, AttributeError) as error:
        from importlib import metadata

        try:
            problem = f"{distribution} {metadata.version(distribution)} will not do: {error}"
        except metadata.PackageNotFoundError:
            problem = f"{distribution} is not installed"
        raise ImportError(f"{problem}. Tenon is tested with {distribution} {tested}") from error


def check_allocation(nbytes: object, alignment: object, most: int) -> None:
    """The arguments of a frontend's `shared_alloc`."""
    if not isinstance(nbytes, int) or not 0 < nbytes <= most:
        raise ValueError(f"shared_alloc: nbytes is {nbytes}; it must be a constant, 1 to {most}")
    if not isinstance(alignment, int) or alignment not in [2**i for i in range(11)]:
        raise ValueError(f"shared_alloc: alignment is {alignment}; use a power of two up to 1024")


def renamed(ptx: str, name: str) -> str:
    """PTX whose one kernel has the Python function's name, where the compiler made up another."""
    if not re.fullmatch(r"[A-Za-z]\w*|_\w+", name, re.ASCII):
        raise ValueError(f"{name!r} cannot be the name of a kernel in PTX")
    ptx, count = re.subn(r"(?m)^((?:\.\w+\s+)?\.entry\s+)[\w$]+", rf"\g<1>{name}", ptx)
    if count != 1:
        raise ValueError(f"{name} makes {count} kernels; it must make one")
    return ptx.rstrip("\0")
