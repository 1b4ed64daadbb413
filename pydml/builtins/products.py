"""Matrix multiplication, and the operations that stand for expressions built round it."""

from __future__ import annotations

from functools import reduce

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import settle
from pydml.runtime.values import Matrix, Scalar


def product_shape(A: Matrix, B: Matrix, transpose_a: bool = False, transpose_b: bool = False) -> tuple[int, int]:
    a, b = A.shape[:: -1 if transpose_a else 1], B.shape[:: -1 if transpose_b else 1]
    if a[1] != b[0]:
        raise DMLError(
            f"cannot multiply a {a[0]} x {a[1]} matrix by a {b[0]} x {b[1]} matrix: {a[1]} columns against {b[0]} rows"
        )
    return a[0], b[1]


@builtin("%*%", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True, shape=product_shape)
def matmul(A: Matrix, B: Matrix, /) -> Matrix:
    """The matrix product."""
    return product(A, B, False, False)


@builtin(effect=Effect.NONE, fresh=True, shape=product_shape)
def product(A: Matrix, B: Matrix, transpose_a: bool, transpose_b: bool, /) -> Matrix:
    product_shape(A, B, transpose_a, transpose_b)
    return settle((A.T if transpose_a else A) @ (B.T if transpose_b else B))


@builtin(effect=Effect.NONE, fresh=True)
def chain(*factors: Matrix) -> Matrix:
    return reduce(matmul, factors)


@builtin(effect=Effect.NONE, fresh=True)
def normal_product(X: Matrix, V: Matrix, w: Matrix | Scalar | None = None, y: Matrix | Scalar | None = None) -> Matrix:
    from pydml.builtins.operators import multiply, subtract

    inner = matmul(X, V)
    inner = inner if w is None else multiply(w, inner)
    return product(X, inner if y is None else subtract(inner, y), True, False)


@builtin(effect=Effect.NONE)
def product_trace(A: Matrix, B: Matrix, /) -> float:
    return float(matmul(A, B).diagonal().sum())


@builtin(effect=Effect.NONE, fresh=True)
def product_diagonal(A: Matrix, B: Matrix, /) -> Matrix:
    from pydml.builtins.reorganize import diag

    return diag(matmul(A, B))


@builtin(effect=Effect.NONE)
def product_sum(A: Matrix, B: Matrix, /) -> float:
    return float(np.sum(matmul(A, B)))


@builtin(effect=Effect.NONE, fresh=True)
def scale_rows(v: Matrix, X: Matrix, /) -> Matrix:
    from pydml.builtins.reorganize import diag

    return matmul(diag(v), X)


@builtin(effect=Effect.NONE, fresh=True)
def scale_columns(X: Matrix, v: Matrix, /) -> Matrix:
    from pydml.builtins.reorganize import diag

    return matmul(X, diag(v))
