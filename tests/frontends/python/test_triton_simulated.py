"""Triton's launches in the simulator, with no GPU and no driver."""
# ruff: noqa: E402

from pathlib import Path

import pytest
from frontend import toolchain

toolchain("python")

import matmul
import numpy as np
import tenon
import tenon.triton as tn
import triton
import triton.language as tl
import triton_cases
import triton_plain as plain
from triton.runtime import _allocation
from triton.tools.tensor_descriptor import TensorDescriptor

# Triton's compiler leaves out the proxy fence after a cp.async, and several fences around tcgen05.
pytestmark = pytest.mark.filterwarnings(
    "error::tenon.SimulatorWarning",
    r"ignore:(?s).*missing proxy fence.*wgmma\.mma_async.*cp\.async\.c[ag]",
    "ignore:(?s).*missing (proxy )?fence.*simulated for sm_100a",
    r"ignore:(?s).*tcgen05\.ld that it has not waited for",  # from Triton 3.9
    "ignore:(?s).*(commit has yet to arrive|both write the same value).*kernel matmul_specialised",
)
EACH_TARGET = pytest.mark.parametrize("device", ["sm_80", "sm_90a", "sm_100a"], indirect=True)


@pytest.fixture(autouse=True)
def device(request):
    with tn.simulate(tenon.Simulator(getattr(request, "param", "sm_90a"))) as device:
        yield device


@pytest.fixture(params=["numpy", "torch"])
def array(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").from_numpy


def small(*shape, dtype=np.float16):
    """Integers whose sums of products are exact."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def marked(*shape, dtype=np.float16):
    return np.full(shape, 777, dtype)


@EACH_TARGET
def test_matmul_runs_every_configuration(array):
    (m, n, k), tuned = (150, 208, 176), plain.matmul
    a, b, c = small(m, k), small(k, n), marked(m, n)
    tuned[lambda meta: (triton.cdiv(m, meta["BM"]), triton.cdiv(n, meta["BN"]))](
        array(a), array(b), array(c), m, n, k
    )
    assert np.array_equal(c, a @ b)
    counts = [count for count, *_ in tuned.configs_timings.values()]
    assert len(set(counts)) == 3 and tuned.configs_timings[tuned.best_config][0] == min(counts)
    assert tuned.cache == {} and "do_bench" not in vars(tuned)


@EACH_TARGET
def test_matmul_on_host_descriptors(array):
    m, n, k = 200, 136, 328
    a, b, c = small(m, k), small(n, k), marked(m, n)
    boxes = [(a, [64, 32]), (b, [64, 32]), (c, [64, 64])]
    descriptors = [TensorDescriptor.from_tensor(array(matrix), box) for matrix, box in boxes]
    compiled = plain.matmul_tma[(5,)](*descriptors, m, n, k, 64, 32)
    assert np.array_equal(c, a @ b.T)
    assert ("cp.async.bulk.tensor" in compiled.asm["ptx"]) == (compiled.metadata.target.arch >= 90)


@pytest.mark.parametrize("device", ["sm_100a"], indirect=True)
def test_matmul_with_specialised_warps():
    a, b, c = small(200, 328), small(264, 328), marked(200, 264)
    boxes = [(a, [128, 64]), (b, [128, 64]), (c, [128, 128])]
    descriptors = [TensorDescriptor.from_tensor(matrix, box) for matrix, box in boxes]
    compiled = plain.matmul_specialised[(2, 3)](*descriptors, 328, 128, 64)
    assert np.array_equal(c, a @ b.T)
    assert "tcgen05.mma" in compiled.asm["ptx"] and "warp_specialize(" in compiled.asm["ttgir"]


def test_matmul_on_descriptors_that_the_kernel_makes():
    m, n, k = 200, 136, 328
    a, b, c = small(m, k), small(n, k), marked(m, n)
    with pytest.raises(RuntimeError, match="no allocator was set"):
        plain.matmul_own_descriptors[(5,)](a, b, c, m, n, k, 64, 64)
    token = _allocation._allocator.set(lambda *_: pytest.fail("it would allocate on a GPU"))
    plain.matmul_own_descriptors[(5,)](a, b, c, m, n, k, 64, 64)
    _allocation._allocator.reset(token)
    assert np.array_equal(c, a @ b.T)


@EACH_TARGET
def test_attention():
    q, k, v = np.random.default_rng(1).standard_normal((3, 2, 200, 64)).astype(np.float16)
    plain.attention[(4, 2)](q, k, v, out := marked(2, 200, 64), 200, 0.125, 64, 64)
    weights = np.tril(np.exp(q.astype(float) @ k.astype(float).swapaxes(1, 2) / 8))
    np.testing.assert_allclose(out, weights @ v / weights.sum(2, keepdims=True), atol=2e-3)


def test_layer_norm_of_a_view(array):
    x, gains = small(9, 1024, dtype=np.float32)[:, 3:1003], small(1000, dtype=np.float32)
    out = marked(9, 1000, dtype=np.float32)
    plain.layer_norm[(9,)](
        array(x), gains=array(gains), out=out, pitch=1024, width=1000, epsilon=1e-5
    )
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gains
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_scans():
    factors, terms = small(2, 3, 1024, dtype=np.int32)
    out, totals, expected = marked(3, 3, 1024, dtype=np.int32)
    plain.recurrence[(3,)](factors, terms, out, totals, 1024)
    for i in range(1024):
        expected[:, i] = terms[:, i] + (factors[:, i] * expected[:, i - 1] if i else 0)
    assert np.array_equal(out, expected) and np.array_equal(totals, terms.cumsum(1))


def test_a_missing_barrier_is_reported_at_both_lines():
    words, out = marked(2, 128, dtype=np.int32)
    plain.rotate[(1,)](words, out, True)
    assert np.array_equal(out, np.roll(np.arange(128), -32))
    with pytest.raises(tenon.Error) as caught:
        plain.rotate[(1,)](words, out, False)
    places = caught.value.report.places
    lines = {Path(at.file).read_text().splitlines()[at.line - 1].split("# ")[1] for at in places}
    assert lines == {"the write", "the read"}


def test_an_access_past_an_array_is_reported():
    with pytest.raises(tenon.Error, match=r"triton_plain\.py:\d+"):
        plain.rotate[(1,)](marked(128, dtype=np.int32), marked(127, dtype=np.int32), True)


@triton.jit
def echo(
    out, nothing, flag, wide, huge, half: tl.float16, brain: tl.bfloat16, real: tl.float64, pair
):
    values = (flag, wide, huge, half, brain, real, pair[0], tl.load(pair[1]), pair[2])
    for i in tl.static_range(len(values)):
        tl.store(out + i, values[i])


def test_every_kind_of_argument_arrives():
    out, values = marked(9, dtype=np.float64), [True, -(2**40), 2**63, 0.25, -3.0, 0.1]
    echo[(1,)](out, None, *values, (-5, np.array([6], np.int8), 1))
    assert out.tolist() == [*values, -5, 6, 1]


@triton.jit
def gather(out, table):
    tl.store(out + tl.program_id(0), tl.load(tl.load(table + tl.program_id(0)).to(out.dtype)))


def test_a_table_of_pointers_reaches_tensors_and_registered_arrays(device, array):
    parts, out = [np.full(1, value, np.int32) for value in (4, 5)], marked(2, dtype=np.int32)
    held = [array(part) for part in parts]
    if array is np.asarray:
        device.register(*held)
    gather[(2,)](out, array(np.array([part.ctypes.data for part in parts])))
    assert out.tolist() == [4, 5]


@triton.autotune(
    [triton.Config({}, num_warps=warps) for warps in (1, 2, 64)],
    key=[],
    reset_to_zero=["total"],
    restore_value=["words"],
)
@triton.jit
def count_and_double(total, words):
    lanes = tl.arange(0, 64)
    values = tl.load(words + lanes)
    tl.atomic_add(total, tl.sum(values))
    tl.store(words + lanes, 2 * values)


def test_autotuning_restores_arrays_and_skips_what_a_gpu_could_not_launch(array):
    total, words = np.zeros(1, np.int32), np.ones(64, np.int32)
    count_and_double[(1,)](array(total), array(words))
    assert (total[0], set(words)) == (64, {2})


@pytest.mark.parametrize("device", ["sm_90a", "sm_100a"], indirect=True)
@pytest.mark.parametrize("cluster", [1, 2])
def test_tenons_clusters_states_and_work_grids(cluster):
    counts = np.zeros(500, np.uint32)
    triton_cases.work_loop[tn.work_grid(500)](counts, pieces=500, cluster=cluster)
    assert set(counts) == {128 * cluster}


def test_the_example_multiplies():
    a, b, c = small(300, 144), small(272, 144), marked(300, 272)
    matmul.matmul(a, b, c)
    assert np.array_equal(c, a @ b.T)


def test_the_example_refuses_matrices_that_it_would_misread():
    a, c = small(16, 32), marked(16, 16)
    with pytest.raises(ValueError, match="contiguous"):
        matmul.matmul(a, small(32, 16).T, c)
    with pytest.raises(ValueError, match=r"b is \(16, 48\)"):
        matmul.matmul(a, small(16, 48), c)


def test_kernels_that_differ_only_in_a_captured_function_are_cached_apart():
    def applying(function):
        @tn.jit
        def kernel(out):
            tl.store(out, function(4.0))

        kernel[(1,)](out := np.zeros(1, np.float32))
        return out.item()

    assert [applying(tn.ex2_approx_ftz_f32), applying(tn.lg2_approx_ftz_f32)] == [16, 2]


def test_a_simulation_ends_with_its_block(device):
    words, out = marked(2, 128, dtype=np.int32)
    with tn.simulate() as inner:
        plain.rotate[(1,)](words, out, True)
    assert device.instructions == 0 < inner.instructions
    plain.rotate[(1,)](words, out, True)
    assert device.instructions == inner.instructions
