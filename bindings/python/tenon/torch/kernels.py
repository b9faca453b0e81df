"""The operators on Tenon's kernels, for checked arguments. fallback.py has the same functions."""

from typing import Any

import torch
from torch import Tensor

from .. import _native, raw
from .backends import TYPES, Backend

GATES = {"": raw.GemmGate.NO_GATE, "silu": raw.GemmGate.SILU, "gelu_tanh": raw.GemmGate.GELU_TANH}
MOST_EXPERTS = 8191
_LARGEST_PITCH = 2**31 - 1


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


def _matrix(tensor: Tensor) -> dict[str, int]:
    down, across = tensor.stride()[-2:]
    return {"base": tensor.data_ptr(), "row_stride": down, "column_stride": across}


def has_rows(matrix: Tensor) -> bool:
    """Whether each row is contiguous, and any further matrix starts where a next row would."""
    (*count, rows, columns), (*apart, pitch, across) = matrix.shape, matrix.stride()
    follows = not count or count[0] == 1 or apart[0] == rows * pitch
    return bool(across == 1 and columns <= pitch <= _LARGEST_PITCH and follows)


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


def _require_alike(a: Tensor, *others: Tensor | None) -> None:
    """A saved tensor's `data` can be replaced after the forward pass has checked it."""
    for other in others:
        if other is not None and (other.dtype != a.dtype or other.device != a.device):
            raise RuntimeError(
                f"the operands are {a.dtype} on {a.device} and {other.dtype} on {other.device}"
            )


def _run(
    backend: Backend,
    numbers: dict[str, Any],
    matrices: dict[str, Tensor],
    arrays: dict[str, Tensor | None],
) -> None:
    """The dictionaries hold fields of a tenon_gemm_desc."""
    packed = {name: array.contiguous() for name, array in arrays.items() if array is not None}
    desc = numbers | {"type": TYPES[matrices["a"].dtype], "alpha": 1.0}
    desc |= {name: _matrix(matrix) for name, matrix in matrices.items()}
    desc |= {name: array.data_ptr() for name, array in packed.items()}
    backend.call(raw.gemm_run, (*matrices.values(), *packed.values()), desc, backend.workspace)


def dense(
    backend: Backend, a: Tensor, b: Tensor, bias: Tensor | None, transposed: bool, shape: list[int]
) -> Tensor:
    """`a @ b + bias`, or with `b.T`, where `_native.dense_shape` has given the result's shape."""
    c = a.new_empty(shape)
    backend.call(_native.run_dense, (a, b, bias, c), a, b, bias, transposed, c, backend.allocate)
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
    """Writes all rows of `c` and of the pre-activation `z`, or those that `scatter` names."""
    _require_alike(a, b, bias)
    if a.shape[1] != b.shape[-2]:
        raise RuntimeError(f"the operands' inner sizes are {a.shape[1]} and {b.shape[-2]}")
    plain_a = gather is None and group_sizes is None and not gate
    a, b = _either_way(a) if plain_a else _by_rows(a), _either_way(b)
    m, (k, n) = (a if gather is None else gather).shape[0], b.shape[-2:]
    if gate and n % 16 != 0:
        b = _by_rows(b.mT).mT  # each half must start at an aligned address
    if m == 0 or c.shape[0] == 0:  # an empty array's null address would turn its feature off
        return
    flags = raw.GEMM_CLEAR_TAIL if scatter is None else raw.GEMM_DISTINCT_SCATTER * distinct
    desc = {"flags": flags, "m": m, "n": n, "k": k, "a_rows": a.shape[0], "c_rows": c.shape[0]}
    desc |= {"groups": 1 if group_sizes is None else b.shape[0], "gate": GATES[gate]}
    matrices = {"a": a, "b": b, "c": c} | ({} if z is None else {"pre_activation": z})
    arrays = {"bias": bias, "row_weights": row_weights, "gather": gather, "scatter": scatter}
    _run(backend, desc, matrices, arrays | {"group_sizes": group_sizes})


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
    _require_alike(a, b)
    a, b = _by_rows(a), _by_rows(b)
    (groups, m, n), k = c.shape, (a if gather_a is None else gather_a).shape[0]
    desc = {"flags": raw.GEMM_GROUPS_ALONG_K, "groups": groups, "m": m, "n": n, "k": k}
    arrays = {"group_sizes": group_sizes, "gather": gather_a, "gather_b": gather_b}
    _run(
        backend,
        desc | {"a_rows": a.shape[0], "b_rows": b.shape[0]},
        {"a": a.T, "b": b, "c": c},
        arrays,
    )


def route(backend: Backend, choices: Tensor, experts: int, results: tuple[Tensor, ...]) -> None:
    tensors = choices.contiguous(), *results
    names = "choices", "group_sizes", "row_tokens", "row_slots", "slot_rows"
    desc = {"tokens": choices.shape[0], "top_k": choices.shape[1], "experts": experts}
    desc |= zip(names, map(_address, tensors), strict=True)
    backend.call(raw.gemm_route, tensors, desc, backend.workspace)


def sum_rows(backend: Backend, source: Tensor, indices: Tensor) -> Tensor:
    source, indices = _by_vectors(source), indices.contiguous()
    (rows, terms), (source_rows, columns) = indices.shape, source.shape
    sums = source.new_empty((rows, columns))
    desc = {
        "type": TYPES[source.dtype],
        **{"rows": rows, "columns": columns, "terms": terms, "source_rows": source_rows},
        **{"source": _matrix(source), "sums": _matrix(sums), "indices": indices.data_ptr()},
    }
    backend.call(raw.gemm_sum_rows, (source, sums, indices), desc)
    return sums


def gate_backward(
    backend: Backend, gradient: Tensor, z: Tensor, row_weights: Tensor | None, gate: str
) -> tuple[Tensor, Tensor]:
    gradient, z = _by_vectors(gradient), _by_vectors(z)
    row_weights = None if row_weights is None else row_weights.contiguous()
    of_z, of_weights = z.new_empty(z.shape), z.new_empty(z.shape[0], dtype=torch.float32)
    desc = {
        "type": TYPES[z.dtype],
        "gate": GATES[gate],
        "rows": gradient.shape[0],
        "columns": gradient.shape[1],
        "c_gradient": _matrix(gradient),
        "pre_activation": _matrix(z),
        "pre_activation_gradient": _matrix(of_z),
        "row_weights": _address(row_weights),
        "row_weights_gradient": _address(of_weights),
    }
    backend.call(raw.gemm_gate_backward, (gradient, z, row_weights, of_z, of_weights), desc)
    return of_z, of_weights
