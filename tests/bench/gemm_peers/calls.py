"""The CPU time of one call from Python."""

import statistics
import time
from collections.abc import Iterator

import tenon.torch as tt
import torch
from cases import Launch, normal
from torch.nn import functional

CALLS = 200  # too few to fill the driver's queue, which would make a call wait for the GPU


def cpu_microseconds(launches: dict[str, Launch]) -> dict[str, float]:
    rounds: dict[str, list[float]] = {who: [] for who in launches}
    for _ in range(15):
        for who, launch in launches.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                launch()
            rounds[who].append((time.perf_counter() - start) * 1e6 / CALLS)
    return {who: statistics.median(times) for who, times in rounds.items()}


def time_shape(m: int, n: int, k: int) -> Iterator[tuple[str, dict[str, float]]]:
    a, b, x, bias = normal(m, k), normal(k, n), normal(1, m, k), normal(n)
    weight, shape = normal(n, k).requires_grad_(), f"{m}x{n}x{k}"
    plain = {"tenon": lambda: tt.matmul(a, b), "torch.mm": lambda: torch.mm(a, b)}
    yield f"gemm/call/{shape}", cpu_microseconds(plain)
    training = {
        "tenon": lambda: tt.linear(x, weight, bias),
        "functional.linear": lambda: functional.linear(x, weight, bias),
    }
    yield f"gemm/call-autograd/{shape}", cpu_microseconds(training)


def timings() -> Iterator[tuple[str, dict[str, float]]]:
    for shape in (64, 768, 768), (1, 4096, 4096), (1024, 1024, 1024):
        yield from time_shape(*shape)
