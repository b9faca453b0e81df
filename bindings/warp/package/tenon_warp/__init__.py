"""Tenon's device functions inside an NVIDIA Warp kernel, each without its `tenon_`.

The kernel needs `enable_backward=False`, since they have no derivatives.
"""

from typing import TYPE_CHECKING

from tenon.frontend import offer, requiring

_FEATURES = {
    "warp": "ModuleBuildOptions",
    "warp._src.codegen": "AdjointUnsupportedError LtoDispatchOptions",
}
with requiring("warp-lang", "1.20", _FEATURES):
    from . import calls
    from .calls import CHECKED, shared_alloc
    from .kernels import compile, launch
    from .tiles import tile_load_async, tile_load_wait

__all__ = ["CHECKED", "compile", "launch", "shared_alloc", "tile_load_async", "tile_load_wait"]

if TYPE_CHECKING:
    from tenon.abi import *  # noqa: F403

offer(globals(), calls.builtin, calls.constant, calls.why_missing)
