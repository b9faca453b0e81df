"""Tenon's GEMM as PyTorch operators. docs/gemm.md has examples.

They run Tenon's kernels for bf16 and fp16 on Hopper GPUs, and PyTorch's own for anything else.
"""

from .backends import simulate
from .functions import Routing, grouped_matmul, indexed_matmul, linear, matmul, route

__all__ = ["Routing", "grouped_matmul", "indexed_matmul", "linear", "matmul", "route", "simulate"]
