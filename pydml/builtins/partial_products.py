"""Products of which only some cells are wanted, or which need not be formed. The optimizer substitutes these."""

import numpy as np

from pydml.builtins.indexing import extents
from pydml.builtins.operators import multiply
from pydml.builtins.products import matmul, product, product_shape
from pydml.builtins.registry import Effect, builtin
from pydml.numerics import cellwise
from pydml.runtime.matrices import dense, is_dense, settle
from pydml.runtime.values import Matrix, Value, is_matrix

LEAST_CELLS_TO_REPEAT = 1 << 12


@builtin(effect=Effect.NONE)
def sampling_pattern(mask: Matrix, U: Matrix, V: Matrix, transpose_v: bool, /, *others: Value) -> Value | None:
    """The mask, if `mask * f(U %*% V, others)` can be worked out at its stored cells alone.

    The three operations below then give and take one column of those cells. Given no pattern, they give whole matrices.
    """
    if is_dense(mask) or not is_dense(U) or not is_dense(V):
        return None
    right = V.shape[::-1] if transpose_v else V.shape
    fits = U.shape[1] == right[0] and (U.shape[0], right[1]) == mask.shape
    return mask if fits and all(other.shape == mask.shape for other in others if is_matrix(other)) else None


@builtin(effect=Effect.NONE, fresh=True)
def sampled_product(pattern: object, U: Matrix, V: Matrix, transpose_v: bool, /) -> Matrix:
    if pattern is None:
        return product(U, V, False, transpose_v)
    from pydml.numerics import sampled

    return sampled.sampled_product(pattern, U, V if transpose_v else V.T).reshape(-1, 1)


@builtin(effect=Effect.NONE)
def gather(pattern: object, X: Matrix, /) -> Matrix:
    return X if pattern is None else cellwise.gather(pattern, X)


@builtin(effect=Effect.NONE)
def scatter(pattern: object, cells: Matrix, /) -> Matrix:
    return cells if pattern is None else cellwise.scatter(pattern, cells)


def masked_product(mask: Value, U: Matrix, V: Matrix) -> Matrix:
    """mask * (U %*% V)"""
    pattern = sampling_pattern(mask, U, V, False) if is_matrix(mask) else None
    return scatter(pattern, multiply(gather(pattern, mask), sampled_product(pattern, U, V, False)))


@builtin(effect=Effect.NONE, fresh=True)
def product_part(
    A: Matrix, B: Matrix, row: Value | None, last_row: Value | None, col: Value | None, last_col: Value | None, /
) -> Matrix:
    """(A %*% B)[rows, cols]"""
    rows, cols = extents(np.broadcast_to(0.0, product_shape(A, B)), row, last_row, col, last_col)
    return matmul(A[rows] if is_dense(A) else settle(A[rows]), B[:, cols] if is_dense(B) else settle(B[:, cols]))


@builtin(effect=Effect.NONE, fresh=True, shape=product_shape)
def broadcast_product(A: Matrix, B: Matrix, /) -> Matrix:
    """A %*% B as an operand of a cell-wise operation. A vector times ones is that vector, repeated without copying."""
    if A.shape[1] == 1 == B.shape[0] and A.shape[0] * B.shape[1] >= LEAST_CELLS_TO_REPEAT:
        for ones, vector in sorted([(A, B), (B, A)], key=lambda pair: max(pair[0].shape)):
            if is_dense(ones) and ones[0, 0] == 1 and (ones == 1).all():
                return np.broadcast_to(dense(vector) + 0.0, product_shape(A, B))
    return matmul(A, B)
