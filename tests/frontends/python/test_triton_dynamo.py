"""`tn.jit` kernels under torch.compile, on a GPU or with CPU tensors in the simulator."""
# ruff: noqa: E402

import pytest
from frontend import toolchain

toolchain("python")

import tenon.triton as tn
import torch
import triton
import triton.language as tl
from torch._dynamo.testing import CompileCounter


@tn.jit
def add_ranks(words, state: tn.State, pieces):
    loop = tn.shared_alloc(tn.WORK_BYTES)
    piece = tn.work_first(loop, state, pieces)
    while piece >= 0:
        rank = tn.block_rank_in_cluster()
        tl.atomic_add(words + 2 * piece + rank, 1 + rank.to(tl.int32), sem="relaxed")
        piece = tn.work_next(loop)


KERNELS = {
    "plain": add_ranks,
    "tuned": triton.autotune([triton.Config({})], key=[])(add_ranks),
    "heuristic": triton.heuristics({"num_stages": lambda _: 1})(add_ranks),
}


def launch(kernel, words):
    pieces = len(words) // 2
    kernel[tn.work_grid(pieces)](words, pieces=pieces, cluster=2)


@torch.library.custom_op("tenon_test::with_ranks", mutates_args=())
def with_ranks(words: torch.Tensor) -> torch.Tensor:
    launch(add_ranks, out := words.clone())
    return out


with_ranks.register_fake(torch.empty_like)


@pytest.fixture(params=["told of Triton", "as it is"])
def words(request, triton_device, monkeypatch):
    """Without a GPU, PyTorch takes a Triton kernel for an ordinary object."""
    if request.param == "told of Triton":
        monkeypatch.setattr("torch.utils._triton.has_triton", lambda: True)
    torch.compiler.reset()
    return torch.arange(40, dtype=torch.int32, device=triton_device)


def expected(words):
    return [3 * (2 * word + 1 + i % 2) for i, word in enumerate(words.tolist())]


def test_a_custom_op_compiles_into_one_graph(words):
    options = {"mode": "reduce-overhead"} if words.is_cuda else {"backend": "aot_eager"}
    compiled = torch.compile(lambda words: 3 * with_ranks(2 * words), fullgraph=True, **options)
    for step in range(4):
        assert compiled(words + step).tolist() == expected(words + step)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_direct_launch_breaks_the_graph_around_itself(kernel, words):
    def function(words):
        words = 2 * words
        launch(KERNELS[kernel], words)
        return 3 * words

    counter = CompileCounter()
    compiled = torch.compile(function, backend=counter)
    for _ in range(2):
        assert compiled(words).tolist() == expected(words)
    assert (counter.frame_count, counter.op_count) == (2, 2)


def test_a_full_graph_names_the_remedy(words):
    with pytest.raises(Exception, match="Launch it from a function that has @torch.library.custom"):
        torch.compile(launch, fullgraph=True, backend="eager")(add_ranks, words)


def test_wrap_triton_names_the_remedy(words):
    with pytest.raises(RuntimeError, match="@torch.library.custom_op"):
        launch(torch.library.wrap_triton(add_ranks), words)
