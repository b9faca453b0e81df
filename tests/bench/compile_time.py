#!/usr/bin/env python3
"""Times compiling and linking, which needs no GPU. Run `./dev build` first.

Times are medians of interleaved runs, as CPU time (user and system, children included) and as
wall time. Memory is the peak resident size.
"""

import argparse
import ctypes
import os
import resource
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Each block arrives on its neighbour's mbarrier, and waits on its own.
TENON_KERNEL = """
TENON_KERNEL void NAME(uint32_t* out) {
  const tenon_shared_t barrier = tenon_dynamic_shared(8);
  const uint32_t rank = tenon_block_rank_in_cluster();
  if (tenon_tid_x() == 0) tenon_mbarrier_init(barrier, 1);
  tenon_cluster_sync();
  if (tenon_tid_x() == 0) {
    tenon_mbarrier_arrive_cluster_peer(tenon_map_shared_rank(barrier, rank ^ 1));
  }
  tenon_mbarrier_wait_parity_cluster(barrier, 0);
  out[tenon_ctaid_x()] = rank + SALT;
}
"""
TENON_INCLUDES = "#include <tenon/kernel.h>\n#include <tenon/tenon.h>\n"

CUDA_KERNEL = """
#include <cooperative_groups.h>
#include <cuda/ptx>
namespace ptx = cuda::ptx;
extern "C" __global__ void k(uint32_t* out) {
  extern __shared__ uint64_t barrier[];
  auto cluster = cooperative_groups::this_cluster();
  const uint32_t rank = cluster.block_rank();
  if (threadIdx.x == 0) ptx::mbarrier_init(barrier, 1);
  cluster.sync();
  if (threadIdx.x == 0) {
    ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
                         cluster.map_shared_rank(barrier, rank ^ 1));
  }
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, barrier, 0)) {}
  out[blockIdx.x] = rank;
}
"""

Command = list[str]


@dataclass
class Cost:
    cpu_ms: float = 0
    wall_ms: float = 0
    megabytes: float = 0


def run(commands: list[Command]) -> Cost:
    cost = Cost()
    for command in commands:
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
        if status != 0:
            raise SystemExit(f"failed: {command}")
        cost.wall_ms += (time.perf_counter() - start) * 1000
        cost.cpu_ms += (usage.ru_utime + usage.ru_stime) * 1000
        cost.megabytes = max(cost.megabytes, usage.ru_maxrss * 1024 / 1e6)
    return cost


def print_row(name: str, values: list[float]) -> None:
    print(f"  {name:<38}" + "".join(f"{value:10.1f}" for value in values))


def clocks_ms() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return cpu * 1000, time.perf_counter() * 1000


def compare(title: str, contestants: dict[str, list[Command]], runs: int) -> None:
    """Prints each contestant, and with two of them the second's cost over the first's."""
    rounds = [[run(commands) for commands in contestants.values()] for _ in range(runs)]
    medians = [
        [statistics.median(getattr(cost, field) for cost in costs) for field in vars(Cost())]
        for costs in zip(*rounds, strict=True)
    ]
    rows = dict(zip(contestants, medians, strict=True))
    if len(medians) == 2:
        rows["ratio"] = [second / first for first, second in zip(*medians, strict=True)]
    print(f"\n{title:<40}{'CPU ms':>10}{'wall ms':>10}{'MB':>10}")
    for name, values in rows.items():
        print_row(name, values)


def time_library_call(build: Path, kind: str, data: bytes, runs: int) -> None:
    class Input(ctypes.Structure):
        _fields_ = (("name", ctypes.c_char_p), ("data", ctypes.c_char_p), ("size", ctypes.c_size_t))

    class Options(ctypes.Structure):
        _fields_ = (
            ("arch", ctypes.c_char_p),
            ("format", ctypes.c_int),
            ("rest", ctypes.c_int64 * 4),
        )

    library = ctypes.CDLL(str(build / "lib/libtenon_link.so"))
    library.tenon_link.restype = ctypes.POINTER(ctypes.c_void_p)
    source = Input(None, data, len(data))
    title = f"tenon_link() on {kind}, once warm"
    print(f"\n{title:<40}{'CPU ms':>10}{'wall ms':>10}")
    for number, name in enumerate(["to PTX", "to a cubin"]):
        options = Options(b"sm_90a", number)
        times = []
        for _ in range(runs + 1):
            start = clocks_ms()
            result = library.tenon_link(
                ctypes.byref(source), ctypes.c_size_t(1), ctypes.byref(options)
            )
            times.append([now - then for now, then in zip(clocks_ms(), start, strict=True)])
            if not result[0]:
                raise SystemExit("tenon_link() failed")
            library.tenon_link_free(result)
        print_row(name, [statistics.median(column) for column in zip(*times[1:], strict=True)])


def measure(build: Path, runs: int) -> None:
    tenon = str(build / "bin/tenon")

    def clang(count: int) -> Command:
        kernels = (
            TENON_KERNEL.replace("NAME", f"k{i}").replace("SALT", str(i)) for i in range(count)
        )
        Path(f"{count}.cu").write_text(TENON_INCLUDES + "".join(kernels))
        flags = "--cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -std=c++20 -O2"
        flags += " -Wno-unknown-cuda-version"
        flags += f" -Xclang -disable-llvm-passes -emit-llvm -c {count}.cu -o {count}.bc"
        return ["clang-22", "-I", str(build / "include"), *flags.split()]

    def link(count: int, output: str) -> Command:
        return [tenon, "link", f"{count}.bc", "--arch", "sm_90a", "-o", output]

    Path("peer.cu").write_text(CUDA_KERNEL)
    compare(
        "A cluster kernel, source to cubin",
        {
            "Clang and tenon link": [clang(1), link(1, "out.cubin")],
            "nvcc, cuda::ptx, cooperative groups": [["nvcc", "-arch=sm_90a", "-cubin", "peer.cu"]],
        },
        runs,
    )
    compare(
        "Commands",
        {
            "link, to PTX": [link(1, "out.ptx")],
            "link, to a cubin": [link(1, "out.cubin")],
            "emit, one function": [
                [tenon, "emit", "--arch=sm_90a", "--symbol=tenon_cluster_sync", "-o", "out.bc"]
            ],
            "emit, everything": [[tenon, "emit", "--arch=sm_90a", "-o", "out.bc"]],
        },
        runs,
    )
    Path("empty.ll").touch()
    core = build / "share/tenon/sm_90a/tenon-core.bc"
    parse = ["opt-22", "-disable-output", "-disable-verify"]
    compare(
        "Parsing with opt",
        {"nothing": [[*parse, "empty.ll"]], "tenon-core.bc": [[*parse, str(core)]]},
        runs,
    )
    Path("empty.cu").write_text("__global__ void k() {}")
    nvcc = ["nvcc", "-arch=sm_90a", "-cubin", "empty.cu", "-I", str(build / "include")]
    compare(
        "An empty kernel under nvcc",
        {"alone": [nvcc], "with tenon.cuh": [[*nvcc, "-include", "tenon/tenon.cuh"]]},
        runs,
    )
    run([clang(100), clang(1000)])
    compare(
        "Many kernels, to PTX",
        {"100": [link(100, "out.ptx")], "1,000": [link(1000, "out.ptx")]},
        runs,
    )
    run([["llvm-dis-22", "1.bc", "-o", "1.ll"]])
    time_library_call(build, "text", Path("1.ll").read_bytes(), runs)
    time_library_call(build, "bitcode", Path("1.bc").read_bytes(), runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(build, arguments.runs)


if __name__ == "__main__":
    main()
