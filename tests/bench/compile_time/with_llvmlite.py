"""What Tenon adds to a small kernel's compile in llvmlite."""

# ruff: noqa: E402
import sys
from functools import partial

from harness import SOURCE, compare, use_tools

use_tools("python")
sys.path.append(str(SOURCE / "bindings/python/example"))

from own_compiler import I32, PTR, Kernel


def llvmlite_kernel(libraries: int) -> None:
    k = Kernel("k", [PTR], "sm_90a")
    value = k.tenon_block_rank_in_cluster() if libraries else I32(1)
    if libraries == 2:
        k.tenon_red_global_add_u32(k.function.args[0], value)
    else:
        k.store(value, k.function.args[0])
    if libraries:
        k.tenon_cluster_sync()
    k.compile()


names = ("alone", "with the core", "with two libraries")
compare("llvmlite", {name: partial(llvmlite_kernel, count) for count, name in enumerate(names)})
