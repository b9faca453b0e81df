"""What Tenon adds to a small kernel's compile in Mojo."""

import os

from harness import Command, changing, compare, run, use_tools

# The process's number keeps Mojo's cache of an earlier run from answering.
KERNEL = f"""
from MODULE import block_rank_in_cluster, cluster_sync
from max.gpu.host import DeviceContext

def kernel(result: Pointer[Int32, MutAnyOrigin]):
    cluster_sync()
    result[] = 7 + {os.getpid()} + Int32(block_rank_in_cluster())

def main() raises:
    _ = DeviceContext().compile_function[kernel]()
"""


def mojo(name: str, module: str) -> list[Command]:
    build = ["mojo", "build", "--target-accelerator=sm_90a", name, "-o", "out"]
    return changing(name, KERNEL.replace("MODULE", module), build)


use_tools("mojo")
run([["tenon", "mojo", "package", "-o", "."]])
compare(
    "Mojo, to a program",
    {
        "its own functions": mojo("own.mojo", "max.gpu.primitives.cluster"),
        "Tenon": mojo("call.mojo", "tenon"),
    },
    7,
)
