"""Single products whose best peer is in Python: odd pitches, and gathers with scatters."""

import random
from collections.abc import Iterator
from functools import partial

import tenon.torch as tt
import torch
import triton_gemm
from cases import Case, Launch, normal
from torch import Tensor

# M, N, K
ODD = [
    *((4095, 4095, 4095), (4097, 4097, 4097), (8192, 50257, 768), (8192, 768, 50257)),
    *((2048, 3001, 1001), (4096, 4100, 4100), (4096, 4098, 4098)),
]
# M, N, K, and the rows of A and C
GATHERED = [
    *((32768, 256, 256, 65536), (32768, 512, 1024, 65536)),
    *((16384, 1536, 4096, 65536), (8192, 4096, 4096, 32768)),
]


def odd_pitch(m: int, n: int, k: int) -> dict[str, list[Launch]]:
    a, b = normal(m, k), normal(n, k)

    def pad(matrix: Tensor, rows: int) -> Tensor:
        amounts = (0, -k % 8, 0, rows)
        return torch.nn.functional.pad(matrix, amounts) if any(amounts) else matrix

    return {
        "tenon": [lambda: tt.linear(a, b)],
        "Triton": triton_gemm.candidates(a, b, normal(m, n)),
        "pad, then cuBLAS": [lambda: (pad(a, 0) @ pad(b, -n % 8).T)[:, :n].contiguous()],
        "torch.mm": [lambda: a @ b.T],
    }


def gather_scatter(m: int, n: int, k: int, rows: int) -> dict[str, list[Launch]]:
    a, b, c = normal(rows, k), normal(n, k), normal(rows, n)
    gather, scatter = (torch.randperm(rows, device="cuda")[:m] for _ in range(2))
    narrow = gather.int(), scatter.int()
    ours = partial(tt.indexed_matmul, a, b.T, gather=narrow[0], scatter=narrow[1])
    return {
        "tenon": [partial(ours, out=c.clone())],
        "tenon distinct": [partial(ours, out=c.clone(), distinct=True)],
        "Triton": triton_gemm.candidates(a, b, c.clone(), *narrow),
        "unfused PyTorch": [lambda: c.index_copy_(0, scatter, a.index_select(0, gather) @ b.T)],
    }


def cases(seed: int, random_shapes: int) -> Iterator[Case]:
    draws = random.Random(seed)

    def sizes(multiple: int) -> list[int]:
        return [draws.randrange(1008, 16000, multiple) for _ in "mnk"]

    odd = [sizes(1) for _ in range(random_shapes)]
    odd = [[m, n, k + (n % 8 == 0 and k % 8 == 0)] for m, n, k in odd]
    for group, shapes in ("odd", ODD), ("odd-random", odd):
        for m, n, k in shapes:
            yield Case(group, f"{m}x{n}x{k}", 2 * m * n * k, partial(odd_pitch, m, n, k))
    # Triton needs multiples of 16 to see that rows are aligned.
    gathered = [sizes(16) for _ in range(random_shapes)]
    gathered = [[m, n, k, m * draws.randint(2, 4)] for m, n, k in gathered]
    for group, wider in ("gather", GATHERED), ("gather-random", gathered):
        for m, n, k, rows in wider:
            contestants = partial(gather_scatter, m, n, k, rows)
            yield Case(group, f"{m}x{n}x{k} of {rows}", 2 * m * n * k, contestants)
