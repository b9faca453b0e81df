"""Tenon's device functions inside a Numba-CUDA or numba-cuda-mlir kernel, without their `tenon_`.

They work under `cuda.jit` as it is. `load` gives a kernel that Tenon's host API launches, in
clusters or in the simulator.
"""

from typing import TYPE_CHECKING

from tenon.frontend import checked, offer

from .intrinsic import Intrinsic
from .kernels import compile, load, simulate

__all__ = ["checked", "compile", "load", "simulate"]

if TYPE_CHECKING:
    from tenon.abi import *  # noqa: F403

offer(globals(), Intrinsic)
