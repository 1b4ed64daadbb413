"""Matrix multiplication, and the operations that stand for expressions built round it."""

from collections.abc import Callable, Iterable
from functools import cache
from math import isfinite
from types import ModuleType
from typing import Any

import numpy as np
from numpy import ascontiguousarray, ndarray, vdot

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics.cellwise import Shape
from pydml.runtime.blas import single_threaded
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, is_dense, require_square
from pydml.runtime.memory import SMALLEST_POOLED_CELLS
from pydml.runtime.values import Dense, Matrix, Scalar

# With no more cells than this in the operands and the result together, BLAS would not use its threads.
MOST_CELLS_OF_TINY_PRODUCT = 9216
MOST_TERMS_OF_SMALL_PRODUCT = 1 << 18  # too few for the choice of a method to repay its time
LONGEST_TINY_SIDE = 48
MOST_CELLS_FOR_WRITTEN_ORDER = 1 << 26


@cache
def _methods() -> ModuleType:
    from pydml.numerics.products import dispatch

    return dispatch


def _joined(left: Shape, right: Shape) -> Shape:
    if left[1] != right[0]:
        raise DMLError(
            f"cannot multiply a {left[0]} x {left[1]} matrix by a {right[0]} x {right[1]} matrix: "
            f"{left[1]} columns against {right[0]} rows"
        )
    return left[0], right[1]


def _stand_in(shape: Shape) -> Dense:
    """A matrix that takes no memory, for another operation to find fault with its shape."""
    return np.broadcast_to(0.0, shape)


def product_shape(A: Matrix, B: Matrix, transpose_a: bool = False, transpose_b: bool = False) -> Shape:
    return _joined(A.shape[::-1] if transpose_a else A.shape, B.shape[::-1] if transpose_b else B.shape)


@builtin("%*%", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True, shape=product_shape)
def matmul(A: Matrix, B: Matrix, /) -> Matrix:
    """The matrix product. The zeros of a matrix that is mostly zero are skipped, even where they meet NaN.

    dml> print(matrix("1 2 3 4", rows=2, cols=2) %*% matrix("1 10", rows=2, cols=1))
    21.000
    43.000
    """
    return product(A, B, False, False)


@builtin(effect=Effect.NONE, fresh=True, shape=product_shape)
def product(A: Matrix, B: Matrix, transpose_a: bool, transpose_b: bool, /) -> Matrix:
    """A %*% B, with t() round either operand."""
    if type(A) is ndarray and type(B) is ndarray:
        m, k = A.shape[::-1] if transpose_a else A.shape
        inner, n = B.shape[::-1] if transpose_b else B.shape
        if k == inner and (m + n) * k + m * n <= MOST_CELLS_OF_TINY_PRODUCT:
            # BLAS rounds by the layout of its operands, and the register machine keeps every matrix row after row.
            A, B = ascontiguousarray(A), ascontiguousarray(B)
            result = (A.T if transpose_a else A).dot(B.T if transpose_b else B)
            if isfinite(vdot(result, result)):
                return result if k > 1 else result + 0.0  # a sum is never -0, though its one term may be
        elif k == inner > 1 and m * n < SMALLEST_POOLED_CELLS and m * k * n <= MOST_TERMS_OF_SMALL_PRODUCT:
            with single_threaded():
                result = (A.T if transpose_a else A) @ (B.T if transpose_b else B)
                if isfinite(vdot(result, result)):
                    return result
    return _methods().multiply(A, B, transpose_a, transpose_b, product_shape(A, B, transpose_a, transpose_b))


def as_written[T](order: str, factors: Iterable[T], multiply: Callable[[T, T], T]) -> T:
    """`order` is a chain's brackets in postfix: each "." takes the next factor, and each "*" multiplies two results."""
    waiting, results = iter(factors), list[T]()
    for step in order:
        if step == ".":
            results.append(next(waiting))
        else:
            results[-2:] = [multiply(*results[-2:])]
    return results[0]


def _chain_shape(order: str, *factors: Matrix) -> Shape:
    return as_written(order, [X.shape for X in factors], _joined)


def is_tiny_chain(factors: Iterable[Matrix]) -> bool:
    return all(max(X.shape) <= LONGEST_TINY_SIDE for X in factors)


def _has_infinity(X: Matrix) -> bool:
    return bool(np.isinf(X if is_dense(X) else X.data).any())


@builtin(effect=Effect.NONE, fresh=True, shape=_chain_shape)
def chain(order: str, /, *factors: Matrix) -> Matrix:
    """A %*% B %*% C ..., bracketed in the cheapest way.

    Infinities do not associate, so they keep the written order unless that would form a huge matrix.
    """
    if is_tiny_chain(factors):
        return as_written(order, factors, matmul)
    from pydml.numerics.products.bracketing import multiply_chain

    _chain_shape(order, *factors)
    result = multiply_chain(factors, matmul)
    if isfinite(result.sum()) or not any(map(_has_infinity, factors)):
        return result
    sizes = []

    def measured(left: Shape, right: Shape) -> Shape:
        sizes.append(left[0] * right[1])
        return _joined(left, right)

    as_written(order, [X.shape for X in factors], measured)
    return as_written(order, factors, matmul) if max(sizes[:-1]) <= MOST_CELLS_FOR_WRITTEN_ORDER else result


def _absent_or_column(vector: Any, rows: int) -> bool:
    return vector is None or (is_dense(vector) and vector.shape == (rows, 1))


@builtin(effect=Effect.NONE, fresh=True)
def normal_product(X: Matrix, V: Matrix, w: Matrix | Scalar | None = None, y: Matrix | Scalar | None = None) -> Matrix:
    """t(X) %*% (w * (X %*% V) - y), where w and y may be left out."""
    rows, vectors = product_shape(X, V)
    columns = _absent_or_column(w, rows) and _absent_or_column(y, rows)
    if columns and X.size > MOST_CELLS_OF_TINY_PRODUCT and (w is None or vectors == 1):
        result = _methods().in_one_pass(X, V, w, y)
        if result is not None:
            return result
    if w is None:
        inner = matmul(X, V)
    else:
        from pydml.builtins.partial_products import masked_product

        inner = masked_product(w, X, V)
    if y is not None:
        from pydml.builtins.operators import subtract

        inner = subtract(inner, y)
    return product(X, inner, True, False)


@builtin(effect=Effect.NONE)
def product_trace(A: Matrix, B: Matrix, /) -> float:
    """trace(A %*% B)."""
    rows, cols = product_shape(A, B)
    if rows != cols:
        require_square(_stand_in((rows, cols)), "trace")
    return float(_diagonal(A, B).sum())


def _diagonal(A: Matrix, B: Matrix) -> Matrix:
    if max(A.shape) <= LONGEST_TINY_SIDE:
        return matmul(A, B).diagonal().reshape(-1, 1).copy()
    return _methods().diagonal_of_product(A, B)


def _diag(X: Matrix) -> Matrix:
    from pydml.builtins.reorganize import diag

    return diag(X)


def _shape_of_diag(shape: Shape) -> Shape:
    rows, cols = shape
    if cols not in (1, rows):
        _diag(_stand_in(shape))
    return rows, rows if cols == 1 else 1


@builtin(effect=Effect.NONE, fresh=True, shape=lambda A, B: _shape_of_diag(product_shape(A, B)))
def product_diagonal(A: Matrix, B: Matrix, /) -> Matrix:
    """diag(A %*% B)."""
    _shape_of_diag(product_shape(A, B))
    return _diag(matmul(A, B)) if B.shape[1] == 1 else _diagonal(A, B)


@builtin(effect=Effect.NONE)
def product_sum(A: Matrix, B: Matrix, /) -> float:
    """sum(A %*% B)."""
    rows, cols = product_shape(A, B)
    if rows * cols > MOST_CELLS_OF_TINY_PRODUCT:
        column_sums, row_sums = matmul(np.ones((1, rows)), A), matmul(B, np.ones((cols, 1)))
        total = float((dense(column_sums)[0] * dense(row_sums)[:, 0]).sum())
        if isfinite(total):  # infinities do not distribute
            return total
    return float(matmul(A, B).sum())


def _only_scales(v: Matrix) -> bool:
    """Whether diag(v) as a factor is a plain scaling, with no question of what zero times NaN gives."""
    return is_dense(v) and v.shape[1] == 1 and len(v) > 2 and bool(v.all()) and isfinite(v.sum())


def _scale_rows_shape(v: Matrix, X: Matrix) -> Shape:
    return _joined(_shape_of_diag(v.shape), X.shape)


@builtin(effect=Effect.NONE, fresh=True, shape=_scale_rows_shape)
def scale_rows(v: Matrix, X: Matrix, /) -> Matrix:
    """diag(v) %*% X."""
    _scale_rows_shape(v, X)
    return _methods().diagonal.scaled(X, v, by_rows=True) if _only_scales(v) else matmul(_diag(v), X)


def _scale_columns_shape(X: Matrix, v: Matrix) -> Shape:
    return _joined(X.shape, _shape_of_diag(v.shape))


@builtin(effect=Effect.NONE, fresh=True, shape=_scale_columns_shape)
def scale_columns(X: Matrix, v: Matrix, /) -> Matrix:
    """X %*% diag(v)."""
    _scale_columns_shape(X, v)
    return _methods().diagonal.scaled(X, v, by_rows=False) if _only_scales(v) else matmul(X, _diag(v))
