"""tenon.torch's results and gradients: on Tenon's kernels, simulated or not, and on PyTorch's."""
# ruff: noqa: E402

from functools import partial

import pytest
from frontend import toolchain

toolchain("torch")

import experts
import tenon.torch as tt
import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch_reference import assert_agrees, assert_near, grouped, normal


def indices(device, values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype, device=device)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_linear_with_a_bias_and_leading_axes(device, dtype):
    x, weight, bias = (normal(device, *s, dtype=dtype) for s in [(2, 9, 24), (37, 24), (37,)])
    assert_agrees(tt.linear, functional.linear, x, weight, bias)


def test_matmul_takes_any_strides(device):
    views = [
        lambda t, m, n: t[1 : m + 1, 3 : n + 3],
        lambda t, m, n: t[:n, :m].T,
        lambda t, m, n: t[: 2 * m : 2, : 2 * n : 2],
        lambda t, m, n: t[:1, :n].expand(m, n),
        lambda t, m, n: t.as_strided((m, n), (2, 1)),
    ]
    a, b = normal(device, 40, 41), normal(device, 40, 41)
    for i, left in enumerate(views):
        for right in views[i], views[i - 1]:
            assert_agrees(tt.matmul, torch.matmul, left(a, 11, 17), right(b, 17, 13))
    assert_near(tt.matmul(torch._neg_view(a), b.T), -a.double().cpu() @ b.double().cpu().T)


@pytest.mark.parametrize(
    "left, right",
    [((8,), (8, 5)), ((3, 1), (1, 1)), ((1, 9), (9, 1)), ((4, 0), (0, 8)), ((2, 0, 8), (8, 3))],
)
def test_matmul_with_few_or_no_elements(device, left, right):
    assert_agrees(tt.matmul, torch.matmul, normal(device, *left), normal(device, *right))


def test_what_is_not_covered_goes_to_pytorch(simulation):
    with tt.simulate() as simulator:
        half, single = normal("cpu", 2, 8, 8), normal("cpu", 8, 8, dtype=torch.float32)
        for a, b in (half, half), (single, single), (half, half[0, 0]):
            assert torch.equal(tt.matmul(a, b), a @ b)
        assert torch.equal(torch.vmap(tt.matmul)(half, half), half @ half)
        tangent = torch.func.jvp(partial(tt.matmul, half[0]), (half[1],), (half[0],))[1]
        assert torch.equal(tangent, half[0] @ half[0])
        with pytest.raises(RuntimeError, match="cannot be multiplied"):
            tt.matmul(half[0], half[0, :3])
        assert simulator.instructions == 0
        tt.matmul(half, half[0])
        assert simulator.instructions > 0
    with pytest.raises(ValueError, match="not sm_80"):
        tt.simulate(type(simulator)("sm_80"))


def test_matmul_has_second_derivatives(device):
    def penalty(multiply, a, b):
        return torch.autograd.grad(multiply(a, b).square().sum(), a, create_graph=True)[0]

    a, b = normal(device, 9, 16), normal(device, 16, 8)
    assert_agrees(partial(penalty, tt.matmul), partial(penalty, torch.matmul), a, b)


def test_a_backward_pass_takes_a_batch_of_gradients(device):
    a, b, seeds = normal(device, 4, 8), normal(device, 8, 8), normal(device, 3, 4, 8).detach()
    (got,) = torch.autograd.grad(tt.matmul(a, b), a, seeds, is_grads_batched=True)
    assert_near(got, seeds.double().cpu() @ b.double().cpu().T)


def test_a_backward_pass_under_forward_mode_keeps_the_tangent_or_refuses(device):
    a, b, seed = normal(device, 4, 8), normal(device, 8, 8), normal(device, 4, 8).detach()
    dense, gated = tt.matmul(a, b), tt.linear(a, torch.cat([b, b]), gate="silu")
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(seed, 2 * seed)
        tangent = forward_ad.unpack_dual(torch.autograd.grad(dense, a, dual)[0]).tangent
        assert_near(tangent, 2 * seed.double().cpu() @ b.double().cpu().T)
        with pytest.raises(NotImplementedError, match="forward-mode"):
            torch.autograd.grad(gated, a, dual)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_chooses_the_type_and_gradients_keep_theirs(device, dtype):
    x, weight, bias = (normal(device, *s, dtype=torch.float32) for s in [(9, 16), (8, 16), (8,)])

    def under_autocast(x, weight, bias):
        with torch.autocast(device.type, dtype):
            dense = tt.linear(x, weight, bias)
            other = tt.grouped_matmul(x, weight.T[None], indices(device, [9]), bias=bias[None])
        assert dense.dtype == other.dtype == dtype
        return dense + other

    gradients = assert_agrees(under_autocast, lambda *t: 2 * functional.linear(*t), x, weight, bias)
    assert {gradient.dtype for gradient in gradients} == {torch.float32}


def test_autocast_does_not_widen_sums_of_rows(device):
    def sum_as_on_a_gpu(tensor, axes, keepdim=False, *, dtype=None):
        with torch.autocast("cpu", enabled=False):
            widens = dtype is None and tensor.dtype == torch.bfloat16
            return tensor.sum(axes, keepdim, dtype=torch.float32 if widens else dtype)

    a, b = normal(device, 6, 16), normal(device, 16, 11)
    order, routing = indices(device, [3, 1, 0, 2, 5, 4]), tt.route(indices(device, [[0]] * 6), 1)
    autocast = torch.autocast(device.type, torch.bfloat16)
    with torch.library._scoped_library("aten", "IMPL") as library, autocast:
        library.impl("sum.dim_IntList", sum_as_on_a_gpu, "AutocastCPU")
        assert_agrees(tt.indexed_matmul, grouped, a, b, scatter=order, rows=6)
        combined = tt.grouped_matmul(a, b[None], routing.group_sizes, combine=routing)
        assert combined.dtype == torch.bfloat16


@pytest.mark.parametrize("gate, n", [("silu", 32), ("gelu_tanh", 22)])
def test_linear_with_a_gate(device, gate, n):
    def reference(x, weight, bias):
        return grouped(x[0], weight.T, bias=bias, gate=gate)[None]

    tensors = normal(device, 1, 19, 24), normal(device, n, 24), normal(device, n)
    assert_agrees(partial(tt.linear, gate=gate), reference, *tensors)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_indices_may_repeat_or_name_no_row(device, dtype):
    far = 2**32 + 1 if dtype == torch.int64 else 2**31 - 1
    gather = indices(device, [3, 3, -1, 0, far, 5, 3, 1], dtype)
    scatter = indices(device, [2, 9, 0, 2, 4, far, 9, -1], dtype)
    a, b = normal(device, 6, 24), normal(device, 24, 19)
    assert_agrees(tt.indexed_matmul, grouped, a, b, gather=gather, scatter=scatter, rows=11)
    assert_agrees(tt.indexed_matmul, grouped, a, b, gather=gather)


def test_out_keeps_its_other_rows_whatever_its_strides(device):
    a, b, scatter = normal(device, 3, 8), normal(device, 8, 8), indices(device, [5, 0, 2])
    with torch.no_grad():
        for out in normal(device, 8, 8), normal(device, 8, 8).T, b:
            wanted, version = out.double().cpu(), out._version
            wanted[[5, 0, 2]] = a.double().cpu() @ b.double().cpu()
            assert tt.indexed_matmul(a, b, scatter=scatter, out=out, distinct=True) is out
            assert_near(out, wanted)
            assert out._version > version


def test_out_may_overlap_an_operand_that_has_another_storage(device):
    memory, b = normal(device, 400, 64).detach(), normal(device, 64, 64).detach()
    a, out = torch.from_dlpack(memory[:300]), torch.from_dlpack(memory[100:])
    wanted = a.double().cpu() @ b.double().cpu()
    assert_near(tt.indexed_matmul(a, b, out=out), wanted)


@pytest.mark.parametrize(
    "options",
    ["", "bias row_weights", "gather scatter", "gather bias gate row_weights", "gate scatter"],
)
@pytest.mark.parametrize("k, n", [(24, 32), (13, 6)])
def test_groups_may_be_empty_skewed_and_end_early(device, options, k, n):
    sizes, m = indices(device, [3, 0, 70, -2, 1, 0]), 80
    given = {
        "gather": torch.randint(-1, m + 1, (m,), device=device),
        "scatter": torch.randint(-1, 51, (m,), device=device),
        "bias": normal(device, 6, n),
        "gate": "silu",
        "row_weights": normal(device, m, dtype=torch.float32),
    }
    chosen = {name: given[name] for name in options.split()}
    chosen |= {"rows": 50} if "scatter" in chosen else {}
    # A row of unit length keeps the gate in its curve.
    a = (normal(device, m, k) / k**0.5).detach().requires_grad_()
    b = normal(device, 6, n, k).mT if "gather" in chosen else normal(device, 6, k, n)
    gradients = assert_agrees(tt.grouped_matmul, grouped, a, b, sizes, **chosen)
    assert gradients[1].stride() == b.stride()


@pytest.mark.parametrize("m, k, n", [(0, 8, 8), (5, 0, 8), (5, 8, 0), (5, 1, 8), (5, 8, 1)])
def test_groups_with_few_or_no_elements(device, m, k, n):
    def reference(a, b, sizes):
        return torch.cat([a[:2] @ b[0], a[2:] @ b[1]])

    sizes = tt.route(indices(device, [[0], [1], [0], [1], [1]]), 2).group_sizes
    for b in normal(device, 2, k, n), normal(device, 2, n, k).mT:
        assert_agrees(tt.grouped_matmul, reference, normal(device, m, k), b, sizes)


def test_the_expert_layer_drops_choices_that_name_no_expert(device):
    choices = torch.randint(-1, 3, (40, 3), device=device)
    x = (normal(device, 40, 32) / 6).detach().requires_grad_()
    weights = normal(device, 40, 3, dtype=torch.float32)

    def reference(*tensors):
        return experts.one_expert_at_a_time(*tensors).double()

    w_in, w_out = normal(device, 4, 48, 32), normal(device, 4, 32, 24)
    assert_agrees(experts.expert_layer, reference, x, w_in, w_out, choices, weights)


def test_the_example_checks_itself(device):
    experts.main(device, tokens=70, hidden=64, inner=32, experts=5, top_k=2)


def test_backward_formulas_agree_with_differences():
    a, b, bias, weights = (
        normal("cpu", *shape, dtype=torch.float64) for shape in [(4, 3), (2, 3, 4), (2, 4), (8,)]
    )
    routing = tt.route(indices("cpu", [[0, 1], [1, 1], [-1, 0], [1, 0]]), 2)

    def layer(a, b, bias, weights):
        options = {"gather": routing, "bias": bias, "row_weights": weights, "combine": routing}
        return tt.grouped_matmul(a, b, routing.group_sizes, gate="gelu_tanh", **options)

    assert torch.autograd.gradcheck(layer, (a, b, bias, weights))
    (of_a,) = torch.autograd.grad(layer(a, b, bias, weights).sum(), a, create_graph=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        of_a.sum().backward()


A, B, SIZES = torch.ones(4, 8), torch.ones(2, 8, 6), torch.tensor([1, 3])


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"a": A[0]}, "have 1 and 3 axes"),
        ({"a": A[:, :7]}, r"b has the shape \(2, 8, 6\), and must have \(2, 7, 6\)"),
        ({"b": B.half()}, "b is torch.float16, and a is torch.float32"),
        ({"b": B.to("meta")}, "b is on meta, and a is on cpu"),
        ({"b": B[..., :5], "gate": "silu"}, "must be even"),
        ({"gate": "relu"}, "gate is 'relu'"),
        ({"group_sizes": SIZES[:1]}, r"group_sizes has the shape \(1,\)"),
        ({"group_sizes": SIZES.float()}, "must be torch.int32 or torch.int64"),
        ({"group_sizes": [1, 3]}, "group_sizes is a list, and must be a tensor"),
        ({"gather": [1, 3]}, "gather is a list, and must be a tensor"),
        ({"combine": SIZES}, "combine is a Tensor, and must be a Routing"),
        ({"bias": A[0, :6]}, r"bias has the shape \(6,\), and must have \(2, 6\)"),
        ({"row_weights": A[0]}, r"row_weights has the shape \(8,\)"),
        ({"scatter": SIZES}, "scatter and rows go together"),
        ({"scatter": SIZES, "rows": 9}, r"scatter has the shape \(2,\), and must have \(4,\)"),
        ({"gather": tt.route(SIZES[None], 2)}, "not 4 tokens"),
        ({"combine": tt.route(SIZES[None], 2)}, "to 4 rows"),
    ],
)
def test_a_bad_argument_is_named(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tt.grouped_matmul(**{"a": A, "b": B, "group_sizes": SIZES} | changes)


@pytest.mark.parametrize(
    "change, message",
    [(torch.Tensor.float, "bfloat16 on cpu and torch.float32"), (lambda b: b[:, :4], "8 and 4")],
)
def test_a_weight_whose_data_is_replaced_before_backward_is_refused(change, message):
    a, b = normal("cpu", 4, 8), normal("cpu", 8, 8)
    with tt.simulate():
        loss = tt.matmul(a, b).sum()
        b.data = change(b.data)  # as Module.to does
        with pytest.raises(RuntimeError, match=message):
            torch.autograd.grad(loss, a)


def test_meta_tensors_get_shapes():
    assert tt.grouped_matmul(A.to("meta"), B.to("meta"), SIZES.to("meta")).shape == (4, 6)


def test_running_out_of_memory_is_pytorchs_own_error(monkeypatch):
    def refuse(self, size):
        raise torch.OutOfMemoryError("no room")

    a, scatter = torch.ones(2, 2, dtype=torch.bfloat16), indices("cpu", [1, 1])
    with tt.simulate():
        with monkeypatch.context() as patch, pytest.raises(torch.OutOfMemoryError):
            patch.setattr(tt.backends.Backend, "_allocate", refuse)
            tt.indexed_matmul(a, a, scatter=scatter, rows=2)
        assert tt.indexed_matmul(a, a, scatter=scatter, rows=2).tolist() == [[0, 0], [2, 2]]
