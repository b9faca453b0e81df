"""The operators on Tenon's kernels, for checked arguments. fallback.py has the same functions."""

import struct

import torch
from torch import Tensor

from .backends import TYPES, Backend, library

GATES = {"": 0, "silu": 1, "gelu_tanh": 2}
MOST_EXPERTS = 8191
_DISTINCT_SCATTER, _CLEAR_TAIL, _GROUPS_ALONG_K = 1, 2, 4
_LARGEST_PITCH = 2**31 - 1

# The structs of tenon/gemm.h. A dense product fills in only the start, and the bias.
GEMM = struct.Struct("II3q Pqq Pqq Pqq ff Pq Pq Pq Pq PP I Pqq 16x")
DENSE = struct.Struct("II3q Pqq Pqq Pqq ff 64x P 56x")
ROUTE = struct.Struct("P3q4P")
SUM_ROWS = struct.Struct("I4q Pqq Pqq P")
GATE_BACKWARD = struct.Struct("II2q Pqq Pqq Pqq PP")

_run = library.tenon_gemm_run


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


def _matrix(tensor: Tensor) -> tuple[int, int, int]:
    return tensor.data_ptr(), tensor.stride(-2), tensor.stride(-1)


def _packed(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()


def has_rows(matrix: Tensor) -> bool:
    """Whether each row is contiguous, and any further matrix starts where a next row would."""
    rows, columns = matrix.shape[-2:]
    pitch = matrix.stride(-2)
    follows = matrix.dim() == 2 or len(matrix) == 1 or matrix.stride(0) == rows * pitch
    return matrix.stride(-1) == 1 and columns <= pitch <= _LARGEST_PITCH and follows


def _copy(tensor: Tensor) -> Tensor:
    """Unlike `contiguous`, it also gives an axis of one element the usual stride."""
    return tensor.new_empty(tensor.shape).copy_(tensor)


def _by_rows(matrix: Tensor) -> Tensor:
    return matrix if has_rows(matrix) else _copy(matrix)


def _either_way(matrix: Tensor) -> Tensor:
    return matrix if has_rows(matrix) or has_rows(matrix.mT) else _copy(matrix)


def _by_vectors(matrix: Tensor) -> Tensor:
    aligned = has_rows(matrix) and (matrix.data_ptr() | 2 * matrix.stride(0)) % 16 == 0
    return matrix if aligned else _copy(matrix)


def mm(
    backend: Backend, a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool, c: Tensor
) -> Tensor:
    """`c = a @ b + bias`, or with `b.T`. Each line of this shows in a small call's time."""
    m, k = a.shape
    n = c.shape[1]
    a_down, a_across = a.stride()
    if not (a_across == 1 and k <= a_down <= _LARGEST_PITCH):
        a = _either_way(a)
        a_down, a_across = a.stride()
    b_down, b_across = b.stride()
    if not (b_across == 1 and (k if transposed else n) <= b_down <= _LARGEST_PITCH) and not (
        b_down == 1 and (n if transposed else k) <= b_across <= _LARGEST_PITCH
    ):
        b = _copy(b)
        b_down, b_across = b.stride()
    if transposed:
        b_down, b_across = b_across, b_down
    if bias is not None:
        bias = bias.contiguous()
    desc = DENSE.pack(
        TYPES[a.dtype], 0, m, n, k,
        a.data_ptr(), a_down, a_across,
        b.data_ptr(), b_down, b_across,
        c.data_ptr(), c.stride(0), 1,
        1.0, 0.0, 0 if bias is None else bias.data_ptr(),
    )  # fmt: skip
    backend.call(_run, (a, b, bias, c), desc, backend.workspace)
    return c


def multiply(
    backend: Backend,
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
    """Writes all rows of `c` and of the pre-activation `z`, or with a scatter those that it names."""
    plain_a = gather is None and group_sizes is None and not gate
    a, b = _either_way(a) if plain_a else _by_rows(a), _either_way(b)
    arrays = bias, row_weights, group_sizes, gather, scatter = tuple(
        map(_packed, (bias, row_weights, group_sizes, gather, scatter))
    )
    m, (k, n) = len(a if gather is None else gather), b.shape[-2:]
    if m == 0 or len(c) == 0:  # an empty array's null address would turn its feature off
        return
    flags = _CLEAR_TAIL if scatter is None else _DISTINCT_SCATTER if distinct else 0
    desc = GEMM.pack(
        TYPES[a.dtype], flags, m, n, k, *_matrix(a), *_matrix(b), *_matrix(c), 1.0, 0.0,
        _address(gather), len(a), _address(scatter), len(c),
        _address(group_sizes), 0 if group_sizes is None else len(b), 0, 0,
        _address(bias), _address(row_weights), GATES[gate], *((0, 0, 0) if z is None else _matrix(z)),
    )  # fmt: skip
    backend.call(_run, (a, b, c, z, *arrays), desc, backend.workspace)


def multiply_along_k(
    backend: Backend,
    c: Tensor,
    a: Tensor,
    b: Tensor,
    group_sizes: Tensor,
    gather_a: Tensor | None,
    gather_b: Tensor | None,
) -> None:
    """`c[g] = a[rows].T @ b[rows]` for each group's rows. At most one operand is gathered."""
    a, b = _by_rows(a), _by_rows(b)
    arrays = group_sizes.contiguous(), _packed(gather_a), _packed(gather_b)
    groups, m, n = c.shape
    desc = GEMM.pack(
        TYPES[a.dtype], _GROUPS_ALONG_K, m, n, len(a if gather_a is None else gather_a),
        *_matrix(a.T), *_matrix(b), *_matrix(c), 1.0, 0.0,
        _address(arrays[1]), len(a), 0, 0, _address(arrays[0]), groups, _address(arrays[2]), len(b),
        0, 0, 0, 0, 0, 0,
    )  # fmt: skip
    backend.call(_run, (a, b, c, *arrays), desc, backend.workspace)


def route(backend: Backend, choices: Tensor, experts: int) -> tuple[Tensor, ...]:
    choices = choices.contiguous()
    shapes = (experts,), (choices.numel(),), (choices.numel(),), choices.shape
    results = tuple(choices.new_empty(shape, dtype=torch.int32) for shape in shapes)
    desc = ROUTE.pack(choices.data_ptr(), *choices.shape, experts, *map(_address, results))
    backend.call(library.tenon_gemm_route, (choices, *results), desc, backend.workspace)
    return results


def sum_rows(backend: Backend, source: Tensor, indices: Tensor) -> Tensor:
    source, indices = _by_vectors(source), indices.contiguous()
    sums = source.new_empty((len(indices), source.shape[1]))
    sizes = *sums.shape, indices.shape[1], len(source)
    matrices = *_matrix(source), *_matrix(sums)
    desc = SUM_ROWS.pack(TYPES[source.dtype], *sizes, *matrices, indices.data_ptr())
    backend.call(library.tenon_gemm_sum_rows, (source, sums, indices), desc)
    return sums


def gate_backward(
    backend: Backend, gradient: Tensor, z: Tensor, row_weights: Tensor | None, gate: str
) -> tuple[Tensor, Tensor]:
    gradient, z, row_weights = _by_vectors(gradient), _by_vectors(z), _packed(row_weights)
    of_z, of_weights = z.new_empty(z.shape), z.new_empty(len(z), dtype=torch.float32)
    desc = GATE_BACKWARD.pack(
        TYPES[z.dtype], GATES[gate], *gradient.shape,
        *_matrix(gradient), *_matrix(z), *_matrix(of_z), _address(row_weights), _address(of_weights),
    )  # fmt: skip
    tensors = gradient, z, row_weights, of_z, of_weights
    backend.call(library.tenon_gemm_gate_backward, tensors, desc)
    return of_z, of_weights
