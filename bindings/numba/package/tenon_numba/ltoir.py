"""The LTO-IR that either Numba compiler links."""

import functools
from collections.abc import Iterable
from pathlib import Path

from cuda.pathfinder import load_nvidia_dynamic_lib
from tenon.frontend import is_checked
from tenon.installation import ltoir_path


@functools.cache
def _toolkit() -> Path:
    """The NVRTC that Numba uses is the one whose output its nvJitLink can read."""
    return Path(load_nvidia_dynamic_lib("nvrtc").abs_path).parents[1]


def core(target: str) -> Path:
    if is_checked():
        return ltoir_path(target, checked=True, cuda_path=_toolkit())
    return ltoir_path(target)


def others(target: str, symbols: Iterable[str]) -> Path:
    return ltoir_path(target, symbols=symbols, checked=is_checked(), cuda_path=_toolkit())
