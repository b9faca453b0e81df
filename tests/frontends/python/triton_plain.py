"""Kernels as Triton's users write them, with nothing of Tenon's."""

import triton
import triton.language as tl


@triton.autotune(
    [
        triton.Config({"BM": 64, "BN": 64, "BK": 32}, num_warps=4, num_stages=3),
        triton.Config({"BM": 128, "BN": 128, "BK": 64}, num_warps=8, num_stages=2),
        triton.Config({"BM": 32, "BN": 32, "BK": 32}, num_warps=2, num_stages=4),
    ],
    key=["m", "n", "k"],
)
@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    sums = tl.zeros((BM, BN), tl.float32)
    for first in range(0, k, BK):
        across, down = first + tl.arange(0, BK)[None, :], first + tl.arange(0, BK)[:, None]
        left = tl.load(a + rows * k + across, (rows < m) & (across < k), 0.0)
        right = tl.load(b + down * n + columns, (down < k) & (columns < n), 0.0)
        sums = tl.dot(left, right, sums)
    tl.store(c + rows * n + columns, sums, (rows < m) & (columns < n))


@triton.jit
def matmul_tma(a, b, c, m, n, k, TILE: tl.constexpr, BK: tl.constexpr):
    """c = a @ b.T on tensor descriptors, each program taking tile after tile."""
    across = tl.cdiv(n, TILE)
    for tile in range(tl.program_id(0), tl.cdiv(m, TILE) * across, tl.num_programs(0)):
        row, column = tile // across * TILE, tile % across * TILE
        sums = tl.zeros((TILE, TILE), tl.float32)
        for depth in range(0, k, BK):
            sums = tl.dot(a.load([row, depth]), b.load([column, depth]).T, sums)
        c.store([row, column], sums.to(c.dtype))


@triton.jit
def matmul_specialised(a, b, c, k, TILE: tl.constexpr, BK: tl.constexpr):
    """One tile of matmul_tma, with warps of their own for the loads and the multiplies."""
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    sums = tl.zeros((TILE, TILE), tl.float32)
    for depth in tl.range(0, k, BK, warp_specialize=True):
        sums = tl.dot(a.load([row, depth]), b.load([column, depth]).T, sums)
    c.store([row, column], sums.to(c.dtype))


@triton.jit
def matmul_own_descriptors(a, b, c, m, n, k, TILE: tl.constexpr, BK: tl.constexpr):
    a = tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE, BK])
    b = tl.make_tensor_descriptor(b, [n, k], [k, 1], [TILE, BK])
    c = tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE, TILE])
    matmul_tma(a, b, c, m, n, k, TILE, BK)


@triton.jit
def attention(q, k, v, out, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """Causal, with the softmax kept up as the keys go by. The grid's y is the head."""
    features = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    queries = tl.load(q + rows[:, None] * WIDTH + features, rows[:, None] < length, 0.0)
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    sums = tl.zeros((BLOCK, WIDTH), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        keys = first + tl.arange(0, BLOCK)
        places, present = keys[:, None] * WIDTH + features, keys[:, None] < length
        scores = tl.dot(queries, tl.load(k + places, present, 0.0).T) * scale
        scores = tl.where(keys[None, :] <= rows[:, None], scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = total * decay + tl.sum(weights, 1)
        sums = tl.dot(
            weights.to(tl.float16), tl.load(v + places, present, 0.0), sums * decay[:, None]
        )
        peak = higher
    tl.store(out + rows[:, None] * WIDTH + features, sums / total[:, None], rows[:, None] < length)


@triton.heuristics({"BLOCK": lambda arguments: triton.next_power_of_2(arguments["width"])})
@triton.jit
def layer_norm(x, gains, out, pitch, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    values = tl.load(x + tl.program_id(0) * pitch + columns, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / width, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred) / width + epsilon)
    tl.store(
        out + tl.program_id(0) * width + columns, scaled * tl.load(gains + columns, inside), inside
    )


@triton.jit
def then(first_factor, first_term, second_factor, second_term):
    return first_factor * second_factor, first_term * second_factor + second_term


@triton.jit
def recurrence(factors, terms, out, totals, WIDTH: tl.constexpr):
    """Along each row, out[i] = factors[i] * out[i - 1] + terms[i], and totals sums the terms."""
    places = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    added = tl.load(terms + places)
    tl.store(out + places, tl.associative_scan((tl.load(factors + places), added), 0, then)[1])
    tl.store(totals + places, tl.cumsum(added))


@triton.jit
def rotate(words, out, SYNCHRONISE: tl.constexpr):
    lanes = tl.arange(0, 128)
    tl.store(words + lanes, lanes)  # the write
    if SYNCHRONISE:
        tl.debug_barrier()
    tl.store(out + lanes, tl.load(words + (lanes + 32) % 128))  # the read
