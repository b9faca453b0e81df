"""Fits the constants of the GEMM's cost model to timings, and rewrites them in the source.

    build/bin/tenon-bench --filter=gemm/ --sweep --candidates=24 --json > sweep.json
    python3 tests/bench/gemm_costs/fit.py sweep.json

It prints how much slower each class's first choice is than its fastest plan. The figures after the
fit are for shapes that were held out of it.
"""

import argparse
import ctypes
import json
import re
import sys
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[3]
CONSTANT = re.compile(r"^(  double \w+ = )([^;]+)(;)", re.MULTILINE)
FOLDS = 3
ITERATIONS = 20
# A plan that is this much behind the best counts half.
NEAR = 0.08
# An error that all plans of a shape share changes no choice, so only this much of it counts.
SHARED_ERROR = 0.15
# How much the time lost by a choice counts beside the errors, and how near a rival shares it.
CHOICE, DOUBT = 2, 0.015
# Holds a constant that the timings say nothing about.
INERTIA = 0.05

Floats: TypeAlias = NDArray[np.float64]


def read_comparisons(sweep: Path) -> list[dict[str, Any]]:
    try:
        return list(json.loads(sweep.read_bytes())["comparisons"])
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"fit.py: {sweep} is not the output of `tenon-bench --json`: {error!r}")


class Timings:
    """The logarithm of each plan's time, with the plans of each shape side by side."""

    def __init__(self, library: Path, sweeps: list[Path]) -> None:
        self.model = ctypes.CDLL(str(library.resolve()))
        self.model.add_record.restype = ctypes.c_bool
        times: list[float] = []
        starts: list[int] = []
        self.names: list[str] = []
        for sweep in sweeps:
            name = None
            for comparison in read_comparisons(sweep):
                for contestant in comparison["contestants"]:
                    if not self.model.add_record(contestant["note"].encode()):
                        continue
                    if comparison["name"] != name:
                        name = comparison["name"]
                        self.names.append(name)
                        starts.append(len(times))
                    times.append(contestant["microseconds"])
        if not times:
            sys.exit("fit.py: no timings: the input is this version's `tenon-bench --sweep --json`")
        self.measured: Floats = np.log(times)
        self.starts = np.array(starts)
        self.shape_of = np.repeat(np.arange(len(starts)), np.diff([*starts, len(times)]))

    def predict(self, log_constants: Floats) -> Floats:
        constants, times = np.exp(log_constants), np.empty_like(self.measured)
        self.model.predict(*(ctypes.c_void_p(array.ctypes.data) for array in (constants, times)))
        return np.log(times)

    def behind_best(self, log_times: Floats) -> Floats:
        return np.asarray(log_times - np.minimum.reduceat(log_times, self.starts)[self.shape_of])

    def losses(self, log_constants: Floats) -> Floats:
        """For each shape, the logarithm of the chosen plan's time over the best one's."""
        chosen = self.behind_best(self.predict(log_constants)) == 0
        behind = np.where(chosen, self.behind_best(self.measured), 0)
        return np.asarray(np.maximum.reduceat(behind, self.starts))

    def expected_losses(self, predicted: Floats) -> Floats:
        """The same, but smooth: plans that are predicted alike are as likely to be chosen."""
        odds = np.exp(-self.behind_best(predicted) / DOUBT)
        return self.mean(self.behind_best(self.measured), odds)

    def mean(self, values: Floats, weights: Floats) -> Floats:
        """For each shape."""
        sums = np.add.reduceat(weights * values, self.starts)
        return np.asarray(sums / np.add.reduceat(weights, self.starts))


def fit(timings: Timings, start: Floats, shapes: NDArray[np.bool_]) -> Floats:
    """Levenberg-Marquardt on what the choices lose, and on the errors of plans that seem good."""
    point, damping = start, 0.1
    for _ in range(ITERATIONS):
        behind = np.minimum(*map(timings.behind_best, (timings.measured, timings.predict(point))))
        weights = 1 / (1 + (behind / NEAR) ** 2)

        def residuals(at: Floats, weights: Floats = weights) -> Floats:
            predicted = timings.predict(at)
            errors = predicted - timings.measured
            errors -= (1 - SHARED_ERROR) * timings.mean(errors, weights)[timings.shape_of]
            errors *= np.sqrt(weights) * shapes[timings.shape_of]
            choices = CHOICE * np.sqrt(timings.expected_losses(predicted) + 1e-3) * shapes
            return np.concatenate([errors, choices, INERTIA * (at - start)])

        here = residuals(point)
        slopes = np.stack([(residuals(point + 1e-3 * e) - here) / 1e-3 for e in np.eye(len(start))])
        for _ in range(8):
            step = np.linalg.solve(slopes @ slopes.T + damping * np.eye(len(start)), -slopes @ here)
            if np.linalg.norm(residuals(point + step)) < np.linalg.norm(here):
                point, damping = point + step, damping / 3
                break
            damping *= 4
    return point


def report(timings: Timings, before: Floats, after: Floats) -> None:
    print(f"{'class':24} shapes   before: mean   worst   after: mean   worst")
    classes = np.array([name.split("/")[1] for name in timings.names])
    for name in sorted(set(classes)):
        figures = (
            f"{np.expm1(losses[classes == name].mean()):14.1%}"
            f"{np.expm1(losses[classes == name].max()):8.1%}"
            for losses in (before, after)
        )
        print(f"{name:24} {np.sum(classes == name):6} {''.join(figures)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sweeps", nargs="+", type=Path, help="output of tenon-bench")
    parser.add_argument("--library", type=Path, default=ROOT / "build/lib/libtenon_gemm_costs.so")
    parser.add_argument("--constants", type=Path, default=ROOT / "intrinsics/gemm/costs.h")
    options = parser.parse_args()
    for path in options.library, options.constants, *options.sweeps:
        if not path.is_file():
            parser.error(f"{path} is missing")

    timings = Timings(options.library, options.sweeps)
    source = options.constants.read_text()
    start = np.log([float(match[2]) for match in CONSTANT.finditer(source)])
    if len(start) != timings.model.constant_count():
        parser.error(f"{options.library} is older than the constants: run ./dev build")

    folds = np.arange(len(timings.names)) % FOLDS
    held_out = np.empty(len(folds))
    for fold in range(FOLDS):
        held_out[folds == fold] = timings.losses(fit(timings, start, folds != fold))[folds == fold]
    report(timings, timings.losses(start), held_out)

    fitted = iter(np.exp(fit(timings, start, folds >= 0)))
    options.constants.write_text(CONSTANT.sub(lambda m: f"{m[1]}{next(fitted):.3g}{m[3]}", source))
    print(f"Rewrote {options.constants}: format it, and build again")


if __name__ == "__main__":
    main()
