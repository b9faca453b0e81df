"""The custom operators `torch.ops.tenon.*`, each with its result's shapes for fake tensors.

They trust their arguments, which functions.py checks. gradients.py has their autograd.
"""

from typing import Any

import torch
from torch import Tensor

from .. import _native
from . import fallback, kernels
from .backends import Backend, backend_for, backends


def _for_vectors(matrix: Tensor) -> Backend | None:
    columns = matrix.shape[1]
    return backend_for(matrix) if columns % 8 == 0 and columns > 0 else None


def gains_from_padding(columns: int) -> bool:
    """Whether a matrix that a compiled graph keeps to itself should get a longer, aligned pitch."""
    return bool(columns % 8 != 0 and columns > 1024)


def new_padded(like: Tensor, rows: int, columns: int) -> Tensor:
    return like.new_empty_strided((rows, columns), ((columns + 63) // 64 * 64, 1))


def _new_product(
    a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool, padded: bool
) -> Tensor:
    shape = a.shape[0], b.shape[0 if transposed else 1]
    return new_padded(a, *shape) if padded else a.new_empty(shape)


def run_mm(a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool, padded: bool) -> Tensor:
    """`a @ b + bias`, or with `b.T`."""
    backend = backend_for(a)
    if backend and not padded and (shape := _native.dense_shape(a, b, bias, transposed)):
        return kernels.dense(backend, a, b, bias, transposed, shape)
    c = _new_product(a, b, bias, transposed, padded)
    _fill(c, None, a, b.T if transposed else b, bias, None, None, None, None, False, "")
    return c


def _fill(
    c: Tensor,
    z: Tensor | None,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    row_weights: Tensor | None,
    group_sizes: Tensor | None,
    gather: Tensor | None,
    scatter: Tensor | None,
    distinct: bool,
    gate: str,
) -> None:
    arguments = c, z, a, b, bias, row_weights, group_sizes, gather, scatter
    if backend := backend_for(a):
        kernels.multiply(backend, *arguments, distinct, gate)
    else:
        fallback.multiply(*arguments, gate)


def run_multiply(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    row_weights: Tensor | None,
    group_sizes: Tensor | None,
    gather: Tensor | None,
    gather_inverse: Tensor | None,
    scatter: Tensor | None,
    scatter_inverse: Tensor | None,
    rows: int,
    distinct: bool,
    gate: str,
    keep_z: bool,
) -> tuple[Tensor, Tensor]:
    """The general product, with `rows` rows, and its pre-activation or else an empty tensor.

    The inverse of some indices lists, for each row that they can name, the places where they do.
    With that of the scatter, rows with one index are added up. That of the gather serves backward.
    """
    if scatter_inverse is not None:
        scatter, rows = None, (a if gather is None else gather).shape[0]
    new, n = a.new_empty if scatter is None else a.new_zeros, b.shape[-1]
    c, z = new((rows, n // 2 if gate else n)), new((rows, n) if keep_z else 0)
    features = bias, row_weights, group_sizes, gather, scatter, distinct, gate
    _fill(c, z if keep_z else None, a, b, *features)
    return c if scatter_inverse is None else run_sum_rows(c, scatter_inverse), z


def _may_overlap(first: Tensor, second: Tensor) -> bool:
    """Two storages can share memory, as those that come through DLPack do."""
    one, other = first.untyped_storage(), second.untyped_storage()
    return bool(-one.nbytes() < one.data_ptr() - other.data_ptr() < other.nbytes())


def run_multiply_into(
    out: Tensor, a: Tensor, b: Tensor, gather: Tensor | None, scatter: Tensor | None, distinct: bool
) -> None:
    is_apart = not _may_overlap(out, a) and not _may_overlap(out, b)
    c = out if is_apart and kernels.has_rows(out) else out.new_empty(out.shape).copy_(out)
    _fill(c, None, a, b, None, None, None, gather, scatter, distinct, "")
    if c is not out:
        out.copy_(c)


def _new_group_products(
    a: Tensor, b: Tensor, group_sizes: Tensor, gather_a: Tensor | None, gather_b: Tensor | None
) -> Tensor:
    return a.new_empty((group_sizes.shape[0], a.shape[1], b.shape[1]))


def run_multiply_along_k(
    a: Tensor, b: Tensor, group_sizes: Tensor, gather_a: Tensor | None, gather_b: Tensor | None
) -> Tensor:
    """`a[rows].T @ b[rows]` for the rows of each group, as a weight's gradient is."""
    c = _new_group_products(a, b, group_sizes, gather_a, gather_b)
    if gather_a is not None and gather_b is not None:
        a, gather_a = run_sum_rows(a, gather_a[:, None]), None
    if backend := backend_for(a):
        kernels.multiply_along_k(backend, c, a, b, group_sizes, gather_a, gather_b)
    else:
        fallback.multiply_along_k(c, a, b, group_sizes, gather_a, gather_b)
    return c


def _new_routing(choices: Tensor, experts: int) -> tuple[Tensor, ...]:
    shapes = (experts,), (choices.numel(),), (choices.numel(),), choices.shape
    return tuple(choices.new_empty(shape, dtype=torch.int32) for shape in shapes)


def run_route(choices: Tensor, experts: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    if experts <= kernels.MOST_EXPERTS and (backend := backends[choices.device]):
        kernels.route(backend, choices, experts, results := _new_routing(choices, experts))
    else:
        results = fallback.route(choices, experts)
    group_sizes, row_tokens, row_slots, slot_rows = results
    return group_sizes, row_tokens, row_slots, slot_rows


def run_sum_rows(source: Tensor, indices: Tensor) -> Tensor:
    """Row i is the sum of the rows that `indices[i]` names."""
    if backend := _for_vectors(source):
        return kernels.sum_rows(backend, source, indices)
    return fallback.sum_rows(source, indices)


def run_gate_backward(
    gradient: Tensor, z: Tensor, row_weights: Tensor | None, gate: str
) -> tuple[Tensor, Tensor]:
    """The gradients of the pre-activation and of the row weights."""
    if backend := _for_vectors(gradient):
        return kernels.gate_backward(backend, gradient, z, row_weights, gate)
    return fallback.gate_backward(gradient, z, row_weights, gate)


_define = torch.library.custom_op
mm = _define("tenon::mm", run_mm, mutates_args=())
multiply = _define("tenon::multiply", run_multiply, mutates_args=())
multiply_into = _define("tenon::multiply_into", run_multiply_into, mutates_args=("out",))
multiply_along_k = _define("tenon::multiply_along_k", run_multiply_along_k, mutates_args=())
route = _define("tenon::route", run_route, mutates_args=())
sum_rows = _define("tenon::sum_rows", run_sum_rows, mutates_args=())
gate_backward = _define("tenon::gate_backward", run_gate_backward, mutates_args=())


def _multiply_shapes(a: Tensor, b: Tensor, *others: Any) -> tuple[Tensor, Tensor]:
    _, _, _, gather, _, _, scatter_inverse, rows, _, gate, keep_z = others
    z_rows = rows if scatter_inverse is None else (a if gather is None else gather).shape[0]
    n = b.shape[-1]
    return a.new_empty((rows, n // 2 if gate else n)), a.new_empty((z_rows, n) if keep_z else 0)


def _gate_backward_shapes(_gradient: Tensor, z: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return z.new_empty(z.shape), z.new_empty(z.shape[0], dtype=fallback.sum_type(z))


mm.register_fake(_new_product)
multiply.register_fake(_multiply_shapes)
multiply_along_k.register_fake(_new_group_products)
route.register_fake(_new_routing)
sum_rows.register_fake(lambda source, indices: source.new_empty(indices.shape[0], source.shape[1]))
gate_backward.register_fake(_gate_backward_shapes)
