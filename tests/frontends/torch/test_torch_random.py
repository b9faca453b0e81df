"""Random calls of tenon.torch on Tenon's kernels, against the same calls in fp32 on PyTorch's."""
# ruff: noqa: E402

import os
import random

import pytest
from frontend import toolchain

toolchain("torch")

import tenon.torch as tt
import torch

SEED = int(os.environ.get("TENON_SEED", 1))


class Draws(random.Random):
    def __init__(self, seed, device):
        super().__init__(seed)
        self.device, self.dtype = device, self.choice([torch.bfloat16, torch.float16])
        self.multiple = self.choice([1, 8, 64 if device.type == "cuda" else 8])

    def size(self, most):
        most = most if self.device.type == "cuda" else 100
        return -(-int(most ** self.random()) // self.multiple) * self.multiple

    def tensor(self, *shape, scale=1):
        """In either layout, perhaps with an offset and a longer pitch. NaNs lie around it."""
        turned = len(shape) > 1 and self.random() < 0.5
        *outer, inner = (*shape[:-2], shape[-1], shape[-2]) if turned else shape
        before, after = self.choice([(0, 0), (0, 0), (1, 2), (8, 0)])
        whole = torch.full((*outer, before + inner + after), torch.nan, device=self.device)
        view = whole.to(self.dtype)[..., before : before + inner].normal_(std=scale)
        return (view.mT if turned else view).requires_grad_()

    def indices(self, *shape, rows):
        return torch.randint(-1, rows + 1, shape, device=self.device)

    def some(self, **options):
        return {name: value for name, value in options.items() if self.random() < 0.5}

    def call(self):
        m, n, k = self.size(6000), self.size(3000), self.size(5000)
        a, gated = self.tensor(m, k), self.some(gate=self.choice(["silu", "gelu_tanh"]))
        n, kind = 2 * n if gated else n, self.choice(["linear", "indexed", "grouped", "routed"])
        if kind == "linear":
            options = self.some(bias=self.tensor(n)) | gated
            return tt.linear, {"x": a, "weight": self.tensor(n, k, scale=k**-0.5), **options}
        groups, rows = self.choice([1, 3, 17]), self.size(6000)
        b = self.tensor(*[groups] * (kind != "indexed"), k, n, scale=k**-0.5)
        if kind == "routed":
            routing = tt.route(self.indices(m, 2, rows=groups), groups)
            options = {"group_sizes": routing.group_sizes, "gather": routing, "combine": routing}
            options |= self.some(row_weights=self.tensor(2 * m)) | gated
            return tt.grouped_matmul, {"a": a, "b": b, **options}
        options = {"a": a, "b": b} | self.some(gather=self.indices(self.size(6000), rows=m))
        m = len(options.get("gather", a))
        if self.random() < 0.5:
            options |= {"scatter": self.indices(m, rows=rows), "rows": rows}
        if kind == "indexed":
            return tt.indexed_matmul, options
        sizes = [int(self.random() ** 3 * 4 * m / groups) for _ in range(groups)]
        options |= self.some(bias=self.tensor(groups, n), row_weights=self.tensor(m)) | gated
        return tt.grouped_matmul, options | {"group_sizes": torch.tensor(sizes, device=self.device)}


def results(function, options, seed=None):
    y = function(**options)
    seed = torch.randn_like(y) if seed is None else seed.float()
    inputs = [value for value in options.values() if getattr(value, "requires_grad", False)]
    return seed, y.detach(), *torch.autograd.grad(y, inputs, seed)


@pytest.mark.parametrize("device", ["simulator", "gpu"], indirect=True)
def test_random_calls(device):
    count = 400 if device.type == "cuda" else 12
    for number in range(SEED * count, (SEED + 1) * count):
        function, options = Draws(number, device).call()
        wide = {
            name: value.float() if getattr(value, "requires_grad", False) else value
            for name, value in options.items()
        }
        seed, *got = results(function, options)
        for index, wanted in enumerate(results(function, wide, seed)[1:]):
            error, scale = (got[index] - wanted).abs().max(), wanted.abs().max()
            shapes = {name: getattr(value, "shape", "") for name, value in options.items()}
            assert error <= 0.03 * scale + 0.1, (number, index, shapes)
