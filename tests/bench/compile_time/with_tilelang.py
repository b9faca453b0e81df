"""What Tenon adds to a small kernel's compile in TileLang."""

# ruff: noqa: E402
import ctypes
import os
from functools import partial

from harness import BUILD, compare, use_tools

ctypes.CDLL(str(BUILD / "tools/torch/lib/libstdc++.so.6"))  # PyTorch needs its own
use_tools("dsl", "torch")
os.environ["TILELANG_DISABLE_CACHE"] = "1"

import tenon.tilelang as tn
import tilelang
import tilelang.language as T


def build(libraries):
    @T.prim_func
    def kernel(out: T.Tensor(128, "int32")):
        with T.Kernel(8, threads=128):
            if libraries == 0:
                out[T.get_thread_binding()] = T.block_rank_in_cluster()
                T.cluster_sync()
            elif libraries == 1:
                out[T.get_thread_binding()] = tn.block_rank_in_cluster()
                tn.cluster_sync()
            else:
                tn.red_global_add_u32(out, tn.block_rank_in_cluster())
                tn.cluster_sync()

    tilelang.compile(kernel, target={"kind": "cuda", "arch": "sm_90a"})


names = ("alone", "with the core", "with two libraries")
compare("TileLang", {name: partial(build, count) for count, name in enumerate(names)}, 3)
