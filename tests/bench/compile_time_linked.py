#!/usr/bin/env python3
"""What Tenon adds to a small kernel's compile in Clang and Mojo, which link the bitcode themselves.

Run `./dev test --frontends` first, which installs Mojo.
"""

import os
import tempfile
from pathlib import Path

from compile_time import Command, compare, run

BUILD = Path(__file__).resolve().parents[2] / "build"
RUNS = 7

CUDA_KERNEL = 'extern "C" __attribute__((global)) void k() { BODY; }'
MOJO_KERNEL = """
from MODULE import block_rank_in_cluster, cluster_sync
from max.gpu.host import DeviceContext

def kernel(result: Pointer[Int32, MutAnyOrigin]):
    cluster_sync()
    result[] = Int32(block_rank_in_cluster()) + SALT

def main() raises:
    _ = DeviceContext().compile_function[kernel]()
"""


def clang(name: str, source: str, *options: str) -> list[Command]:
    Path(f"{name}.cu").write_text(source)
    flags = "--cuda-device-only --cuda-gpu-arch=sm_90a -nocudainc -nocudalib -O2 -S"
    flags += f" -Wno-unknown-cuda-version {name}.cu -o out.ptx"
    return [["clang-22", f"-I{BUILD}/include", *flags.split(), *options]]


def mojo(name: str, module: str) -> list[Command]:
    salt = str(os.getpid())
    Path(name).write_text(MOJO_KERNEL.replace("MODULE", module).replace("SALT", salt))
    # A new kernel each time, or Mojo's cache would answer.
    change = ["sed", "-i", f"s/+ {salt}/& + 1/", name]
    return [change, ["mojo", "build", "--target-accelerator=sm_90a", name, "-o", "out"]]


def measure() -> None:
    barrier = 'asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;")'
    call = "#include <tenon/tenon.h>\n" + CUDA_KERNEL.replace("BODY", "tenon_cluster_sync()")
    core = [
        "-Xclang",
        "-mlink-builtin-bitcode",
        "-Xclang",
        f"{BUILD}/share/tenon/sm_90a/tenon-core.bc",
    ]
    compare(
        "Clang, to PTX",
        {
            "inline PTX": clang("own", CUDA_KERNEL.replace("BODY", barrier)),
            "Tenon": clang("call", call, *core),
        },
        RUNS,
    )

    os.environ["PATH"] = f"{BUILD}/tools/mojo/bin:{os.environ['PATH']}"
    package = BUILD / "share/tenon/bindings/mojo"
    run([["mojo", "precompile", f"{package}/tenon", f"--bitcode-libs={package}/tenon.bc"]])
    compare(
        "Mojo, to a program",
        {
            "its own functions": mojo("own.mojo", "max.gpu.primitives.cluster"),
            "Tenon": mojo("call.mojo", "tenon"),
        },
        RUNS,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure()
