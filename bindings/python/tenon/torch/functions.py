"""What users call: these check and cast the arguments, and choose how to run."""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .._native import dense_shape
from . import eager, fallback, kernels, operators
from .backends import TYPES, backends
from .gradients import dense_with_autograd, multiply_with_autograd

Gate = Literal["silu", "gelu_tanh"]

_any_autocast = torch._C._is_any_autocast_enabled


class Routing(NamedTuple):
    """Tokens' choices, sorted by expert into rows. Slot `t * top_k + j` is token t's jth."""

    group_sizes: Tensor  # each expert's number of rows
    row_tokens: Tensor  # each row's token
    row_slots: Tensor  # each row's slot
    slot_rows: Tensor  # each slot's row, in the shape of the choices


def _autocast(tensor: Tensor) -> Tensor:
    kind = tensor.device.type
    eligible = tensor.is_floating_point() and tensor.dtype != torch.float64
    if eligible and kind != "meta" and torch.is_autocast_enabled(kind):
        return tensor.to(torch.get_autocast_dtype(kind))
    return tensor


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _has_kernels(place: torch.device) -> bool:
    return backends[place] is not None


def _dense(a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool) -> Tensor | None:
    """None leaves it to PyTorch, which also has the messages for bad arguments."""
    if _any_autocast():
        a, b, bias = _autocast(a), _autocast(b), None if bias is None else _autocast(bias)
    if eager.is_transformed():
        return None
    if eager.is_watched() or not (shape := dense_shape(a, b, bias, transposed)):
        return _dispatch_dense(a, b, bias, transposed)
    if not (backend := backends[a.device]):
        return None
    if torch.is_grad_enabled() and (
        a.requires_grad or b.requires_grad or (bias is not None and bias.requires_grad)
    ):
        return dense_with_autograd(backend, a, b, bias, transposed, shape)
    return kernels.dense(backend, a, b, bias, transposed, shape)


def _dispatch_dense(a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool) -> Tensor | None:
    tensors = (a, b) if bias is None else (a, b, bias)
    if not all(eager.is_dense(t) and t.dtype == a.dtype and t.device == a.device for t in tensors):
        return None
    if a.dtype not in TYPES or a.dim() == 0 or b.dim() != 2 or not _has_kernels(a.device):
        return None
    k, n = b.shape[::-1] if transposed else b.shape
    if a.shape[-1] != k or (bias is not None and bias.shape != (n,)):
        return None
    rows = a.reshape(math.prod(a.shape[:-1]), k)
    padded = torch.compiler.is_compiling() and operators.gains_from_padding(n)
    # Inductor drops this copy where its own kernels read the result.
    return operators.mm(rows, b, bias, transposed, padded).contiguous().view(*a.shape[:-1], n)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`torch.matmul`. Tenon's kernels run it when `b` is one matrix."""
    c = _dense(a, b, None, False)
    return torch.matmul(a, b) if c is None else c


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, gate: Gate | None = None
) -> Tensor:
    """`torch.nn.functional.linear`. A gate gives `gate(first half) * second half` of that."""
    if gate is None:
        c = _dense(x, weight, bias, True)
        return functional.linear(x, weight, bias) if c is None else c
    _require(x.dim() >= 1 and weight.dim() == 2, "a gate needs a vector or more, and a 2-D weight")
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    c = _multiply(rows, weight.T, None, bias=bias, gate=gate)
    return c.view(*x.shape[:-1], c.shape[1])


def indexed_matmul(
    a: Tensor,
    b: Tensor,
    *,
    gather: Tensor | None = None,
    scatter: Tensor | None = None,
    rows: int | None = None,
    out: Tensor | None = None,
    distinct: bool = False,
) -> Tensor:
    """`result[scatter] = a[gather] @ b`, in `rows` rows of zeros or, without autograd, in `out`.

    An index that names no row, a negative one too, reads zeros or drops its row. Of rows with one
    scatter index the last is kept. `distinct` promises that none repeats, which saves a pass.
    """
    if out is None:
        return _multiply(a, b, None, gather=gather, scatter=scatter, rows=rows, distinct=distinct)
    a, b = _operands(a, b, 2)
    _require(not eager.needs_gradient(a, b, out), "out= has no autograd: give rows= instead")
    _require(rows is None and out.dim() == 2, "out must be a matrix, and takes the place of rows")
    gather, m = _gather(gather, a)
    scatter = None if scatter is None else _indices("scatter", scatter, a, m)
    _require_like("out", out, a, (m if scatter is None else out.shape[0], b.shape[1]))
    if eager.is_eager(out, a, b, gather, scatter):
        operators.run_multiply_into(out, a, b, gather, scatter, distinct)
        torch.autograd.graph.increment_version(out)
    else:
        operators.multiply_into(out, a, b, gather, scatter, distinct)
    return out


def grouped_matmul(
    a: Tensor,
    b: Tensor,
    group_sizes: Tensor,
    *,
    gather: Tensor | Routing | None = None,
    bias: Tensor | None = None,
    gate: Gate | None = None,
    row_weights: Tensor | None = None,
    scatter: Tensor | None = None,
    rows: int | None = None,
    combine: Routing | None = None,
) -> Tensor:
    """Multiplies the next `group_sizes[g]` rows by `b[g]`. Rows after the last group give zeros.

    The options apply in their order here. `bias` has a row for each group. `gather`, `scatter` and
    `rows` are as in `indexed_matmul`. Gathering by a Routing reads each row's token, and `combine`
    adds up each token's rows.
    """
    return _multiply(a, b, group_sizes, gather, bias, gate, row_weights, scatter, rows, combine)


def route(choices: Tensor, experts: int) -> Routing:
    """Sorts `choices`, a row of experts for each token, with no host synchronisation.

    A choice that names no expert, such as -1, comes after the last group, so it adds nothing.
    """
    _require_integers("choices", choices)
    _require(choices.dim() == 2, "choices must have a row for each token")
    _require(experts >= 1, "experts must be at least 1")
    run = operators.run_route if eager.is_eager(choices) else operators.route
    return Routing(*run(choices.long(), experts))


def _require(rule: bool, message: str) -> None:
    if not rule:
        raise ValueError(message)


def _require_integers(name: str, tensor: Tensor) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} is a {type(tensor).__name__}, and must be a tensor")
    if tensor.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"{name} is {tensor.dtype}, and must be torch.int32 or torch.int64")


def _require_shape(name: str, tensor: Tensor, a: Tensor, shape: tuple[int, ...]) -> None:
    if tensor.device != a.device:
        raise ValueError(f"{name} is on {tensor.device}, and a is on {a.device}")
    if tensor.shape != shape:
        raise ValueError(f"{name} has the shape {tuple(tensor.shape)}, and must have {shape}")


def _require_like(name: str, tensor: Tensor, a: Tensor, shape: tuple[int, ...]) -> None:
    if tensor.dtype != a.dtype:
        raise TypeError(f"{name} is {tensor.dtype}, and a is {a.dtype}")
    _require_shape(name, tensor, a, shape)


def _operands(a: Tensor, b: Tensor, b_axes: int) -> tuple[Tensor, Tensor]:
    eager.refuse_transforms()
    if a.dim() != 2 or b.dim() != b_axes:
        raise ValueError(f"a and b have {a.dim()} and {b.dim()} axes, and must have 2 and {b_axes}")
    if not a.is_floating_point():
        raise TypeError(f"a is {a.dtype}, and must be of a floating-point type")
    if _any_autocast():
        a, b = _autocast(a), _autocast(b)
    _require_like("b", b, a, (*b.shape[:-2], a.shape[1], b.shape[-1]))
    return a, b


def _indices(name: str, given: Tensor, a: Tensor, *shape: int) -> Tensor:
    _require_integers(name, given)
    _require_shape(name, given, a, shape)
    return given if given.dtype == torch.int32 else given.clamp(-1, 2**31 - 1).int()


def _gather(gather: Tensor | None, a: Tensor) -> tuple[Tensor | None, int]:
    """With the number of rows to multiply."""
    if gather is None:
        return None, a.shape[0]
    _require_integers("gather", gather)
    return _indices("gather", gather, a, gather.numel()), gather.numel()


def _inverse(name: str, routing: Routing, a: Tensor, tokens: int, m: int) -> Tensor:
    inverse = routing.slot_rows
    if inverse.dim() != 2 or inverse.shape[0] != tokens or inverse.numel() != m:
        shape = tuple(inverse.shape)
        raise ValueError(f"{name} routes choices of shape {shape}, not {tokens} tokens to {m} rows")
    return _indices(name, inverse, a, *inverse.shape)


def _multiply(
    a: Tensor,
    b: Tensor,
    group_sizes: Tensor | None,
    gather: Tensor | Routing | None = None,
    bias: Tensor | None = None,
    gate: Gate | None = None,
    row_weights: Tensor | None = None,
    scatter: Tensor | None = None,
    rows: int | None = None,
    combine: Routing | None = None,
    distinct: bool = False,
) -> Tensor:
    a, b = _operands(a, b, 2 if group_sizes is None else 3)
    gather_inverse = scatter_inverse = None
    if isinstance(gather, Routing):
        gather_inverse = _inverse("gather", gather, a, a.shape[0], gather.row_tokens.numel())
        gather = gather.row_tokens
    gather, m = _gather(gather, a)
    if group_sizes is not None:
        _require(b.shape[0] >= 1, "b must have at least one group's matrix")
        group_sizes = _indices("group_sizes", group_sizes, a, b.shape[0])
    if bias is not None:
        bias = _autocast(bias)
        _require_like("bias", bias, a, (*b.shape[:-2], b.shape[-1]))
    if gate is not None:
        _require(gate in ("silu", "gelu_tanh"), f"gate is {gate!r}, not 'silu' or 'gelu_tanh'")
        _require(b.shape[-1] % 2 == 0, "a gate takes half of the columns, so they must be even")
    if row_weights is not None:
        _require_shape("row_weights", row_weights, a, (m,))
        row_weights = row_weights.to(fallback.sum_type(a))
    _require((scatter is None) == (rows is None), "scatter and rows go together")
    if combine is not None:
        if not isinstance(combine, Routing):
            raise TypeError(f"combine is a {type(combine).__name__}, and must be a Routing")
        _require(scatter is None, "combine takes the place of scatter")
        scatter, rows = combine.row_tokens, combine.slot_rows.shape[0]
        scatter_inverse = _inverse("combine", combine, a, rows, m)
    if scatter is not None:
        scatter = _indices("scatter", scatter, a, m)
    rows = m if rows is None else rows
    _require(rows >= 0, "rows must not be negative")
    indices = group_sizes, gather, gather_inverse, scatter, scatter_inverse
    trains = eager.needs_gradient(a, b, bias, row_weights)
    run = operators.multiply
    if eager.is_eager(a, b, bias, row_weights, *indices):
        run = multiply_with_autograd if trains else operators.run_multiply
    keep_z = trains and gate is not None
    return run(a, b, bias, row_weights, *indices, rows, distinct, gate or "", keep_z)[0]
