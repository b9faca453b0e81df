"""A persistent matmul whose programs take their tiles from Tenon's launch control."""

import tenon.triton as tn
import triton
import triton.language as tl


@triton.jit
def multiply_tile(a, b, c, m, n, k, tile, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    # Bands of eight rows of tiles keep the operands in the L2 cache.
    band, within = tile // (8 * tl.cdiv(n, BN)), tile % (8 * tl.cdiv(n, BN))
    height = min(tl.cdiv(m, BM) - 8 * band, 8)
    rows = ((8 * band + within % height) * BM + tl.arange(0, BM)).to(tl.int64)[:, None]
    columns = (within // height * BN + tl.arange(0, BN)).to(tl.int64)[None, :]
    sums = tl.zeros((BM, BN), tl.float32)
    for first in range(0, k, BK):
        depths = first + tl.arange(0, BK)
        left = tl.load(a + rows * k + depths[None, :], (rows < m) & (depths[None, :] < k), 0.0)
        right = tl.load(
            b + columns * k + depths[:, None], (columns < n) & (depths[:, None] < k), 0.0
        )
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums, (rows < m) & (columns < n))


@tn.jit
def matmul_kernel(
    a, b, c, m, n, k, state: tn.State, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    loop = tn.shared_alloc(tn.WORK_BYTES)
    tile = tn.work_first(loop, state, tl.cdiv(m, BM) * tl.cdiv(n, BN))
    while tile >= 0:
        multiply_tile(a, b, c, m, n, k, tile, BM, BN, BK)
        tile = tn.work_next(loop)


TILE = {"BM": 128, "BN": 256, "BK": 64}
OPTIONS = {"num_warps": 8, "num_stages": 3}


def matmul(a, b, c):
    """c = a @ b.T, for contiguous matrices."""
    (m, k), n = a.shape, b.shape[0]
    if b.shape != (n, k) or c.shape != (m, n):
        raise ValueError(f"a is {tuple(a.shape)}, b is {tuple(b.shape)} and c is {tuple(c.shape)}")
    if not all(
        x.flags.c_contiguous if hasattr(x, "flags") else x.is_contiguous() for x in (a, b, c)
    ):
        raise ValueError("the matrices must be contiguous")
    tiles = triton.cdiv(m, TILE["BM"]) * triton.cdiv(n, TILE["BN"])
    matmul_kernel[tn.work_grid(tiles)](a, b, c, m, n, k, **TILE, **OPTIONS)


if __name__ == "__main__":
    import torch

    a, b = (torch.randint(-2, 3, (rows, 200), device="cuda").half() for rows in (5000, 3001))
    c = torch.empty(5000, 3001, dtype=torch.half, device="cuda")
    matmul(a, b, c)
    assert torch.equal(c, a @ b.T)
    print("Multiplied 5000 x 3001 x 200")
