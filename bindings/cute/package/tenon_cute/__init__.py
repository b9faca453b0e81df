"""Tenon's device functions inside a CuTe DSL kernel, each without its `tenon_`."""

from typing import TYPE_CHECKING

from tenon.frontend import checked, offer, requiring

_FEATURES = {"cutlass.cute": "ffi BitCode", "cutlass.cutlass_dsl": "CuTeDSL.get_arch_enum"}
with requiring("nvidia-cutlass-dsl", "4.9", _FEATURES):
    from . import calls
    from .kernels import compile, load

__all__ = ["checked", "compile", "load"]

if TYPE_CHECKING:
    from tenon.abi import *  # noqa: F403

offer(globals(), calls.traced, why_missing=calls.why_missing)
