"""What Tenon adds to a small kernel's compile in CuTe DSL."""

# ruff: noqa: E402
from functools import partial

from harness import compare, use_tools

use_tools("dsl")

import cutlass
import tenon.cute as tn
from cutlass import cute


@cute.kernel
def kernel(out: cute.Pointer, libraries: cutlass.Constexpr):
    if cutlass.const_expr(libraries == 0):
        cute.arch.atomic_add(out, cute.arch.block_idx()[0])
        cute.arch.sync_threads()
    elif cutlass.const_expr(libraries == 1):
        cute.arch.atomic_add(out, cutlass.Int32(tn.block_rank_in_cluster()))
        tn.cluster_sync()
    else:
        tn.red_global_add_u32(out, tn.block_rank_in_cluster())
        tn.cluster_sync()


@cute.jit
def launch(out: cute.Pointer, libraries: cutlass.Constexpr):
    kernel(out, libraries).launch(grid=[8, 1, 1], block=[128, 1, 1])


out = cute.runtime.make_ptr(cutlass.Int32, 0, cutlass.AddressSpace.gmem)
build = partial(cute.compile[cute.GPUArch("sm_90a")], launch, out)
names = ("alone", "with the core", "with two libraries")
compare("CuTe DSL", {name: partial(build, count) for count, name in enumerate(names)})
