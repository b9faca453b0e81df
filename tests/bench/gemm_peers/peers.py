"""Runs tenon-bench's GEMM comparisons, adds the PyTorch and Triton peers, and draws the chart.

It needs a Hopper GPU, PyTorch 2.8 or later with its Triton, and Matplotlib.
Options that it does not know go to tenon-bench.
"""

import argparse
import ctypes
import json
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton_gemm
from chart import draw
from torch import Tensor

Launch = Callable[[], Any]

CANDIDATES = 8
ROUNDS = 9
NAME = re.compile(
    r"gemm/(?P<group>[a-z0-9-]+)/(?P<m>\d+)x(?P<n>\d+)x(?P<k>\d+)"
    r"(?: top (?P<top>\d+))?(?: of (?P<of>\d+))?(?P<skewed> skewed)?"
)


def measure(launches: list[Launch], rounds: int, flops: float) -> list[float]:
    """Median microseconds, by tenon-bench's method: shuffled rounds, a rest and an L2 flush."""
    flush = torch.empty(200 << 20, dtype=torch.uint8, device="cuda")
    # The rest also lets Python queue a whole launch before the GPU reaches it.
    rest_cycles = int(max(400_000, flops / 350_000))
    spans: list[list[Any]] = [[] for _ in launches]
    for launch in launches:
        launch()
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
    times = measure(launches, 3, flops)
    return launches[times.index(min(times))]


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


class Tenon:
    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.tenon_gemm_prepare.argtypes = [ctypes.c_int64] * 12
        self.library.tenon_gemm_launch.argtypes = [ctypes.c_size_t]
        self.library.tenon_gemm_prepare.restype = ctypes.c_bool
        self.library.tenon_gemm_launch.restype = ctypes.c_bool

    def candidates(
        self,
        a: Tensor,
        b: Tensor,
        c: Tensor,
        gather: Tensor | None = None,
        scatter: Tensor | None = None,
        sizes: Tensor | None = None,
    ) -> list[Launch]:
        """They are valid until the next call."""
        self.kept_alive = a, b, c, gather, scatter, sizes
        words = [len(a if gather is None else gather), *b.shape[-2:]]
        words += [a.data_ptr(), b.data_ptr(), c.data_ptr()]
        for indices, count in ((gather, len(a)), (scatter, len(c))):
            words += [0, 0] if indices is None else [indices.data_ptr(), count]
        words += [0, 1] if sizes is None else [sizes.data_ptr(), len(sizes)]
        if not self.library.tenon_gemm_prepare(*words):
            sys.exit(1)

        def launcher(rank: int) -> Launch:
            def launch() -> Tensor:
                if not self.library.tenon_gemm_launch(rank):
                    sys.exit(1)
                return c

            return launch

        return [launcher(rank) for rank in range(CANDIDATES)]


def odd_pitch(tenon: Tenon, m: int, n: int, k: int) -> dict[str, list[Launch]]:
    a, b = normal(m, k), normal(n, k)

    def pad(matrix: Tensor, rows: int) -> Tensor:
        amounts = (0, -k % 8, 0, rows)
        return torch.nn.functional.pad(matrix, amounts) if any(amounts) else matrix

    return {
        "tenon": tenon.candidates(a, b, normal(m, n)),
        "Triton": triton_gemm.candidates(a, b, normal(m, n)),
        "pad, then cuBLAS": [lambda: (pad(a, 0) @ pad(b, -n % 8).T)[:, :n].contiguous()],
    }


def gather_scatter(tenon: Tenon, m: int, n: int, k: int, rows: int) -> dict[str, list[Launch]]:
    a, b, c = normal(rows, k), normal(n, k), normal(rows, n)
    gather, scatter = (torch.randperm(rows, device="cuda")[:m] for _ in range(2))
    narrow = gather.int(), scatter.int()
    return {
        "tenon": tenon.candidates(a, b, c.clone(), *narrow),
        "Triton": triton_gemm.candidates(a, b, c.clone(), *narrow),
        "unfused PyTorch": [lambda: c.index_copy_(0, scatter, a.index_select(0, gather) @ b.T)],
    }


def experts(
    tenon: Tenon, tokens: int, n: int, k: int, top: int, groups: int, skewed: bool
) -> dict[str, list[Launch]]:
    ranks = torch.arange(1, groups + 1, device="cuda")
    popularity = (1 / ranks if skewed else ranks / ranks).expand(tokens, groups)
    chosen = torch.multinomial(popularity, top).flatten()
    gather = (chosen.argsort(stable=True) // top).int()
    sizes = chosen.bincount(minlength=groups).int()
    ends = sizes.cumsum(0).int()
    a, b = normal(tokens, k), normal(groups, n, k)
    gathered = a.index_select(0, gather)
    return {
        "tenon": tenon.candidates(a, b, normal(tokens * top, n), gather, sizes=sizes),
        "index_select, _grouped_mm": [
            lambda: torch._grouped_mm(a.index_select(0, gather), b.mT, offs=ends)
        ],
        "_grouped_mm alone": [lambda: torch._grouped_mm(gathered, b.mT, offs=ends)],
    }


def contestants(tenon: Tenon, name: str) -> dict[str, list[Launch]]:
    """Each one's candidates, ours first. Most comparisons have no peer here."""
    parts = NAME.fullmatch(name)
    if not parts:
        return {}
    m, n, k, top, of = (int(parts[key] or 0) for key in ("m", "n", "k", "top", "of"))
    if parts["group"] == "odd":
        return odd_pitch(tenon, m, n, k)
    if parts["group"] == "gather":
        return gather_scatter(tenon, m, n, k, of)
    if parts["group"] in ("experts", "experts-random"):
        return experts(tenon, m, n, k, top, of, bool(parts["skewed"]))
    return {}


def compare(tenon: Tenon, comparison: dict[str, Any]) -> dict[str, Any] | None:
    name, flops = comparison["name"], comparison["flops"]
    chosen = {who: fastest(ways, flops) for who, ways in contestants(tenon, name).items()}
    if not chosen:
        return None
    results = [launch() for launch in chosen.values()]
    for who, result in zip(chosen, results, strict=True):
        error = (result - results[-1]).abs().max() / results[-1].abs().max()
        if not error < 0.02:
            sys.exit(f"{name}: {who} differs from PyTorch by {error:.3g} of the largest element")
    times = dict(zip(chosen, measure(list(chosen.values()), ROUNDS, flops), strict=True))
    if "pad, then cuBLAS" in times:
        times["better of Triton and padding"] = min(times["Triton"], times["pad, then cuBLAS"])
    print(name, *(f"| {who} {time:.1f} us" for who, time in times.items()), file=sys.stderr)
    timings = [{"name": who, "microseconds": time, "note": ""} for who, time in times.items()]
    return comparison | {"contestants": timings}


def ratios(comparisons: list[dict[str, Any]]) -> dict[tuple[str, str], list[float]]:
    """For each class of shapes and each peer, the peer's times over ours."""
    found: dict[tuple[str, str], list[float]] = {}
    for comparison in comparisons:
        ours, *peers = comparison["contestants"]
        for peer in peers:
            key = comparison["name"].split("/")[1], peer["name"]
            found.setdefault(key, []).append(peer["microseconds"] / ours["microseconds"])
    return dict(sorted(found.items()))


def main() -> None:
    build = Path(__file__).resolve().parents[3] / "build"
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bench", type=Path, default=build / "bin/tenon-bench")
    parser.add_argument("--library", type=Path, default=build / "lib/libtenon_gemm_python.so")
    parser.add_argument("--json", type=Path, help="where to write every timing")
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    options, others = parser.parse_known_args()
    for path in options.bench, options.library:
        if not path.is_file():
            parser.error(f"{path} is missing: run ./dev build")

    command = [options.bench.resolve(), "--json", "--filter=gemm/", *others]
    bench = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if bench.returncode != 0:
        sys.exit(bench.returncode)
    report = json.loads(bench.stdout)
    torch.manual_seed(1)
    tenon = Tenon(options.library.resolve())
    added = [compare(tenon, comparison) for comparison in report["comparisons"]]
    report["comparisons"] += filter(None, added)

    if options.json:
        options.json.write_text(json.dumps(report, indent=1))
    summary = ratios(report["comparisons"])
    print(f"{report['device']}\n{'class':20} {'peer':30} cases  geomean    worst")
    for (group, peer), values in summary.items():
        mean = statistics.geometric_mean(values)
        print(f"{group:20} {peer:30} {len(values):5} {mean:7.3f}x {min(values):7.3f}x")
    if options.chart:
        draw(summary, report["device"], options.chart)


if __name__ == "__main__":
    main()
