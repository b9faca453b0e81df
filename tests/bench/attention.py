#!/usr/bin/env python3
"""Times the Mojo attention example against cuDNN, through PyTorch's SDPA.

    tenon mojo ptx bindings/mojo/example/attention/attention.mojo -o kernels
    python3 tests/bench/attention.py kernels

Needs a Hopper GPU, PyTorch and the package `tenon`. Tenon also writes the log-sum-exp.
"""

import math
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tenon
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

LENGTHS = [1024, 2048, 4096, 8192, 16384]
SUSTAINED_SECONDS = 0.5
PARAMETERS = ", ".join(["tensor_map"] * 4 + ["ptr", "state"] + ["u32"] * 5)
Launch = Callable[[], torch.Tensor]


class Problem(NamedTuple):
    head_size: int
    causal: bool
    length: int
    batch: int = 4
    heads: int = 16
    key_heads: int = 16
    deviation: float = 1  # of the scaled scores

    def operations(self) -> float:
        dense = 4 * self.batch * self.heads * self.length**2 * self.head_size
        return dense / 2 if self.causal else dense


OTHERS = [
    Problem(128, False, 333, batch=32),
    Problem(128, False, 5000, batch=1, heads=24, key_heads=24),
    Problem(128, True, 777, batch=16, heads=32, key_heads=8),
    Problem(128, True, 6001, batch=1, heads=28, key_heads=4),
    Problem(128, True, 4096, deviation=10),
    Problem(128, True, 4096, deviation=100),
    Problem(64, True, 1500, batch=8, heads=12, key_heads=12),
]


def launcher(problem: Problem, tensors: list[torch.Tensor], log_sum_exp: torch.Tensor) -> Launch:
    gpu = tenon.Device()
    name = f"attention_{problem.head_size}_{'causal' if problem.causal else 'full'}"
    (ptx,) = Path(sys.argv[1]).glob(f"{name}*.ptx")
    kernel = gpu.load(ptx).kernel(ptx.stem, PARAMETERS)
    output = torch.full_like(tensors[0], math.nan)
    maps = [
        gpu.tensor_map(tensor.flatten(0, 1), box=(1, rows, 64), swizzle_bytes=128)
        for tensor, rows in zip([*tensors, output], [128, 128, 128, 16], strict=True)
    ]
    heads = problem.batch * problem.heads
    group = problem.heads // problem.key_heads
    # As the example's `band_of`.
    cached = max(1, 2**25 // (4 * problem.head_size * problem.length)) if problem.causal else 1
    sizes = heads, group, min(heads, group * cached), problem.length, problem.length
    shared = 7 * 256 * problem.head_size + 2048
    grid = kernel.work_grid(heads * math.ceil(problem.length / 128), block=384, shared_bytes=shared)

    def launch() -> torch.Tensor:
        kernel(*maps, log_sum_exp, *sizes, grid=grid, block=384, shared_bytes=shared)
        return output

    return launch


def contestants(problem: Problem) -> tuple[list[Launch], float]:
    """Gives cuDNN and Tenon, once checked, and Tenon's error over cuDNN's."""
    q, k, v = (
        torch.randn(problem.batch, heads, problem.length, problem.head_size, dtype=torch.bfloat16)
        for heads in (problem.heads, problem.key_heads, problem.key_heads)
    )
    q *= problem.deviation
    log_sum_exp = torch.full(q.shape[:3], math.nan)
    launches: list[Launch] = [
        lambda: torch.nn.functional.scaled_dot_product_attention(
            q, k, v, is_causal=problem.causal, enable_gqa=problem.heads != problem.key_heads
        ),
        launcher(problem, [q, k, v], log_sum_exp),
    ]
    theirs, ours = (launch().float() for launch in launches)
    torch.testing.assert_close(ours, theirs, atol=0.05, rtol=0.02)

    # The last head, from the definition.
    scores = q[-1, -1].float() @ k[-1, -1].float().T / math.sqrt(problem.head_size)
    if problem.causal:
        scores += torch.full_like(scores, -math.inf).triu(1)
    torch.testing.assert_close(log_sum_exp[-1, -1], scores.logsumexp(1), atol=1e-3, rtol=1e-4)
    exact = scores.softmax(1) @ v[-1, -1].float()
    return launches, float((ours[-1, -1] - exact).norm() / (theirs[-1, -1] - exact).norm())


def seconds(launch: Launch, count: int = 1) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    for _ in range(count):
        launch()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / count


def burst(problem: Problem, launches: list[Launch]) -> list[float]:
    """Medians of alternating launches with a cold L2, each after a rest of three times its length.

    The rest keeps the card below its power limit, and hides the host's time.
    """
    rest_cycles = int(2e9 * (1e-3 + 3 * problem.operations() / 600e12))

    def rested(launch: Launch) -> float:
        torch.cuda._sleep(rest_cycles)
        torch.zeros(1 << 27, dtype=torch.int8)
        return seconds(launch)

    rounds = [list(map(rested, launches)) for _ in range(21 if problem.length < 8192 else 7)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def sustained(problem: Problem, launches: list[Launch]) -> list[float]:
    """Means of launches in a row, after as many that bring the card to its power limit."""
    count = math.ceil(SUSTAINED_SECONDS * 600e12 / problem.operations())
    return [[seconds(launch, count) for _ in range(2)][1] for launch in launches]


def compare(problem: Problem, method: Callable[[Problem, list[Launch]], list[float]]) -> float:
    launches, error = contestants(problem)
    theirs, ours = (problem.operations() / 1e12 / time for time in method(problem, launches))
    print(f"{method.__name__:<10}{tuple(problem)!s:<42}", end="")
    print(f"{theirs:7.0f}{ours:7.0f}{ours / theirs:7.3f}{error:7.2f}", flush=True)
    return ours / theirs


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.set_default_device("cuda")
    print(torch.cuda.get_device_name(), "with cuDNN", torch.backends.cudnn.version())
    print(", ".join(Problem._fields), "; cuDNN's and Tenon's TFLOPS; speed and error over cuDNN's")
    kinds = [(head_size, causal) for head_size in (128, 64) for causal in (False, True)]
    for kind in kinds:
        ratios = [compare(Problem(*kind, length), burst) for length in LENGTHS]
        print(f"geometric mean {statistics.geometric_mean(ratios):.3f}")
    for problem in OTHERS:
        compare(problem, burst)
    for kind in kinds:
        compare(Problem(*kind, 8192), sustained)


if __name__ == "__main__":
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        main()
