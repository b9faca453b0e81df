#!/usr/bin/env python3
"""Times the Triton example against its static twin, alone and beside a kernel that holds 16 SMs.

Needs a GPU, PyTorch and the package `tenon`. Times are medians of interleaved runs with a cold L2.
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import tenon.triton as tn
import torch
import triton
import triton.language as tl

sys.path.append(str(Path(__file__).resolve().parents[2] / "bindings/triton/example"))
from matmul import OPTIONS, TILE, matmul, multiply_tile  # noqa: E402

HELD = 16
SHAPES = [(2048, 2048, 2048), (4096, 4096, 4096), (8192, 8192, 2048), (5000, 7008, 1504)]


@triton.jit
def static_kernel(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    for tile in range(tl.program_id(0), tl.cdiv(m, BM) * tl.cdiv(n, BN), tl.num_programs(0)):
        multiply_tile(a, b, c, m, n, k, tile, BM, BN, BK)


def static_matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    (m, k), n = a.shape, b.shape[0]
    multiprocessors = torch.cuda.get_device_properties(0).multi_processor_count
    static_kernel[(multiprocessors,)](a, b, c, m, n, k, **TILE, **OPTIONS)


@tn.jit(do_not_specialize=["value"])
def wait_for(word, value, arrivals, BYTES: tl.constexpr):
    """Gives up after a tenth of a second, so that a mistake cannot hang the card."""
    tn.shared_alloc(BYTES)
    tl.atomic_add(arrivals, 1)
    tries = 0
    while (tl.load(word, volatile=True) != value) & (tries < 100000):
        tn.nanosleep(1000)
        tries += 1


def microseconds(launch: Callable[[], None], held: int, side: torch.cuda.Stream) -> float:
    arrived, released, spare = torch.zeros(3, 4, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        wait_for[(held,)](released, 1, arrived, 220 * 1024, num_warps=1)
    wait_for[(1,)](arrived, held, spare, 16, num_warps=1)
    # This empties the L2 cache, and gives the host time to queue the rest.
    torch.empty(1 << 29, dtype=torch.int8, device="cuda").zero_()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    launch()
    end.record()
    released.fill_(1)
    torch.cuda.synchronize()
    return 1000 * start.elapsed_time(end)


def compare(m: int, n: int, k: int, side: torch.cuda.Stream) -> None:
    a, b = (torch.randn(rows, k, dtype=torch.bfloat16, device="cuda") for rows in (m, n))
    static, dynamic = torch.zeros(2, m, n, dtype=torch.bfloat16, device="cuda")
    launches = [lambda: static_matmul(a, b, static), lambda: matmul(a, b, dynamic)]
    for held in (0, HELD):
        rounds = [[microseconds(launch, held, side) for launch in launches] for _ in range(17)]
        twin, ours = (statistics.median(times) for times in zip(*rounds[2:], strict=True))
        print(f"{m} x {n} x {k}, {held} SMs held: static {twin:.0f} us, ", end="")
        print(f"launch control {ours:.0f} us, {twin / ours:.2f}x")
    assert torch.equal(static, dynamic)
    torch.testing.assert_close(dynamic, a @ b.T, atol=1, rtol=0.02)


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for shape in SHAPES:
        compare(*shape, torch.cuda.Stream())
