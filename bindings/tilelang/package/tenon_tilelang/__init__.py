"""Tenon's device functions inside a TileLang kernel, each without its `tenon_`."""

from typing import TYPE_CHECKING

from tenon.frontend import offer, requiring

_FEATURES = {
    "tilelang.cuda.pipeline": "CUDA_PIPELINE._lower",
    "tilelang.language": "clc_try_cancel access_ptr",
}
with requiring("tilelang", "0.1.16", _FEATURES):
    from . import calls, lowering
    from .calls import shared_alloc
    from .clc import launch_control
    from .kernels import CHECKED, compile, load

__all__ = ["CHECKED", "compile", "launch_control", "load", "shared_alloc"]

lowering.install()

if TYPE_CHECKING:
    from tenon.abi import *  # noqa: F403

offer(globals(), calls.traced, why_missing=calls.why_missing)
