"""Softmax and RMSNorm of rows too long for one program's registers. Each number is read once.

A cluster takes a row, and each of its programs holds a part, as CHUNKS chunks of THREADS x 8.
"""

import functools

import tenon.triton as tn
import torch
import triton
import triton.language as tl

THREADS = tl.constexpr(256)
CHUNK = tl.constexpr(THREADS * 8)
LONGEST = 2**19
PREFETCH_BYTES = 7 * 2**20  # a small part of the L2 cache
LOWEST = tl.constexpr(torch.finfo(torch.float32).min)


@triton.jit
def own_part(width, CHUNKS: tl.constexpr, RAGGED: tl.constexpr):
    """The chunks cover the row's body: its aligned groups of eight, which move as vectors.

    Gives where the body starts, the columns before it, and each chunk's offsets from it and mask.
    """
    row = (tl.program_id(0) // tn.cluster_size()).to(tl.int64) * width
    rank, threads = tl.program_id(0) % tn.cluster_size(), tl.arange(0, THREADS)[:, None]
    head = (-row & 7).to(tl.int32) if RAGGED else 0
    body = tl.maximum(width - head, 0) // 8 * 8
    first = rank * CHUNKS * CHUNK + 8 * threads + tl.arange(0, 8)[None, :]
    offsets, masks = (), ()
    for i in tl.static_range(CHUNKS):
        offsets, masks = offsets + (first + i * CHUNK,), masks + (first + i * CHUNK < body,)
    if RAGGED:  # what is left at both ends makes one more, narrow chunk
        ends = tl.where(threads < head, threads, body + threads)
        offsets, masks = offsets + (ends - head,), masks + ((ends < width) & (rank == 0),)
    # That rounds nothing away. It shows Triton the alignment.
    return (row + head) // 8 * 8, head, offsets, masks


@triton.jit
def load_chunks(body, offsets, masks, other, POLICY: tl.constexpr):
    chunks = ()
    for i in tl.static_range(len(offsets)):
        chunk = tl.load(body + offsets[i], masks[i], other, eviction_policy=POLICY)
        chunks += (chunk.to(tl.float32),)
    return chunks


@triton.jit
def prefetch(x, width, rows_ahead, CHUNKS: tl.constexpr):
    """Asks the L2 cache for a later row's part, so that memory stays busy while programs meet."""
    row = tl.program_id(0) // tn.cluster_size() + rows_ahead
    first = tl.program_id(0) % tn.cluster_size() * CHUNKS * CHUNK
    part = x + row.to(tl.int64) * width + first
    start = (part.to(tl.int64) + 15) & -16
    end = (part + tl.minimum(width - first, CHUNKS * CHUNK)).to(tl.int64) & -16
    exists = (row < tl.num_programs(0) // tn.cluster_size()) & (start < end)
    tn.cp_async_bulk_prefetch_l2_if(exists & (tn.tid_x() == 0), start, end - start)


@triton.jit
def exp(x):
    """`tl.exp` spends three more instructions on results below 1e-38, which here become zero."""
    return tl.exp2(x * 1.4426950408889634)


@triton.jit
def add_exponentials(peak, total, other_peak, other_total):
    """A total is of the exponentials of numbers less their peak."""
    leads = peak >= other_peak
    larger, smaller = tl.where(leads, total, other_total), tl.where(leads, other_total, total)
    return tl.maximum(peak, other_peak), larger + smaller * exp(-tl.abs(peak - other_peak))


@tn.jit(do_not_specialize=["rows_ahead"])
def softmax_kernel(x, y, width, rows_ahead, CHUNKS: tl.constexpr, RAGGED: tl.constexpr):
    start, head, offsets, masks = own_part(width, CHUNKS, RAGGED)
    chunks = load_chunks(x + start, offsets, masks, -float("inf"), "")
    prefetch(x, width, rows_ahead, CHUNKS)

    # Each thread subtracts a peak of its own, and so waits for no other before the exponentials.
    peaks = tl.full((THREADS,), LOWEST, tl.float32)
    for i in tl.static_range(len(chunks)):
        peaks = tl.maximum(peaks, tl.max(chunks[i], 1))
    exponentials = [exp(chunk - peaks[:, None]) for chunk in chunks]
    totals = tl.zeros((THREADS,), tl.float32)
    for i in tl.static_range(len(chunks)):
        totals += tl.sum(exponentials[i], 1)

    own = tl.reduce((peaks, totals), 0, add_exponentials)
    peak, total = tn.cluster_reduce(own, add_exponentials)
    scales = (exp(peaks - peak) / total)[:, None]
    for i in tl.static_range(len(chunks)):
        tl.store(y + start + offsets[i], exponentials[i] * scales, masks[i])


@triton.jit
def add(a, b):
    return a + b


@triton.jit
def copy_pitch(width):
    """Whole groups of eight, with room for any shift."""
    return width // 8 * 8 + 16


@triton.jit
def shifted_copy(copies, head, width):
    """Where a copy has the weight of column `head`, which is aligned as a row's body is."""
    return copies + head * copy_pitch(width) + 8


@triton.jit
def shift_weights(weights, copies, width):
    head, columns = tl.program_id(1), tl.program_id(0) * CHUNK + tl.arange(0, CHUNK)
    values = tl.load(weights + columns, columns < width)
    tl.store(shifted_copy(copies, head, width) - head + columns, values, columns < width)


@tn.jit(do_not_specialize=["rows_ahead"])
def rms_norm_kernel(
    x, y, weights, epsilon, width, rows_ahead, CHUNKS: tl.constexpr, RAGGED: tl.constexpr
):
    start, head, offsets, masks = own_part(width, CHUNKS, RAGGED)
    chunks = load_chunks(x + start, offsets, masks, 0.0, "")
    prefetch(x, width, rows_ahead, CHUNKS)
    if RAGGED:
        weights = shifted_copy(weights, head, width)
    gains = load_chunks(weights, offsets, masks, 0.0, "evict_last")

    squares = tl.zeros((THREADS,), tl.float32)
    for i in tl.static_range(len(chunks)):
        squares += tl.sum(chunks[i] * chunks[i], 1)
    scale = tl.rsqrt(tn.cluster_reduce(tl.sum(squares), add) / width + epsilon)
    for i in tl.static_range(len(chunks)):
        tl.store(y + start + offsets[i], chunks[i] * gains[i] * scale, masks[i])


@functools.cache
def split(width):
    """The cluster and the chunks that pad a row least. Four to eight chunks are fastest."""
    choices = [(size, triton.cdiv(width, size * CHUNK.value)) for size in (*range(1, 9), 16)]
    return min(choices, key=lambda c: (max(c[1], 8), c[0] * max(c[1], 4), c[1]))


def launch(kernel, registers_per_chunk, x, *operands):
    width = x.shape[-1]
    if width > LONGEST or x.dtype not in (torch.float16, torch.bfloat16, torch.float32):
        raise ValueError(f"a row has {width} of {x.dtype}; the limits are {LONGEST} and float32")
    x = x.contiguous()
    y = torch.empty_like(x)
    if x.numel():
        cluster, chunks = split(width)
        # A multiprocessor has 256 registers for each of THREADS, which its programs share.
        resident = min(max(256 // (16 + registers_per_chunk * chunks), 1), 5)
        kernel[(x.numel() // width * cluster,)](
            x,
            y,
            *operands,
            width,
            triton.cdiv(PREFETCH_BYTES, width * x.element_size()),
            chunks,
            width % 8 != 0,
            cluster=cluster,
            num_warps=THREADS.value // 32,
            maxnreg=min(256 // resident // 8 * 8, 255),
        )
    return y


# As operators, they stay in one graph with their neighbours under torch.compile.
@torch.library.custom_op("long_rows::softmax", mutates_args=())
def softmax(x: torch.Tensor) -> torch.Tensor:
    return launch(softmax_kernel, 8, x)


@torch.library.custom_op("long_rows::rms_norm", mutates_args=())
def rms_norm(x: torch.Tensor, weights: torch.Tensor, epsilon: float) -> torch.Tensor:
    if weights.shape != x.shape[-1:]:
        raise ValueError(f"the weights are {list(weights.shape)}, and a row has {x.shape[-1]}")
    weights, width = weights.contiguous(), len(weights)
    if width % 8 != 0:  # each row's body starts at another column
        copies = weights.new_empty(8, copy_pitch.fn(width))
        shift_weights[(triton.cdiv(width, CHUNK.value), 8)](weights, copies, width)
        weights = copies
    return launch(rms_norm_kernel, 12 if weights.element_size() == 2 else 16, x, weights, epsilon)


for operator in (softmax, rms_norm):
    operator.register_fake(lambda x, *_: x.new_empty(x.shape))


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        tn.simulate()
    x, weights = torch.randn(3, 50000, device=device), torch.rand(50000, device=device)
    both = torch.compile(
        lambda x: softmax(rms_norm(x, weights, 1e-5)), fullgraph=True, backend="aot_eager"
    )
    expected = torch.nn.functional.rms_norm(x, [50000], weights, 1e-5).softmax(-1)
    torch.testing.assert_close(both(x), expected, rtol=1e-5, atol=0)
    print(f"Normalised 3 rows of 50000 on the {device}")
