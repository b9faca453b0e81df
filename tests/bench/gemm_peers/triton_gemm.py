"""The Triton peer: a plain pointer-based GEMM, with an optional row gather and scatter."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl

# Rows, columns, depth, warps and stages.
TILES = [(128, 256, 64, 8, 3), (128, 128, 64, 4, 4), (128, 128, 32, 8, 4)]


@triton.jit  # type: ignore[untyped-decorator]
def multiply(  # type: ignore[no-untyped-def]
    a,
    b,
    c,
    gather,
    scatter,
    m,
    n,
    k,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):
    # Bands of eight rows of tiles, which share their operands in L2.
    band_tiles = 8 * tl.cdiv(n, COLUMNS)
    top = tl.program_id(0) // band_tiles * 8
    height = min(tl.cdiv(m, ROWS) - top, 8)
    in_band = tl.program_id(0) % band_tiles
    rows = (top + in_band % height) * ROWS + tl.arange(0, ROWS)
    columns = in_band // height * COLUMNS + tl.arange(0, COLUMNS)
    depths = tl.arange(0, DEPTH)

    a_rows = rows % m
    if gather is not None:
        a_rows = tl.load(gather + a_rows)
    left = a + a_rows[:, None] * k + depths[None, :]
    right = b + (columns % n)[None, :] * k + depths[:, None]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for depth in range(0, k, DEPTH):
        inside = depths < k - depth
        a_tile = tl.load(left + depth, inside[None, :], 0.0)
        sums = tl.dot(a_tile, tl.load(right + depth, inside[:, None], 0.0), sums)

    c_rows = rows
    if scatter is not None:
        c_rows = tl.load(scatter + rows % m)
    wanted = (rows < m)[:, None] & (columns < n)[None, :]
    tl.store(c + c_rows[:, None] * n + columns[None, :], sums.to(tl.bfloat16), wanted)


def candidates(
    a: torch.Tensor,
    b: torch.Tensor,
    c: torch.Tensor,
    gather: torch.Tensor | None = None,
    scatter: torch.Tensor | None = None,
) -> list[Callable[[], Any]]:
    """A compiled launch for each tile shape. Each matrix has fewer than 2^31 elements."""
    m, (n, k) = len(a if gather is None else gather), b.shape

    def launch(tile: tuple[int, ...], warmup: bool = False) -> torch.Tensor:
        rows, columns, depth, warps, stages = tile
        multiply.run(
            *(a, b, c, gather, scatter, m, n, k, rows, columns, depth),
            grid=(triton.cdiv(m, rows) * triton.cdiv(n, columns),),
            warmup=warmup,
            num_warps=warps,
            num_stages=stages,
        )
        return c

    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for tile in TILES:
            launch(tile, warmup=True)
    return [partial(launch, tile) for tile in TILES]
