"""Choosing a product's method from how its operands are stored."""

from collections.abc import Callable
from math import isfinite

import numpy as np

from pydml.numerics.products import dense, diagonal, mixed, sweep
from pydml.runtime import blas
from pydml.runtime.matrices import all_zeros, is_dense, sparse
from pydml.runtime.values import Dense, Matrix

# SystemDS stores a matrix as sparse below this density, whatever its size, so that its zeros times NaN give 0.
# Scripts rely on that when they select rows or columns of incomplete data with a matrix from table().
DENSITY_THAT_SKIPS_ZEROS = 0.4


def _skips_zeros(X: Matrix) -> bool:
    return is_dense(X) and X.shape[1] > 1 and int(np.count_nonzero(X != 0)) < DENSITY_THAT_SKIPS_ZEROS * X.size


def _again_skipping_zeros(compute: Callable[[Matrix, Matrix], Matrix], A: Matrix, B: Matrix, result: Matrix) -> Matrix:
    """`result`, which is not finite, or that of a second try with the operands that are mostly zero made sparse."""
    left, right = (sparse(X) if _skips_zeros(X) else X for X in (A, B))
    return result if left is A and right is B else compute(left, right)


def _by_storage(A: Matrix, B: Matrix, transpose_a: bool, transpose_b: bool) -> Matrix:
    if is_dense(A):
        return dense.multiply(A, B) if is_dense(B) else mixed.dense_times_sparse(A, B, transpose_b)
    if is_dense(B):
        return mixed.sparse_times_dense(A, transpose_a, B)
    from pydml.numerics.products import sparse as both_sparse

    return both_sparse.multiply(A, B, transpose_a, transpose_b)


def _inner_places_used(A: Dense, B: Dense) -> slice | np.ndarray | None:
    """If the much smaller operand picks out a few rows or columns of the other, which those are."""
    small, large = (B, A) if B.size < A.size else (A.T, B)
    if 8 * small.size > large.size or (small[0, 0] and small[-1, -1]) or not _skips_zeros(B if small is B else A):
        return None
    used = np.flatnonzero(small != 0) // small.shape[1]
    if len(used) and 2 * (used[-1] - used[0]) < len(small):
        return slice(used[0], used[-1] + 1)
    return np.unique(used) if 0 < 16 * len(used) <= len(small) else None


def _may_have_spread(C: Dense, A: Matrix, B: Matrix) -> bool:
    """Whether a NaN or infinity met a dense operand's zeros. It would have spoilt a whole row or column of C."""
    if is_dense(A) and not isfinite(C[0].sum()):
        return True
    if not is_dense(B) or C.shape[1] == 1 or (B.size < len(C) and not _skips_zeros(B)):
        return False
    return not isfinite(C[:, 0].sum())


def multiply(A: Matrix, B: Matrix, transpose_a: bool, transpose_b: bool, shape: tuple[int, int]) -> Matrix:
    """The product, which is known to have this shape."""
    if 0 in A.shape or 0 in B.shape:
        return all_zeros(*shape)
    if transpose_a and is_dense(A):
        A, transpose_a = A.T, False
    if transpose_b and is_dense(B):
        B, transpose_b = B.T, False
    if is_dense(A) and is_dense(B) and (used := _inner_places_used(A, B)) is not None:
        result: Matrix = dense.multiply(A[:, used], B[used])
    else:
        result = _by_storage(A, B, transpose_a, transpose_b)
    if is_dense(result) and _may_have_spread(result, A, B):
        return _again_skipping_zeros(lambda A, B: _by_storage(A, B, transpose_a, transpose_b), A, B, result)
    return result


def diagonal_of_product(A: Matrix, B: Matrix) -> Matrix:
    result = diagonal.diagonal_of(A, B)
    return result if isfinite(result.sum()) else _again_skipping_zeros(diagonal.diagonal_of, A, B, result)


def in_one_pass(X: Matrix, V: Matrix, w: Dense | None, y: Dense | None) -> Dense | None:
    """t(X) %*% (w * (X %*% V) - y) for column vectors w and y, or None if separate products serve better."""
    if not is_dense(V) or 0 in X.shape or 0 in V.shape:
        return None
    if is_dense(X):
        if not sweep.suits(X, V.shape[1]):
            return None
        with blas.single_threaded():
            result = sweep.normal_product(X, V, w, y)
    elif V.shape[1] == 1:
        result = mixed.normal_product(X, V, w, y)
    else:
        return None
    return result if isfinite(result.sum()) else None  # the separate operations know what zero times NaN gives
