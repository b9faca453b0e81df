"""The operators' backward passes, written in the operators themselves."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import eager, fallback, kernels, operators
from .backends import Backend


class _Dense(torch.autograd.Function):  # type: ignore[misc]
    """`kernels.dense` with autograd, and without the dispatcher."""

    @staticmethod
    def forward(
        ctx: Any, backend: Backend, a: Tensor, b: Tensor, bias: Tensor | None, *others: Any
    ) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.transposed = others[0]
        return kernels.dense(backend, a, b, bias, *others)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (a, b), needs = ctx.saved_tensors, ctx.needs_input_grad[1:4]
        rows, gradient = a.reshape(-1, a.shape[-1]), gradient.reshape(-1, gradient.shape[-1])
        of_a, of_b, of_bias = _mm_gradients(gradient, rows, b, ctx.transposed, False, needs)
        return None, None if of_a is None else of_a.view(a.shape), of_b, of_bias, None, None


class _Multiply(torch.autograd.Function):  # type: ignore[misc]
    """The same for the operator `multiply`."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        outputs = operators.run_multiply(*inputs)
        _save_multiply(ctx, inputs, outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        return _multiply_backward(ctx, *gradients)


# `Function.apply` spends microseconds on `torch.func`, which callers have ruled out.
dense_with_autograd = super(torch.autograd.Function, _Dense).apply
multiply_with_autograd = super(torch.autograd.Function, _Multiply).apply


def _mm(a: Tensor, b: Tensor, transposed: bool = False) -> Tensor:
    if eager.is_eager(a, b) and not eager.needs_gradient(a, b):
        return operators.run_mm(a, b, None, transposed, False)
    if eager.is_transformed():  # the operator would drop a tangent
        return a @ (b.T if transposed else b)
    return operators.mm(a, b, None, transposed, False)


def _is_by_columns(matrix: Tensor) -> bool:
    """A gradient in another layout than its weight would be copied."""
    return bool(matrix.stride(-2) == 1 and matrix.stride(-1) != 1)


def _mm_gradient_of_b(gradient: Tensor, a: Tensor, b: Tensor, transposed: bool) -> Tensor:
    left, right = (gradient, a) if transposed else (a, gradient)
    return _mm(right.T, left).T if _is_by_columns(b) else _mm(left.T, right)


def _run_both(gradient: Tensor, a: Tensor, b: Tensor, transposed: bool) -> tuple[Tensor, Tensor]:
    return _mm(gradient, b, not transposed), _mm_gradient_of_b(gradient, a, b, transposed)


# Inductor would write a gradient out twice for two operators.
_both = torch.library.custom_op("tenon::mm_gradients", _run_both, mutates_args=())
_both.register_fake(_run_both)


def _mm_gradients(
    gradient: Tensor, a: Tensor, b: Tensor, transposed: bool, padded: bool, needs: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    of_bias = gradient.sum(0) if needs[2] else None
    if padded:
        # Inductor has the gradient's producer write this pitch, instead of copying.
        gradient = operators.new_padded(gradient, *gradient.shape).copy_(gradient)
        if needs[0] and needs[1] and not torch.is_grad_enabled():
            of_a, of_b = _both(gradient, a, b, transposed)
            return of_a, of_b, of_bias
    of_a = _mm(gradient, b, not transposed) if needs[0] else None
    return of_a, _mm_gradient_of_b(gradient, a, b, transposed) if needs[1] else None, of_bias


def _save_mm(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.transposed, ctx.padded = inputs[3:]


def _mm_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (a, b), needs = ctx.saved_tensors, ctx.needs_input_grad
    return *_mm_gradients(gradient, a, b, ctx.transposed, ctx.padded, needs), None, None


def _take(matrix: Tensor, indices: Tensor | None) -> Tensor:
    return matrix if indices is None else operators.sum_rows(matrix, indices[:, None])


def _add_into_rows(values: Tensor, indices: Tensor, rows: int) -> Tensor:
    sums = values.new_zeros((rows + 1, values.shape[1]), dtype=fallback.sum_type(values))
    sums = sums.index_add(0, fallback.or_spare_row(indices, rows), values.to(sums.dtype))
    return sums[:rows].to(values.dtype)


def _only_the_last(scatter: Tensor, group_sizes: Tensor | None, rows: int) -> Tensor:
    """With -1 for the rows that were not kept."""
    writers = functional.pad(fallback.last_writers(scatter, group_sizes, rows), (0, 1), value=-1)
    numbers = torch.arange(scatter.shape[0], device=scatter.device)
    return torch.where(writers[fallback.or_spare_row(scatter, rows)] == numbers, scatter, -1)


def _product(
    a: Tensor,
    b: Tensor,
    group_sizes: Tensor | None,
    gather: Tensor | None,
    bias: Tensor | None = None,
    combine: tuple[Tensor, Tensor] | tuple[None, None] = (None, None),
) -> Tensor:
    rows = next(t for t in (combine[1], gather, a) if t is not None).shape[0]
    indices = group_sizes, gather, None, *combine
    return operators.multiply(a, b, bias, None, *indices, rows, False, "", False)[0]


def _save_multiply(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.rows, ctx.distinct, ctx.gate, keep_z = inputs
    ctx.save_for_backward(*tensors, output[1] if keep_z else None)
    ctx.set_materialize_grads(False)


def _multiply_backward(
    ctx: Any, gradient: Tensor | None, z_gradient: Tensor | None
) -> tuple[Tensor | None, ...]:
    eager.refuse_transforms()
    a, b, bias, weights, sizes, gather, gather_inverse, scatter, summed, z = ctx.saved_tensors
    needs_a, needs_b, needs_bias, needs_weights, *_ = ctx.needs_input_grad
    of_a = of_b = of_bias = of_weights = None
    if gradient is None:
        gradient = a.new_zeros((ctx.rows, b.shape[-1] // 2 if ctx.gate else b.shape[-1]))
    if scatter is not None and summed is None and not ctx.distinct:
        scatter = _only_the_last(scatter, sizes, ctx.rows)

    # From here on, row i of `gradient[scatter]` belongs to row i of the product.
    z_rows = scatter if summed is None else None
    if ctx.gate or weights is not None or needs_bias:
        gradient, scatter = _take(gradient, scatter), None
    if ctx.gate or needs_weights:
        kept = _product(a, b, sizes, gather, bias) if z is None else _take(z, z_rows)
    if ctx.gate:
        gradient, of_weights = operators.gate_backward(gradient, kept, weights, ctx.gate)
        if z is not None and z_gradient is not None:
            gradient = gradient + _take(z_gradient, z_rows)
    elif weights is not None:
        of_weights = (gradient.to(weights.dtype) * kept).sum(1) if needs_weights else None
        gradient = (gradient * weights[:, None]).to(a.dtype)

    if needs_a and gather_inverse is not None:
        of_a = _product(gradient, b.mT, sizes, scatter, combine=(gather, gather_inverse))
    elif needs_a:
        of_a = _product(gradient, b.mT, sizes, scatter)
        of_a = of_a if gather is None else _add_into_rows(of_a, gather, a.shape[0])
    if needs_b:
        operands = [(a, gather), (gradient, scatter)][:: -1 if _is_by_columns(b) else 1]
        (left, left_rows), (right, right_rows) = operands
        if sizes is None:
            of_b = _mm(_take(left, left_rows).T, _take(right, right_rows))
        else:
            of_b = operators.multiply_along_k(left, right, sizes, left_rows, right_rows)
        of_b = of_b.mT if _is_by_columns(b) else of_b
    if needs_bias and sizes is None:
        of_bias = gradient.sum(0)
    elif needs_bias:
        ones = gradient.new_ones((gradient.shape[0], 8))
        of_bias = operators.multiply_along_k(ones, gradient, sizes, None, None)[:, 0]
    return of_a, of_b, of_bias, of_weights if needs_weights else None, *[None] * 9


operators.mm.register_autograd(_mm_backward, setup_context=_save_mm)
operators.multiply.register_autograd(_multiply_backward, setup_context=_save_multiply)
