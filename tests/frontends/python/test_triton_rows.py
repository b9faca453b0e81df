"""`cluster_reduce`, and the softmax and RMSNorm that are built on it."""
# ruff: noqa: E402

import re

import pytest
from frontend import toolchain

toolchain("python")

import long_rows
import tenon.triton as tn
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.filterwarnings("error::tenon.SimulatorWarning")


@pytest.fixture(autouse=True)
def seeded(triton_device):
    torch.manual_seed(1)
    with torch.device(triton_device):
        yield


@triton.jit
def join(digits, scale, count, later_digits, later_scale, later_count):
    """Writes one number in base 7 after another, which is associative but not commutative."""
    return digits * later_scale + later_digits, scale * later_scale, count + later_count


def joins(out, rounds):
    block = tl.program_id(0)
    for turn in range(rounds):
        own = ((block + turn) % 7).to(tl.int64), tl.cast(7, tl.int64), tl.cast(0.5, tl.float32)
        digits, _, count = tn.cluster_reduce(own, join)
        tl.store(out + 2 * (rounds * block + turn), digits)
        tl.store(out + 2 * (rounds * block + turn) + 1, (2 * count).to(tl.int64))


@pytest.mark.parametrize(
    ("jit", "size"), [*((tn.jit, n) for n in (1, 2, 7, 16)), (tn.gluon_jit, 3)]
)
def test_every_program_gets_the_ranks_values_in_order_each_time(jit, size):
    out = torch.zeros(2, size, 5, 2, dtype=torch.int64)
    jit(joins)[(2 * size,)](out, 5, cluster=size)
    for first, cluster in zip((0, size), out.tolist(), strict=True):
        digits = ["".join(str((first + i + turn) % 7) for i in range(size)) for turn in range(5)]
        assert cluster == [[[int(number, 7), size] for number in digits]] * size


@pytest.mark.parametrize("jit", [tn.jit, tn.gluon_jit])
def test_an_argument_that_triton_makes_a_constant_is_reduced(jit):
    def kernel(out, count):
        tl.store(out + tl.program_id(0), tn.cluster_reduce(count, long_rows.add))

    jit(kernel)[(3,)](out := torch.zeros(3, dtype=torch.int32), 1, cluster=3)
    assert out.tolist() == [3] * 3


@tn.jit
def reduces_a_tensor(out):
    tl.store(out + tl.arange(0, 4), tn.cluster_reduce(tl.arange(0, 4), long_rows.add))


def test_a_tensor_is_refused():
    with pytest.raises(triton.CompilationError) as caught:
        reduces_a_tensor[(2,)](torch.zeros(4, dtype=torch.int32), cluster=2)
    error = caught.value
    while error.__cause__:
        error = error.__cause__
    assert "cluster_reduce takes scalars" in str(error)


SHAPES = [
    (9, 1, torch.float32),
    (9, 3, torch.float32),
    (9, 15, torch.float32),
    (9, 2053, torch.float32),
    (3, 50257, torch.float16),
    (2, 151936, torch.bfloat16),
]


def assert_close(actual, expected):
    rtol = 1e-5 if actual.dtype == torch.float32 else 1e-2
    torch.testing.assert_close(
        actual, expected.to(actual.dtype), rtol=rtol, atol=1e-7, equal_nan=True
    )


@pytest.mark.parametrize(("rows", "width", "dtype"), SHAPES)
def test_softmax_and_rms_norm_agree_with_pytorch(rows, width, dtype, monkeypatch):
    monkeypatch.setattr(long_rows, "PREFETCH_BYTES", 1)  # the next row
    x, weights = (3 * torch.randn(width, rows, dtype=dtype)).T, torch.randn(width, dtype=dtype)
    assert_close(long_rows.softmax(x), x.double().softmax(-1))
    expected = torch.nn.functional.rms_norm(x.double(), [width], weights.double(), 0.5)
    assert_close(long_rows.rms_norm(x, weights, 0.5), expected)


def ptx_of_two_chunks(kernel, pointers, is_ragged, **numbers):
    """Triton knows that the pointers are aligned, and nothing of the width."""
    return tn.compile(
        kernel,
        {**dict.fromkeys(pointers, "*bf16"), **numbers, "width": "i32", "rows_ahead": "i32"},
        sm=90,
        constexprs={"CHUNKS": 2, "RAGGED": is_ragged},
        attrs={(i,): [["tt.divisibility", 16]] for i in range(len(pointers))},
        num_warps=8,
    ).asm["ptx"]


@pytest.mark.parametrize("is_ragged", [False, True])
def test_a_rows_body_moves_as_vectors_whatever_triton_knows_of_its_width(is_ragged):
    ptx = ptx_of_two_chunks(long_rows.softmax_kernel, ["x", "y"], is_ragged)
    assert ptx.count("ld.global.v4") == ptx.count("st.global.v4") == 2


def test_a_ragged_rows_weights_load_as_vectors():
    ptx = ptx_of_two_chunks(long_rows.rms_norm_kernel, ["x", "y", "weights"], True, epsilon="fp32")
    assert len(re.findall(r"ld\.global\S*\.v4", ptx)) == 4


def test_softmax_of_masked_and_extreme_rows():
    x = torch.randn(6, 20000)
    x[0, :17000] = x[1] = -torch.inf
    x[2], x[3, 9000], x[4, 19999], x[5, 3] = torch.finfo().min, 3e38, torch.nan, torch.inf
    assert_close(long_rows.softmax(x), x.softmax(-1))


def test_the_operators_compile_into_one_graph():
    x, weights = torch.randn(2, 100), torch.randn(100)

    def both(x):
        return long_rows.softmax(long_rows.rms_norm(x, weights, 1e-5))

    assert torch.equal(torch.compile(both, fullgraph=True, backend="aot_eager")(x), both(x))
