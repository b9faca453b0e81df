"""A comparison, and how it is checked and timed."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

Launch = Callable[[], Any]

ROUNDS = 9


class Case(NamedTuple):
    group: str
    shape: str
    flops: float
    # Each one's candidates, with Tenon's default call first. A launch returns its results.
    contestants: Callable[[], dict[str, list[Launch]]]

    @property
    def name(self) -> str:
        return f"gemm/{self.group}/{self.shape}"


def normal(*shape: int, scale: float = 1) -> Tensor:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(std=scale)


def queueing_seconds(launch: Launch) -> float:
    launch()
    torch.cuda.synchronize()
    start = time.perf_counter()
    launch()
    return time.perf_counter() - start


def measure(launches: list[Launch], rounds: int, flops: float) -> list[float]:
    """Median microseconds, by tenon-bench's method: shuffled rounds, a rest and an L2 flush."""
    flush = torch.empty(200 << 20, dtype=torch.uint8, device="cuda")
    # The rest also lets Python queue a whole launch before the GPU reaches it.
    rest_cycles = int(max(400_000, flops / 350_000, 3e9 * max(map(queueing_seconds, launches))))
    spans: list[list[Any]] = [[] for _ in launches]
    for _ in range(rounds):
        for index in random.sample(range(len(launches)), len(launches)):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(rest_cycles)
            flush.zero_()
            start.record()
            launches[index]()
            end.record()
            spans[index].append((start, end))
    torch.cuda.synchronize()
    return [1e3 * statistics.median(start.elapsed_time(end) for start, end in s) for s in spans]


def fastest(launches: list[Launch], flops: float) -> Launch:
    if len(launches) == 1:
        return launches[0]
    times = measure(launches, 3, flops)
    return launches[times.index(min(times))]


def check(launches: dict[str, Launch]) -> None:
    """Every result against the last contestant's, which is PyTorch's."""

    def results(launch: Launch) -> tuple[Tensor, ...]:
        given = launch()
        return given if isinstance(given, tuple) else (given,)

    *others, last = launches
    wanted = results(launches[last])
    for who in others:
        for got, expected in zip(results(launches[who]), wanted, strict=True):
            error = ((got - expected).abs().max() / expected.abs().max()).item()
            if not error < 0.03:
                raise ArithmeticError(f"{who} differs by {error:.3g} of the largest element")


def time_case(case: Case) -> dict[str, float]:
    chosen = {who: fastest(ways, case.flops) for who, ways in case.contestants().items()}
    check(chosen)
    return dict(zip(chosen, measure(list(chosen.values()), ROUNDS, case.flops), strict=True))
