"""Times the GEMM's default call beside each class's best peers, and draws the chart.

It needs a Hopper GPU, PyTorch 2.10 or later with its Triton, and for the chart Matplotlib.
The comparisons with cuBLASLt are tenon-bench's, which gets the options that are not listed here.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path += [str(ROOT / "build/lib/python"), str(ROOT / "bindings/torch/example")]

Timings = dict[str, dict[str, float]]  # microseconds, by case and contestant

# The rest of tenon-bench's classes have better peers here, or are in no table.
BENCH_CLASSES = [
    *("dense", "dense-random", "medium-random", "small", "small-random", "small-m-random"),
    *("small-ragged-random", "fp8", "fp8-fast", "layouts", "beta", "beta-random"),
    *("mma-sync", "nvcc", "work-loop-idle", "work-loop-busy"),
]


def from_bench(program: Path, wanted: re.Pattern[str], options: list[str]) -> Timings:
    filters = [name for group in BENCH_CLASSES if wanted.search(name := f"gemm/{group}/")]
    if not filters:
        return {}
    command = [str(program.resolve()), "--json", f"--filter={','.join(filters)}", *options]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    timings: Timings = {}
    for comparison in report["comparisons"]:
        ours, *peers = comparison["contestants"]
        times = {peer["name"]: peer["microseconds"] for peer in peers}
        timings[comparison["name"]] = {"tenon": ours["microseconds"], **times}
    return timings


def from_python(options: argparse.Namespace) -> Iterator[tuple[str, dict[str, float]]]:
    import calls
    import layers
    import products
    import torch
    from cases import time_case

    torch.manual_seed(options.seed)
    if options.only.search("gemm/call/"):
        yield from calls.timings()
    every = [
        *products.cases(options.seed, options.shapes),
        *layers.cases(options.seed, options.layers),
    ]
    for case in every:
        if options.only.search(case.name):
            times = time_case(case)
            if "pad, then cuBLAS" in times:
                times["better of Triton and padding"] = min(
                    times["Triton"], times["pad, then cuBLAS"]
                )
            yield case.name, times


def ratios(timings: Timings) -> dict[tuple[str, str], list[float]]:
    """For each class of shapes and each peer, the peer's times over ours."""
    found: dict[tuple[str, str], list[float]] = {}
    for name, times in timings.items():
        for peer in times.keys() - {"tenon"}:
            found.setdefault((name.split("/")[1], peer), []).append(times[peer] / times["tenon"])
    return dict(sorted(found.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", type=re.compile, default="", help="a regex for cases' names")
    parser.add_argument("--seed", type=int, default=1, help="chooses the random shapes")
    parser.add_argument("--shapes", type=int, default=10, help="random shapes for each class")
    parser.add_argument("--layers", type=int, default=2, help="the same for whole layers")
    parser.add_argument("--bench", type=Path, default=ROOT / "build/bin/tenon-bench")
    parser.add_argument("--json", type=Path, help="where to write every timing")
    parser.add_argument("--load", type=Path, help="take the timings from such a file instead")
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    options, others = parser.parse_known_args()

    if options.load:
        report = json.loads(options.load.read_text())
    else:
        import torch

        others += [f"--seed={options.seed}", f"--random_shapes={options.shapes}"]
        timings = from_bench(options.bench, options.only, others)
        report = {"device": torch.cuda.get_device_name(), "microseconds": timings}
        for name, times in from_python(options):
            print(name, *(f"| {who} {us:.1f} us" for who, us in times.items()), file=sys.stderr)
            timings[name] = times
            if options.json:
                options.json.write_text(json.dumps(report, indent=1))

    summary = ratios(report["microseconds"])
    print(f"{report['device']}\n{'class':24} {'peer':30} cases  geomean    worst")
    for (group, peer), values in summary.items():
        mean = statistics.geometric_mean(values)
        print(f"{group:24} {peer:30} {len(values):5} {mean:7.3f}x {min(values):7.3f}x")
    if options.chart:
        from chart import draw

        draw(summary, report["device"], options.chart)


if __name__ == "__main__":
    main()
