"""`tenon link`, `tenon emit` and the library call, beside nvcc."""

from pathlib import Path

from harness import BUILD, Command, compare, run, use_tools

use_tools()
import tenon  # noqa: E402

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


def clang(count: int) -> Command:
    kernels = (TENON_KERNEL.replace("NAME", f"k{i}").replace("SALT", str(i)) for i in range(count))
    Path(f"{count}.cu").write_text(TENON_INCLUDES + "".join(kernels))
    flags = "--cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -std=c++20 -O2"
    flags += " -Wno-unknown-cuda-version"
    flags += f" -Xclang -disable-llvm-passes -emit-llvm -c {count}.cu -o {count}.bc"
    return ["clang-22", f"-I{BUILD}/include", *flags.split()]


def link(count: int, output: str) -> Command:
    return ["tenon", "link", f"{count}.bc", "--arch=sm_90a", "-o", output]


Path("peer.cu").write_text(CUDA_KERNEL)
compare(
    "A cluster kernel, source to cubin",
    {
        "Clang and tenon link": [clang(1), link(1, "out.cubin")],
        "nvcc, cuda::ptx, cooperative groups": [["nvcc", "-arch=sm_90a", "-cubin", "peer.cu"]],
    },
)

emit = ["tenon", "emit", "--arch=sm_90a", "-o", "out.bc"]
compare(
    "Commands",
    {
        "link, to PTX": [link(1, "out.ptx")],
        "link, to a cubin": [link(1, "out.cubin")],
        "emit, one function": [[*emit, "--symbol=tenon_cluster_sync"]],
        "emit, everything": [emit],
    },
)

run([["llvm-dis-22", "1.bc", "-o", "1.ll"]])
text, bitcode = Path("1.ll").read_bytes(), Path("1.bc").read_bytes()
compare(
    "The library call, from Python",
    {
        "text, to PTX": lambda: tenon.link(text, arch="sm_90a"),
        "text, to a cubin": lambda: tenon.link(text, arch="sm_90a", format="cubin"),
        "bitcode, to PTX": lambda: tenon.link(bitcode, arch="sm_90a"),
    },
)

run([clang(100), clang(1000)])
compare(
    "Many kernels, to PTX", {"100": [link(100, "out.ptx")], "1,000": [link(1000, "out.ptx")]}, 3
)

Path("empty.ll").touch()
parse = ["opt-22", "-disable-output", "-disable-verify"]
core = str(tenon.bitcode_path("sm_90a", "core"))
compare("Parsing with opt", {"nothing": [[*parse, "empty.ll"]], "tenon-core.bc": [[*parse, core]]})
