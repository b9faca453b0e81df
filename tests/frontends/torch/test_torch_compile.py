"""tenon.torch under PyTorch's own checks of an operator, its compiler, and CUDA graphs."""
# ruff: noqa: E402

import re
import threading
from functools import partial

import pytest
from frontend import toolchain

toolchain("torch")

import experts
import tenon.torch as tt
import torch
from torch._inductor.utils import run_and_get_code
from torch.nn import functional
from torch_reference import assert_agrees, normal

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def layer_inputs(device, tokens, hidden=32, inner=16, count=4):
    x = (normal(device, tokens, hidden) / hidden**0.5).detach().requires_grad_()
    w_in, w_out = normal(device, count, 2 * inner, hidden), normal(device, count, hidden, inner)
    choices = torch.randint(count - 1, (tokens, 2), device=device)
    return x, w_in, w_out, choices, normal(device, tokens, 2, dtype=torch.float32)


def reference_layer(*tensors):
    return experts.one_expert_at_a_time(*tensors).double()


def test_opcheck(device):
    a, b, weights = normal(device, 5, 8), normal(device, 2, 8, 16), torch.ones(10, device=device)
    bias, z, fixed = normal(device, 2, 16), normal(device, 5, 16).detach(), a.detach()
    choices = torch.randint(2, (5, 2), device=device)
    sizes, tokens, slots, inverse = tt.route(choices, 2)
    routed = sizes, tokens, inverse, tokens, inverse
    scattered = None, None, None, slots[:5], None
    samples = [
        ("mm", a, normal(device, 13, 8), normal(device, 13), True, True),
        ("mm_gradients", z, fixed, b[0].detach().T, True),
        ("multiply", a, b, bias, weights.requires_grad_(), *routed, 5, False, "silu", True),
        ("multiply", a, normal(device, 8, 3), None, None, *scattered, 7, False, "", False),
        ("multiply_into", z.clone(), fixed, b[0].detach(), tokens, slots, False),
        ("multiply_along_k", fixed, z, sizes, tokens, tokens),
        ("route", choices, 3),
        ("sum_rows", z, inverse),
        ("gate_backward", fixed, z, None, "gelu_tanh"),
    ]
    for name, *arguments in samples:
        torch.library.opcheck(getattr(torch.ops.tenon, name), arguments, rtol=0.02, atol=0.05)


def test_the_expert_layer_compiles_whole_for_any_number_of_tokens(device):
    backend = "inductor" if device.type == "cuda" else "aot_eager"
    layer = torch.compile(experts.expert_layer, fullgraph=True, dynamic=True, backend=backend)
    assert_agrees(layer, reference_layer, *layer_inputs(device, 21))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_agrees(layer, reference_layer, *layer_inputs(device, 37))


def test_out_compiles(device):
    def update(out, a, b, rows):
        return tt.indexed_matmul(a, b, gather=rows, scatter=rows, out=out) + 1

    a, b = torch.ones(2, 8, 8, dtype=torch.bfloat16, device=device)
    out, rows = torch.zeros_like(a), torch.tensor([6, 1], device=device)
    result = torch.compile(update, fullgraph=True, backend="aot_eager")(out, a, b, rows)
    assert out[:, 0].tolist() == (result[:, 7] - 1).tolist() == [0, 8, 0, 0, 0, 0, 8, 0]


@pytest.mark.parametrize("device", ["simulator", "gpu"], indirect=True)
def test_inductor_keeps_an_odd_heads_logits_and_gradient_aligned_with_no_copy(device):
    def head(linear, x, weight):
        with torch.autocast(device.type, torch.bfloat16):
            return linear(x, weight).view(-1, 1031).float().logsumexp(1)

    x, weight = (normal(device, *shape) for shape in [(2, 9, 16), (1031, 16)])
    compiled = partial(torch.compile(head, fullgraph=True), tt.linear)
    reference = partial(head, functional.linear)
    _, codes = run_and_get_code(
        assert_agrees, compiled, lambda *t: reference(*t).double(), x / 4, weight
    )
    code = "\n".join(codes)
    assert re.findall(r"= torch.ops.tenon.(\w+)", code) == ["mm", "mm_gradients"]
    # The gradient may also take the place of the logits.
    assert re.findall(r"= empty_strided\w+\((.*1031.*), torch", code) in (
        [],
        ["(18, 1031), (1088, 1)"],
    )
    assert "(18, 1031), (1088, 1)" in codes[0]


def test_fake_tensors_get_shapes_and_no_kernel_runs():
    with torch._subclasses.FakeTensorMode(), tt.simulate() as simulator:
        inputs = layer_inputs("cpu", 1 << 20)
        assert experts.expert_layer(*inputs).shape == (1 << 20, 32)
        assert tt.linear(inputs[0], inputs[1][0]).shape == (1 << 20, 32)
        assert simulator.instructions == 0


@needs_gpu
def test_a_graph_of_the_layer_follows_new_routings_with_no_synchronisation():
    inputs = layer_inputs("cuda", 3000, 256, 128, 8)
    x, w_in, w_out, choices, weights = inputs

    def step():
        y = experts.expert_layer(*inputs)
        return y.detach(), *torch.autograd.grad(y, [x, w_in, w_out, weights], y.detach())

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = step()
    for most in 8, 1:
        choices.random_(most)
        graph.replay()
        torch.cuda.set_sync_debug_mode("error")
        try:
            eager = step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert all(map(torch.equal, captured, eager))


def whole_numbers(*shape):
    return torch.randint(-2, 3, shape, device="cuda").bfloat16()


@needs_gpu
def test_a_replay_after_a_larger_call_overwrites_no_other_tensor():
    a, b = whole_numbers(2047, 4095), whole_numbers(4095, 1023)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        c = tt.matmul(a, b)
    tt.matmul(whole_numbers(4099, 8191), whole_numbers(8191, 2051))
    torch.cuda.empty_cache()
    bystanders = [torch.full((8 << 20,), 7, device="cuda") for _ in range(8)]
    graph.replay()
    assert torch.equal(c, (a.float() @ b.float()).bfloat16())
    assert all((tensor == 7).all() for tensor in bystanders)


@needs_gpu
def test_each_thread_runs_on_its_current_stream():
    b, wrong = whole_numbers(8191, 129), []
    torch.cuda.synchronize()

    def work():
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(30):
                torch.cuda._sleep(100_000)
                a = whole_numbers(130, 8191)
                wrong.append((tt.matmul(a, b) != (a.float() @ b.float()).bfloat16()).sum())

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    torch.cuda.synchronize()
    assert torch.stack(wrong).tolist() == [0] * 120


@needs_gpu
def test_inductors_own_graphs_replay_the_layer():
    layer = torch.compile(experts.expert_layer, fullgraph=True, mode="reduce-overhead")
    inputs = layer_inputs("cuda", 500, 64, 32)
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        inputs[3].random_(4)
        assert_agrees(layer, reference_layer, *inputs)
    assert torch._inductor.cudagraph_trees.get_manager(0, create_if_none_exists=False).roots
