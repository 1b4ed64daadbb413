"""The diagonal of a product, and products with a diagonal matrix."""

import numpy as np

from pydml.numerics.layout import in_bands
from pydml.numerics.products.pieces import spans
from pydml.runtime import memory
from pydml.runtime.matrices import is_dense, settle, stored_rows
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense, Matrix, Sparse

CELLS_OF_PIECE = 1 << 18


def diagonal_of(A: Matrix, B: Matrix) -> Dense:
    """The diagonal of the square matrix A %*% B, as a column."""
    size = A.shape[0]
    if is_dense(A) and is_dense(B):
        out = memory.empty(size, 1)
        pieces = spans(size, min(A.size // CELLS_OF_PIECE, size // 16) + 1)
        run_tasks(
            lambda at: np.einsum("ij,ji->i", A[pieces[at]], B[:, pieces[at]], out=out[pieces[at], 0]), len(pieces)
        )
        return out
    S, other = (B, A) if is_dense(A) else (A, B)
    return _sparse_diagonal(S, other, S is A, size)


def _sparse_diagonal(S: Sparse, other: Matrix, on_left: bool, size: int) -> Dense:
    if not S.nnz:
        return memory.zeros(size, 1)
    rows = stored_rows(S)
    partners = other[S.indices, rows]
    terms = S.data * partners
    if not is_dense(other):
        terms[partners == 0] = 0.0
    return np.bincount(rows if on_left else S.indices, terms, size).astype(float, copy=False).reshape(size, 1)


def scaled(X: Matrix, factors: Dense, by_rows: bool) -> Matrix:
    """X with each row, or each column, multiplied by its cell of the column vector `factors`."""
    if not is_dense(X):
        S: Sparse = X.copy()
        S.data *= np.repeat(factors, np.diff(S.indptr)) if by_rows else factors[S.indices, 0]
        return settle(S)
    out = memory.empty(*X.shape)

    def fill(band: slice) -> None:
        np.multiply(X[band], factors[band] if by_rows else factors.T, out=out[band])
        out[band] += 0.0  # a sum is never -0

    in_bands(fill, X, 1e-9)
    return out
