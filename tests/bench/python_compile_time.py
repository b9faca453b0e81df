#!/usr/bin/env python3
"""Times what Tenon adds to a compile in Triton, Numba and llvmlite, and `tenon.link`.

Needs no GPU. Run it with the Python of `./dev test --frontends`, in build/tools/python. Times are
medians of interleaved runs, as CPU time with that of child processes.
"""

# ruff: noqa: E402
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path += [str(SOURCE / "build/lib/python"), str(SOURCE / "bindings/python/example")]
os.environ["TRITON_ALWAYS_COMPILE"] = "1"
os.environ.setdefault("CUDA_HOME", "/usr/local/cuda")

import tenon
import tenon.numba as nb
import tenon.triton as tn
import triton
import triton.language as tl
from link_and_launch import IR
from numba import cuda
from own_compiler import I32, PTR, Kernel
from triton.backends.compiler import GPUTarget


def cpu_milliseconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return 1000 * sum(usage.ru_utime + usage.ru_stime for usage in usages)


def compare(title: str, calls: dict[str, Callable[[], object]], rounds: int = 15) -> None:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = cpu_milliseconds()
            call()
            times[name].append(cpu_milliseconds() - start)
    print(f"{title}: " + ", ".join(f"{n} {statistics.median(t):.1f} ms" for n, t in times.items()))


@triton.jit
def triton_alone(out):
    tl.store(out + tl.arange(0, 128), tl.program_id(0))
    tl.debug_barrier()


@tn.jit
def triton_core(out):
    tl.store(out + tl.arange(0, 128), tn.block_rank_in_cluster())
    tn.cluster_sync()


@tn.jit
def triton_two_libraries(out):
    tn.red_global_add_u32(out, tn.block_rank_in_cluster())
    tn.cluster_sync()


def numba_alone(out):
    out[cuda.threadIdx.x] = cuda.blockIdx.x
    cuda.syncthreads()


def numba_core(out):
    out[cuda.threadIdx.x] = nb.block_rank_in_cluster()
    nb.cluster_sync()


def numba_two_libraries(out):
    nb.red_global_add_u32(out, nb.block_rank_in_cluster())
    nb.cluster_sync()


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


def frontends() -> None:
    names = ("alone", "with the core", "with two libraries")
    types, pointer = {"out": "*i32"}, [cuda.types.CPointer(cuda.types.int32)]
    alone = triton.compiler.ASTSource(triton_alone, types)
    calls = {
        "Triton": [
            lambda: triton.compile(alone, GPUTarget("cuda", 90, 32)),
            *(lambda k=k: tn.compile(k, types, sm=90) for k in (triton_core, triton_two_libraries)),
        ],
        "Numba": [
            lambda k=k: nb.compile(k, pointer, sm=90)
            for k in (numba_alone, numba_core, numba_two_libraries)
        ],
        "llvmlite": [lambda count=count: llvmlite_kernel(count) for count in range(3)],
    }
    compare("Numba's first compile", {"alone": calls["Numba"][0], "core": calls["Numba"][1]}, 1)
    compare("Numba's first use of another library", {"NVRTC": calls["Numba"][2]}, 1)
    for frontend, variants in calls.items():
        compare(frontend, dict(zip(names, variants, strict=True)))


def link(kernels: int) -> None:
    head, body = IR.split("define")
    text = head + "".join(f"define{body.replace('@ranks', f'@k{i}')}" for i in range(kernels))
    command = [SOURCE / "build/bin/tenon", "link", "-", "--arch=sm_90a", "-o", "-"]
    compare(
        f"Link {kernels} kernels",
        {
            "tenon.link": lambda: tenon.link(text, arch="sm_90a"),
            "the command": lambda: subprocess.run(
                command, input=text.encode(), capture_output=True, check=True
            ),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as caches:
        os.environ["TRITON_CACHE_DIR"] = os.environ["XDG_CACHE_HOME"] = caches
        frontends()
    for count in (1, 300):
        link(count)
