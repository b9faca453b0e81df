"""What the operators must give, a row at a time in double precision on the CPU."""

import torch
from torch.nn import functional


def grouped(
    a,
    b,
    sizes=None,
    gather=None,
    bias=None,
    gate=None,
    row_weights=None,
    scatter=None,
    rows=None,
):
    if sizes is None:
        b, bias = b[None], None if bias is None else bias[None]
    sources = range(len(a)) if gather is None else gather.tolist()
    counts = [len(sources)] if sizes is None else sizes.tolist()
    groups = [group for group, count in enumerate(counts) for _ in range(count)]
    zeros = a.new_zeros(b.shape[2] // (2 if gate else 1))
    result = [zeros] * (len(sources) if rows is None else rows)
    for i, (source, group) in enumerate(zip(sources, groups, strict=False)):
        row = (a[source] if 0 <= source < len(a) else a.new_zeros(a.shape[1])) @ b[group]
        row = row if bias is None else row + bias[group]
        if gate:
            x, up = row.chunk(2)
            row = up * (
                x * x.sigmoid() if gate == "silu" else functional.gelu(x, approximate="tanh")
            )
        target = i if scatter is None else int(scatter[i])
        if 0 <= target < len(result):
            result[target] = row if row_weights is None else row * row_weights[i]
    return torch.stack(result)


def normal(device, *shape, dtype=torch.bfloat16):
    return torch.randn(shape, device=device).to(dtype).requires_grad_()


def assert_near(got, wanted):
    """Each element, within a few roundings of the typical one."""
    assert got.shape == wanted.shape
    scale = wanted.square().mean().sqrt().item() if wanted.numel() else 0
    torch.testing.assert_close(got.double().cpu(), wanted, rtol=0.02, atol=0.05 * scale)


def assert_agrees(function, reference, *arguments, **options):
    """In the result and in the gradient of each floating-point tensor."""

    def exact(value):
        if not torch.is_tensor(value):
            return value
        value = value.detach().cpu()
        return value.double().requires_grad_() if value.is_floating_point() else value

    twins, twin_options = list(map(exact, arguments)), {k: exact(v) for k, v in options.items()}
    got, wanted = function(*arguments, **options), reference(*twins, **twin_options)
    assert_near(got, wanted)
    pairs = zip([*arguments, *options.values()], [*twins, *twin_options.values()], strict=True)
    inputs, twins = zip(*(p for p in pairs if getattr(p[0], "requires_grad", False)), strict=True)
    seed = torch.randn_like(got)
    gradients = torch.autograd.grad(got, inputs, seed)
    wanted = torch.autograd.grad(wanted, twins, seed.double().cpu())
    for gradient, expected in zip(gradients, wanted, strict=True):
        assert_near(gradient, expected)
    return gradients
