"""What Tenon adds to a small kernel's compile in Triton."""

# ruff: noqa: E402
import os

from harness import compare, use_tools

use_tools("python")
os.environ |= {"TRITON_ALWAYS_COMPILE": "1", "TRITON_CACHE_DIR": os.getcwd()}

import tenon.triton as tn
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def alone(out):
    tl.store(out + tl.arange(0, 128), tl.program_id(0))
    tl.debug_barrier()


@tn.jit
def core(out):
    tl.store(out + tl.arange(0, 128), tn.block_rank_in_cluster())
    tn.cluster_sync()


@tn.jit
def two_libraries(out):
    tn.red_global_add_u32(out, tn.block_rank_in_cluster())
    tn.cluster_sync()


types = {"out": "*i32"}
source = triton.compiler.ASTSource(alone, types)
compare(
    "Triton",
    {
        "alone": lambda: triton.compile(source, GPUTarget("cuda", 90, 32)),
        "with the core": lambda: tn.compile(core, types, sm=90),
        "with two libraries": lambda: tn.compile(two_libraries, types, sm=90),
    },
)
