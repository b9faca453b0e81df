"""Tenon's device functions inside a Triton kernel, each without its `tenon_`.

Decorate the kernel with `jit` from here. Functions that it calls keep `triton.jit`.
"""

from typing import TYPE_CHECKING

import triton.language as tl
from tenon.declaration import look_up

from .abi import MODULES
from .calls import shared_alloc as shared_alloc
from .kernels import State as State
from .kernels import compile as compile
from .kernels import jit as jit
from .kernels import work_grid as work_grid
from .simulation import simulate as simulate

if TYPE_CHECKING:
    from .abi import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if MODULES.get(name) == "":
            raise AttributeError(
                f"tenon_{name} takes a register array, which a Triton extern call cannot pass"
            )
        if name == "dynamic_shared":
            raise AttributeError("Triton owns the dynamic shared memory; use shared_alloc")
        value = look_up(__name__, MODULES, name)
        globals()[name] = tl.constexpr(value) if isinstance(value, int) else value
        return globals()[name]

    def __dir__() -> list[str]:
        usable = [name for name, module in MODULES.items() if module and name != "dynamic_shared"]
        return ["State", "compile", "jit", "shared_alloc", "simulate", "work_grid", *usable]
