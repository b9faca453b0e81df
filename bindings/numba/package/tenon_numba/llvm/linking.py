"""The LTO-IR that Numba-CUDA links for each function.

Numba keeps one copy of a device function for all targets, so the target is chosen at the link.
Numba's compiler lock guards the state here.
"""

from typing import Any

from numba.cuda import LTOIR, dispatcher
from tenon.declaration import Declaration
from tenon.installation import target_of

from .. import ltoir


def _target() -> str:
    major, minor = dispatcher.get_current_device().compute_capability
    return target_of(10 * major + minor)


class _Core(LTOIR):  # type: ignore[misc]
    @property
    def data(self) -> bytes:
        return ltoir.core(_target()).read_bytes()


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
        return ltoir.others(target, symbols).read_bytes()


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
