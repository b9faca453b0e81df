"""What Tenon adds to a small kernel's compile in Numba-CUDA."""

# ruff: noqa: E402
from functools import partial

from harness import compare, use_tools

use_tools("python")

import tenon.numba as nb
from numba import cuda


def alone(out):
    out[cuda.threadIdx.x] = cuda.blockIdx.x
    cuda.syncthreads()


def core(out):
    out[cuda.threadIdx.x] = nb.block_rank_in_cluster()
    nb.cluster_sync()


def two_libraries(out):
    nb.red_global_add_u32(out, nb.block_rank_in_cluster())
    nb.cluster_sync()


kernels = {"alone": alone, "with the core": core, "with two libraries": two_libraries}
types = [cuda.types.CPointer(cuda.types.int32)]
calls = {name: partial(nb.compile, kernel, types, sm=90) for name, kernel in kernels.items()}
compare("Numba, the first time", calls, 1)
compare("Numba", calls)
