"""Whole layers beside `torch.compile`: a mixture of experts, and a language model's head."""

import random
from collections.abc import Callable, Iterator
from functools import partial

import tenon.torch as tt
import torch
from cases import Case, Launch, normal
from experts import expert_layer
from torch import Tensor
from torch.nn import functional

# Tokens, hidden, inner, experts, top-k
FINE = [(16384, 2048, 768, 128, 8), (16384, 2048, 512, 256, 8), (24576, 1536, 256, 128, 8)]
COARSE = [(8192, 4096, 14336, 8, 2)]
FEW_TOKENS = [(128, 2048, 768, 128, 8)]
# Tokens, hidden, classes
HEADS = [(8192, 768, 50257)]

# Each shape is compiled for itself.
torch._dynamo.config.recompile_limit = 64
compiled = partial(torch.compile, fullgraph=True, dynamic=False)


def pytorch_layer(
    x: Tensor, w_in: Tensor, w_out: Tensor, choices: Tensor, weights: Tensor
) -> Tensor:
    sorted_choices, slots = choices.flatten().sort(stable=True)
    numbers = torch.arange(w_in.shape[0], device=x.device)
    ends = torch.searchsorted(sorted_choices, numbers, right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[slots // choices.shape[1]], w_in.mT, offs=ends).chunk(2, 1)
    inner = (functional.silu(gate) * up * weights.flatten()[slots, None]).to(x.dtype)
    rows = torch.empty_like(slots).scatter_(0, slots, torch.arange(len(slots), device=x.device))
    return torch._grouped_mm(inner, w_out.mT, offs=ends)[rows.view(choices.shape)].sum(1)


def experts(shape: tuple[int, ...], skewed: bool, backward: bool) -> dict[str, list[Launch]]:
    tokens, hidden, inner, count, top_k = shape
    ranks = torch.arange(1.0, count + 1, device="cuda")
    choices = torch.multinomial((1 / ranks if skewed else ranks / ranks).expand(tokens, -1), top_k)
    x, seed = normal(tokens, hidden), normal(tokens, hidden)
    w_in = normal(count, 2 * inner, hidden, scale=hidden**-0.5)
    w_out = normal(count, hidden, inner, scale=inner**-0.5)
    weights = torch.randn(tokens, top_k, device="cuda").softmax(1)
    trained = [tensor.requires_grad_(backward) for tensor in (x, w_in, w_out, weights)]

    def step(layer: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        y = layer(x, w_in, w_out, choices, weights)
        return (y.detach(), *torch.autograd.grad(y, trained, seed)) if backward else (y,)

    layers = {"tenon": expert_layer, "torch.compile": compiled(pytorch_layer)}
    return {who: [partial(step, layer)] for who, layer in layers.items()}


def loss(linear: Callable[..., Tensor], x: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(linear(x, weight).float(), targets)


def head(tokens: int, hidden: int, classes: int, eager: bool) -> dict[str, list[Launch]]:
    x, weight = normal(tokens, hidden), normal(classes, hidden, scale=hidden**-0.5)
    trained = x.requires_grad_(), weight.requires_grad_()
    targets = torch.randint(classes, (tokens,), device="cuda")
    run = loss if eager else compiled(loss)

    def step(linear: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        value = run(linear, x, weight, targets)
        return value.detach(), *torch.autograd.grad(value, trained)

    peer = "eager PyTorch" if eager else "torch.compile"
    return {"tenon": [partial(step, tt.linear)], peer: [partial(step, functional.linear)]}


def cases(seed: int, random_shapes: int) -> Iterator[Case]:
    draws = random.Random(seed)
    drawn = [
        (
            *(draws.randrange(8000, 32000), draws.randrange(1024, 4097, 128)),
            *(draws.randrange(256, 1025, 64), draws.randrange(32, 257, 8), draws.choice([4, 6, 8])),
        )
        for _ in range(random_shapes)
    ]
    kinds = {"": FINE, "-coarse": COARSE, "-small": FEW_TOKENS, "-random": drawn}
    for suffix, shapes in kinds.items():
        for index, shape in enumerate(shapes):
            tokens, hidden, inner, count, top_k = shape
            skewed = suffix == "-random" and index % 2 == 0
            name = f"{tokens}x{hidden}x{inner} top {top_k} of {count}" + " skewed" * skewed
            for group, passes in ("layer", 1), ("layer-training", 3):
                flops = passes * 6 * tokens * top_k * hidden * inner
                yield Case(group + suffix, name, flops, partial(experts, shape, skewed, passes > 1))
    heads = [
        (draws.randrange(4096, 16385, 512), draws.randrange(768, 2049, 128), classes | 1)
        for classes in draws.sample(range(30000, 65000), random_shapes)
    ]
    for suffix, sizes in ("", HEADS), ("-random", heads):
        for tokens, hidden, classes in sizes:
            for group, eager in ("head", False), ("head-eager", True):
                contestants = partial(head, tokens, hidden, classes, eager)
                name, flops = f"{tokens}x{hidden}x{classes}", 6 * tokens * hidden * classes
                yield Case(group + suffix, name, flops, contestants)
