"""Numba's launches in the simulator, with no GPU and no driver."""
# ruff: noqa: E402

from pathlib import Path

import pytest
from frontend import toolchain

toolchain("python")

import cluster_sum
import numba_cases
import numpy as np
import tenon
import tenon.numba as tn
from numba import cuda
from numba.cuda import types

pytestmark = pytest.mark.filterwarnings("error::tenon.SimulatorWarning")


@pytest.fixture(autouse=True)
def device():
    with tn.simulate() as device:
        yield device


@cuda.jit
def multiply(a, b, c):
    left = cuda.shared.array((8, 8), types.float32)
    right = cuda.shared.array((8, 8), types.float32)
    (column, row), x, y = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y
    total = types.float32(0)
    for first in range(0, a.shape[1], 8):
        left[y, x], right[y, x] = a[row, first + x], b[first + y, column]
        cuda.syncthreads()
        for i in range(8):
            total += left[y, i] * right[i, x]
        cuda.syncthreads()
    c[row, column] = total


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_arrays_of_any_layout_are_used_in_place(library):
    array = np.asarray if library == "numpy" else pytest.importorskip("torch").from_numpy
    a, b = np.random.default_rng(1).integers(-3, 4, (2, 16, 24)).astype(np.float32)
    c = np.full((16, 32), 777, np.float32)
    multiply[(2, 2), (8, 8)](array(a), array(b.T), array(c[:, ::2]))
    assert np.array_equal(c[:, ::2], a @ b.T) and (c[:, 1::2] == 777).all()
    assert multiply.overloads == {}


@cuda.jit
def neighbour(words):
    return words[(cuda.threadIdx.x + 1) % 64]  # the read


@cuda.jit
def rotate(out, synchronise):
    words = cuda.shared.array(64, types.int32)
    words[cuda.threadIdx.x] = cuda.threadIdx.x  # the write
    if synchronise:
        cuda.syncthreads()
    out[cuda.threadIdx.x] = neighbour(words)


def test_a_missing_barrier_is_reported_at_both_lines():
    rotate[1, 64](out := np.zeros(64, np.int32), True)
    assert np.array_equal(out, np.roll(np.arange(64), -1))
    with pytest.raises(tenon.Error) as caught:
        rotate[1, 64](out, False)
    places = caught.value.report.places
    lines = {Path(at.file).read_text().splitlines()[at.line - 1].split("# ")[1] for at in places}
    assert lines == {"the write", "the read"}


def test_an_access_past_an_array_is_reported():
    with pytest.raises(tenon.Error, match=r"test_numba_cuda_simulated\.py:\d+"):
        rotate[1, 64](np.zeros(63, np.int32), True)


@pytest.mark.parametrize("options", [{}, {"lto": False}, {"debug": True, "opt": False}])
def test_every_kind_of_argument_arrives(options):
    @cuda.jit(**options)
    def echo(out, tiny, huge, half, single, number, pair, record):
        out[0], out[1], out[2], out[3], out[4] = tiny, huge, half, single, number.imag
        out[5], out[6], out[7] = pair[0], pair[1][0], record.b

    numbers = np.int8(-3), np.uint64(2**63), np.float16(0.25), np.float32(1.5)
    record = np.array([(1, 9.5)], np.dtype([("a", "i4"), ("b", "f8")], align=True))[0]
    echo[1, 1](out := np.zeros(8), *numbers, 2j, (-7, np.full(1, 8)), record)
    assert out.tolist() == [*numbers, 2, -7, 8, 9.5]


def test_signatures_device_arrays_and_forall():
    @cuda.jit("void(float32[::1], float32[::1], float32)", cache=True)
    def scale(out, values, factor):
        i = cuda.grid(1)
        if i < len(out):
            out[i] = factor * values[i]

    values = cuda.to_device(np.arange(300, dtype=np.float32))
    scale.forall(300)(out := cuda.device_array_like(values), values, 0.5)
    cuda.synchronize()
    assert np.array_equal(out.copy_to_host(), np.arange(300) / 2)


def test_a_debug_kernel_raises_its_exception():
    @cuda.jit(debug=True, opt=False)
    def check(limit):
        if cuda.threadIdx.x == limit:
            raise ValueError("too far")

    with pytest.raises(ValueError, match=r"thread \(3, 0, 0\).*too far"):
        check[1, 4](3)
    check[1, 4](4)


def test_a_grid_synchronises():
    @cuda.jit
    def reverse(words, out):
        words[cuda.grid(1)] = cuda.grid(1)
        cuda.cg.this_grid().sync()
        out[cuda.grid(1)] = words[len(words) - 1 - cuda.grid(1)]

    reverse[4, 32](np.zeros(128, np.int32), out := np.zeros(128, np.int32))
    assert out.tolist() == [*range(128)][::-1]


def test_tenons_functions_under_plain_cuda_jit(device):
    device.register(counts := np.zeros(300, np.uint32))
    cuda.jit(numba_cases.work_loop)[16, 128, 0, 144](counts.ctypes.data, device.clc_state(), 300)
    assert set(counts) == {128}


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a"])
def test_load_gives_a_simulator_clusters(target):
    device = tenon.Simulator(target)
    rows, sums = np.arange(3 * 512, dtype=np.uint32).reshape(3, 512), np.zeros(3, np.uint32)
    kernel = tn.load(device, cluster_sum.row_sums, cluster_sum.PARAMETERS)
    kernel(rows, sums, grid=12, block=128, cluster=4)
    assert np.array_equal(sums, rows.sum(axis=1))
