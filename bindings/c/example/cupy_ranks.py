"""Runs a cluster kernel from CuPy, which compiles it with NVRTC. Pass Tenon's include folder."""

import sys

import cupy

SOURCE = """
#include <tenon/tenon.h>

extern "C" __global__ void __cluster_dims__(4) ranks(int* out) {
  tenon_cluster_sync();
  out[blockIdx.x] = tenon_block_rank_in_cluster();
}
"""


def main(include: str) -> None:
    kernel = cupy.RawKernel(SOURCE, "ranks", options=("-std=c++17", f"-I{include}"))
    out = cupy.empty(8, dtype=cupy.int32)
    kernel((8,), (1,), (out,))
    print(out)


if __name__ == "__main__":
    main(sys.argv[1])
