"""`tenon threadmap` has CUTLASS's values, and refuses only maps that miss or double elements."""

import json
from itertools import product
from pathlib import Path

import pytest
from built import CUDA, TENON, attempt, run
from frontend import toolchain

CUTLASS = next(toolchain("cutlass").glob("lib/python3*/site-packages/cutlass_library/source"))


def optimal(shape, count, warps, elements, bits):
    """A shape is (column, row, group, cluster), and a count (row, group)."""
    return {
        "kind": "optimal",
        "shape": (*shape, 1),
        "count": (1, *count, 1, count[0] * count[1]),
        "threads": 32 * warps,
        "elements-per-access": elements,
        "element-bits": bits,
    }


def basic(shape, count, iterations, delta, threads, elements):
    return {
        "kind": "basic",
        "shape": (*shape, 1),
        "count": (1, *count, 1, count[0] * count[1]),
        "iterations": (*iterations, 1),
        "delta": (*delta, 1),
        "threads": threads,
        "elements-per-access": elements,
    }


def interleaved(warps, iterations, elements, bits):
    return {
        "kind": "interleaved",
        "warp-count": warps,
        "iterations": iterations,
        "threads": 32 * warps[0] * warps[1],
        "elements-per-access": elements,
        "element-bits": bits,
    }


TENSOR_CORES = [
    optimal((columns, 8, down, 1), (8, 1), down * across, *access)
    for columns, down, across, access in product(
        (128, 160, 256), (1, 2), (1, 2, 3), ((8, 16), (4, 32), (1, 64), (16, 8))
    )
    if across != 3 or access == (4, 32)
]
SIMT = [
    optimal((columns, 1, groups, clusters), count, warps, 1, 32)
    for columns, groups, clusters, warps, count in product(
        (128,), (2, 3, 8), (1, 4), (1, 2, 8, 16), ((4, 2),)
    )
]
VOLTA_AND_WMMA = [
    optimal(shape, count, warps, *access)
    for (shape, count), warps, access in product(
        (((128, 4, 4, 2), (2, 2)), ((64, 16, 2, 1), (4, 1)), ((96, 8, 2, 1), (2, 1))),
        (1, 4),
        ((4, 16), (2, 32)),
    )
]
BASIC = [
    basic((64, 4, 2, 2), (2, 2), (1, 1, 1, 2), (64, 4, 16, 32), 128, 4),
    basic((128, 8, 4, 1), (4, 1), (1, 1, 2, 1), (128, 8, 64, 128), 256, 8),
    basic((128, 8, 4, 1), (4, 1), (1, 1, 2, 1), (128, 8, 32, 128), 256, 8),
    basic((256, 4, 1, 1), (2, 1), (2, 4, 1, 1), (128, 1, 8, 8), 32, 4),
]
INTERLEAVED = [
    interleaved(warps, iterations, *access)
    for warps, iterations, access in product(
        ((2, 2), (4, 1), (2, 4)), ((8, 2), (4, 1)), ((8, 8), (16, 4))
    )
]
CONFIGURATIONS = TENSOR_CORES + SIMT + VOLTA_AND_WMMA + BASIC + INTERLEAVED


def numbers(value):
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def call(configuration):
    """Its values are the template's arguments, in order."""
    kind, *values = configuration.values()
    shape = "PitchLinearShape" if kind == "interleaved" else "OutputTileShape"
    arguments = [f"{shape}<{numbers(v)}>" if isinstance(v, tuple) else str(v) for v in values]
    return f"{kind}<{', '.join(arguments)}>();\n"


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thread_maps")
    (folder / "configurations.inc").write_text("".join(map(call, CONFIGURATIONS)))
    includes = (folder, CUTLASS / "include", CUDA / "include", CUDA / "include" / "cccl")
    source = Path(__file__).with_name("thread_maps.cc")
    # The tile iterator is device code, which a host compiler runs only with some leniency.
    run(
        "g++",
        "-std=c++17",
        "-w",
        "-fpermissive",
        *(f"-I{i}" for i in includes),
        source,
        "-o",
        folder / "print",
    )
    return [json.loads(line) for line in run(folder / "print").splitlines()]


def covers_its_tile_once(configuration, values):
    if configuration["kind"] == "interleaved":
        return True
    columns, rows, groups, clusters, _ = configuration["shape"]
    rows *= groups * clusters * configuration["count"][-1]
    touched = sorted(
        (start[0] + access[0] + step, start[1] + access[1])
        for start, access, step in product(
            values["initial_offset"], values["iteration_offset"], values["step_row_offset"]
        )
    )
    width = configuration["elements-per-access"]
    return touched == list(product(range(rows), range(0, columns, width)))


def test_matches_the_sound_maps_and_refuses_the_others(upstream):
    matched = refused = 0
    for configuration, values in zip(CONFIGURATIONS, upstream, strict=True):
        options = [f"--{key}={numbers(value)}" for key, value in configuration.items()]
        done = attempt(TENON, "threadmap", "--json", *options)
        if covers_its_tile_once(configuration, values):
            assert done.returncode == 0, (options, done.stderr)
            ours = json.loads(done.stdout)
            assert {key: ours[key] for key in values} == values, options
            matched += 1
        else:
            assert done.returncode == 1 and "no such thread map" in done.stderr, options
            refused += 1
    print(f"{matched} maps match, and {refused} are refused")
    assert matched >= 60 and refused >= 20
