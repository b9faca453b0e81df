"""What Tenon adds to a small kernel's compile in NVIDIA Warp."""

# ruff: noqa: E402
from functools import partial

from harness import compare, use_tools

use_tools("dsl")

import tenon.warp as tn
import warp as wp

wp.config.cache_kernels = False
kernel = wp.kernel(module="unique", enable_backward=False)


@kernel
def alone(out: wp.array[int]):
    out[wp.tid()] = 1


@kernel
def core(out: wp.array[int]):
    out[wp.tid()] = int(tn.block_rank_in_cluster())
    tn.cluster_sync()


@kernel
def two_libraries(out: wp.array[int]):
    tn.red_global_add_u32(out, tn.block_rank_in_cluster())
    tn.cluster_sync()


build = partial(wp.compile_aot_module, arch=90, module_dir="built", use_ptx=False)
kernels = {"alone": alone, "with the core": core, "with two libraries": two_libraries}
calls = {name: partial(build, kernel.module) for name, kernel in kernels.items()}
compare("Warp, the first time", calls, 1)
compare("Warp", calls, 5)
