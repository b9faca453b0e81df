"""The LTO-IR that Numba links for each function.

Numba keeps one copy of a device function for all targets, so the target is chosen at the link.
Numba's compiler lock guards the state here.
"""

import functools
from pathlib import Path
from typing import Any

import tenon
from cuda.pathfinder import load_nvidia_dynamic_lib
from numba.cuda import LTOIR, dispatcher
from tenon.declaration import Declaration
from tenon.installation import target_of


def _target() -> str:
    major, minor = dispatcher.get_current_device().compute_capability
    return target_of(10 * major + minor)


class _Core(LTOIR):  # type: ignore[misc]
    @property
    def data(self) -> bytes:
        return tenon.ltoir_path(_target()).read_bytes()


class _Batch(LTOIR):  # type: ignore[misc]
    """Other functions. It takes more until a link reads it, so that NVRTC runs once for them."""

    def __init__(self) -> None:
        super().__init__(b"", "tenon.ltoir")
        self.functions: dict[str, Declaration] = {}
        self.is_open = True

    @property
    def data(self) -> bytes:
        self.is_open = False
        target = _target()
        symbols = [name for name, function in self.functions.items() if function.supports(target)]
        return tenon.ltoir_path(target, symbols=symbols, cuda_path=_toolkit()).read_bytes()


@functools.cache
def _toolkit() -> Path:
    """The NVRTC that Numba uses is the one whose output its nvJitLink can read."""
    return Path(load_nvidia_dynamic_lib("nvrtc").abs_path).parents[1]


_core = _Core(b"", "tenon-core.ltoir")
_batches = [_Batch()]


def defining(function: Declaration) -> Any:
    """Always the same object for a function, so that no link gets two definitions."""
    if function.library == "core":
        return _core
    for batch in _batches:
        if function.symbol in batch.functions:
            return batch
    if not _batches[-1].is_open:
        _batches.append(_Batch())
    _batches[-1].functions[function.symbol] = function
    return _batches[-1]
