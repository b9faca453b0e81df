"""Tenon's device functions inside a Numba-CUDA kernel, each without its `tenon_`.

They work under `cuda.jit` as it is. Numba cannot launch clusters, so `load` gives a kernel that
Tenon's host API launches.
"""

from typing import TYPE_CHECKING

from tenon.declaration import look_up

from . import copied_calls
from .abi import MODULES
from .kernels import compile as compile
from .kernels import load as load
from .simulation import simulate as simulate

copied_calls.install()

if TYPE_CHECKING:
    from .abi import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        globals()[name] = look_up(__name__, MODULES, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return ["compile", "load", "simulate", *MODULES]
