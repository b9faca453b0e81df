"""The operators on PyTorch's own kernels, for the devices and types that Tenon's do not cover."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional


def sum_type(tensor: Tensor) -> torch.dtype:
    return torch.promote_types(tensor.dtype, torch.float32)


def or_spare_row(indices: Tensor, rows: int) -> Tensor:
    """With `rows` in place of each index that names no row."""
    return torch.where((indices >= 0) & (indices < rows), indices, rows).long()


def _take(matrix: Tensor, indices: Tensor | None) -> Tensor:
    if indices is None:
        return matrix
    return functional.pad(matrix, (0, 0, 0, 1)).index_select(0, or_spare_row(indices, len(matrix)))


def _group_ends(group_sizes: Tensor, rows: int) -> Tensor:
    return group_sizes.clamp(min=0).cumsum(0).clamp(max=rows).int()


def _has_grouped_kernel(a: Tensor, b: Tensor) -> bool:
    sizes = *a.shape[1:], *b.shape[1:]
    whole = a.numel() > 0 and b.numel() > 0 and all(size % 8 == 0 for size in sizes)
    return bool(a.is_cuda and a.dtype == torch.bfloat16 and whole)


def _aligned(matrix: Tensor) -> Tensor:
    packed = matrix.is_contiguous() or matrix.mT.is_contiguous()
    return matrix if packed and matrix.data_ptr() % 16 == 0 else matrix.contiguous().clone()


def _grouped(a: Tensor, b: Tensor, bias: Tensor | None, ends: Tensor) -> Tensor:
    """Rows after the last group hold anything."""
    if _has_grouped_kernel(a, b) and len(b) < 1024:
        z = torch._grouped_mm(_aligned(a.contiguous()), _aligned(b), offs=ends)
    else:
        z = a.new_empty((len(a), b.shape[2]))
        for group, (start, end) in enumerate(itertools.pairwise([0, *ends.tolist()])):
            z[start:end] = a[start:end] @ b[group]
    if bias is None:
        return z
    rows = torch.arange(len(a), dtype=torch.int32, device=a.device)
    return z + _take(bias, torch.searchsorted(ends, rows, right=True))


def _activate(x: Tensor, gate: str) -> Tensor:
    return functional.silu(x) if gate == "silu" else functional.gelu(x, approximate="tanh")


def last_writers(scatter: Tensor, group_sizes: Tensor | None, rows: int) -> Tensor:
    """For each of the output's rows the row of the product that it keeps, or -1."""
    numbers = torch.arange(len(scatter), dtype=torch.int32, device=scatter.device)
    if group_sizes is not None:
        numbers = torch.where(numbers < group_sizes.clamp(min=0).sum(), numbers, -1)
    writers = scatter.new_full((rows + 1,), -1)
    return writers.scatter_reduce(0, or_spare_row(scatter, rows), numbers, "amax")[:rows]


def multiply(
    c: Tensor,
    z: Tensor | None,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    row_weights: Tensor | None,
    group_sizes: Tensor | None,
    gather: Tensor | None,
    scatter: Tensor | None,
    gate: str,
) -> None:
    a = _take(a, gather)
    if group_sizes is None:
        product = a @ b if bias is None else torch.addmm(bias, a, b)
    else:
        ends = _group_ends(group_sizes, len(a))
        product = _grouped(a, b, bias, ends)
        tail = (torch.arange(len(a), device=a.device) >= ends[-1])[:, None]
    result = product
    if gate:
        first, second = product.to(sum_type(a)).tensor_split(2, 1)
        result = _activate(first, gate) * second
    if row_weights is not None:
        result = result * row_weights[:, None]
    writers = None if scatter is None else last_writers(scatter, group_sizes, len(c))
    for output, values in (c, result), (z, product):
        if output is None:
            continue
        if writers is not None:
            output.copy_(torch.where(writers[:, None] >= 0, _take(values, writers), output))
        else:
            output.copy_(values if group_sizes is None else values.masked_fill(tail, 0))


def multiply_along_k(
    c: Tensor,
    a: Tensor,
    b: Tensor,
    group_sizes: Tensor,
    gather_a: Tensor | None,
    gather_b: Tensor | None,
) -> None:
    a, b = _take(a, gather_a), _take(b, gather_b)
    ends = _group_ends(group_sizes, len(a))
    if _has_grouped_kernel(a, b) and len(c) < 1024:
        c.copy_(torch._grouped_mm(_aligned(a.contiguous()).T, _aligned(b.contiguous()), offs=ends))
        c.masked_fill_((ends.diff(prepend=ends.new_zeros(1)) == 0)[:, None, None], 0)
        return
    for group, (start, end) in enumerate(itertools.pairwise([0, *ends.tolist()])):
        c[group] = a[start:end].T @ b[start:end]


def route(choices: Tensor, experts: int) -> tuple[Tensor, ...]:
    buckets, row_slots = or_spare_row(choices.flatten(), experts).sort(stable=True)
    starts = torch.searchsorted(buckets, torch.arange(experts + 1, device=choices.device))
    slot_rows = row_slots.argsort().view(choices.shape)
    row_tokens = row_slots // max(choices.shape[1], 1)
    return starts.diff().int(), row_tokens.int(), row_slots.int(), slot_rows.int()


def sum_rows(source: Tensor, indices: Tensor) -> Tensor:
    terms = _take(source, indices.flatten()).view(*indices.shape, source.shape[1])
    return terms.sum(1, dtype=source.dtype).contiguous()  # or a GPU's autocast would widen it


def gate_backward(
    gradient: Tensor, z: Tensor, row_weights: Tensor | None, gate: str
) -> tuple[Tensor, Tensor]:
    first, second = z.to(sum_type(z)).tensor_split(2, 1)
    gradient, value = gradient.to(first.dtype), _activate(first, gate)
    of_weights = (gradient * value * second).sum(1)
    if row_weights is not None:
        gradient = gradient * row_weights[:, None]
    if gate == "silu":
        of_first = torch.ops.aten.silu_backward(gradient * second, first)
    else:
        of_first = torch.ops.aten.gelu_backward(gradient * second, first, approximate="tanh")
    return torch.cat([of_first, gradient * value], 1).to(z.dtype).contiguous(), of_weights
