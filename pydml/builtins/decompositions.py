"""Matrix decompositions, in SystemDS's conventions."""

from __future__ import annotations

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import eigen_signs
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, require_square
from pydml.runtime.numerals import double_text
from pydml.runtime.values import Dense, Matrix, describe

EPSILON = 2.0**-52
LARGEST_PLAIN_LU = 100  # up to here, a loop of NumPy calls is done long before SciPy is imported


def finite(X: Matrix, operation: str) -> Dense:
    A = dense(X)
    if not np.isfinite(A).all():
        raise DMLError(f"{operation} needs finite numbers, but {describe(A)} holds NaN or Inf")
    return A


def _finite_square(X: Matrix, operation: str) -> Dense:
    require_square(X, operation)
    return finite(X, operation)


def _is_symmetric(A: Dense, tolerance: float) -> bool:
    return bool((A == A.T).all() or abs(A - A.T).max() <= tolerance * abs(A).max())


@builtin("cholesky", effect=Effect.NONE, fresh=True)
def cholesky(A: Matrix, /) -> Matrix:
    """The lower triangular L with L %*% t(L) equal to a symmetric, positive definite matrix.

    dml> print(cholesky(matrix("4 2 2 2", 2, 2)))
    2.000 0.000
    1.000 1.000
    """
    A = _finite_square(A, "cholesky")
    if not _is_symmetric(A, 1e-6):
        raise DMLError(f"cholesky needs a symmetric matrix, and {describe(A)} is not")
    try:
        return np.linalg.cholesky(A.T)
    except np.linalg.LinAlgError:
        raise DMLError(f"cholesky needs a positive definite matrix, and {describe(A)} is not") from None


@builtin("eigen", effect=Effect.NONE, fresh=True)
def eigen(A: Matrix, /) -> tuple[Matrix, Matrix]:
    """The eigenvalues as a rising column, and the unit eigenvectors as the columns of a matrix.

    A complex pair gives its real part twice, with the real and the imaginary part of its vector.
    """
    A = _finite_square(A, "eigen")
    if _is_symmetric(A, 1e-13):
        values, vectors = np.linalg.eigh(A)
        values[abs(values) < EPSILON / 2 * abs(values).max(initial=0)] = 0
        if 0 < len(A) <= eigen_signs.LARGEST_ORDER:
            vectors *= eigen_signs.signs(A, vectors)
        return values.reshape(-1, 1), vectors
    values, vectors = np.linalg.eig(A)
    order = values.real.argsort(kind="stable")
    return values.real[order].reshape(-1, 1), np.where(values.imag < 0, -vectors.imag, vectors.real)[:, order]


@builtin("sqrtMatrixJava", effect=Effect.NONE, fresh=True)
def matrix_square_root(A: Matrix, /) -> Matrix:
    """The symmetric S with S %*% S equal to a symmetric matrix that has no negative eigenvalue."""
    A = _finite_square(A, "sqrtMatrixJava")
    if not _is_symmetric(A, 1e-13):
        raise DMLError(f"sqrtMatrixJava needs a symmetric matrix, and {describe(A)} is not")
    values, vectors = np.linalg.eigh(A)
    if len(A) and values[0] < -len(A) * EPSILON * values[-1]:
        raise DMLError(f"a matrix with the eigenvalue {double_text(float(values[0]))} has no real square root")
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def eliminate(A: Dense) -> tuple[Dense, list[int], bool]:
    """L and U in one array, the row swapped with each row in turn, and whether a pivot is mere rounding error."""
    size = len(A)
    if size > LARGEST_PLAIN_LU:
        from scipy.linalg.lapack import dgetrf

        packed, pivots, _ = dgetrf(A)
        swaps = pivots.tolist()
    else:
        packed, swaps = A.copy(), []
        for k in range(size):
            swaps.append(k + int(abs(packed[k:, k]).argmax()))
            if swaps[k] != k:
                packed[k], packed[swaps[k]] = packed[swaps[k]], packed[k].copy()
            if packed[k, k] and k + 1 < size:
                packed[k + 1 :, k] /= packed[k, k]
                packed[k + 1 :, k + 1 :] -= packed[k + 1 :, k, None] * packed[k, k + 1 :]
    cancelled = np.tril(abs(packed * packed.T), -1).sum(1)
    return packed, swaps, bool((abs(packed.diagonal()) <= size * EPSILON * cancelled).any())


@builtin("lu", effect=Effect.NONE, fresh=True)
def lu(A: Matrix, /) -> tuple[Matrix, Matrix, Matrix]:
    """The permutation P, unit lower triangular L and upper triangular U with P %*% A equal to L %*% U."""
    packed, swaps, is_singular = eliminate(_finite_square(A, "lu"))
    if is_singular:
        raise DMLError(f"lu cannot decompose {describe(A)} that is singular")
    rows, identity = list(range(len(packed))), np.eye(len(packed))
    for row, other in enumerate(swaps):
        rows[row], rows[other] = rows[other], rows[row]
    return identity[rows], np.tril(packed, -1) + identity, np.triu(packed)


@builtin("qr", effect=Effect.NONE, fresh=True)
def qr(A: Matrix, /) -> tuple[Matrix, Matrix]:
    """The Householder vectors H (not Q itself) and the upper triangular R, both of the shape of A."""
    A = finite(A, "qr")
    # LAPACK reflects away from a leading cell's sign, and SystemDS counts zero as negative.
    transposed, factors = np.linalg.qr(np.where(A == 0, -0.0, A), "raw")
    at = np.arange(len(factors))
    H, R = np.tril(transposed.T, -1), np.triu(transposed.T)
    H[at, at] = 1
    # LAPACK skips a column that has only zeros to clear, where SystemDS still reflects.
    skipped = at[(factors == 0) & (R[at, at] != 0)]
    factors[skipped] = 2
    R[skipped] *= -1
    H[:, : len(at)] *= factors
    return H + 0.0, R + 0.0


@builtin("svd", effect=Effect.NONE, fresh=True)
def svd(A: Matrix, /) -> tuple[Matrix, Matrix, Matrix]:
    """The thin U, diagonal S and V with U %*% S %*% t(V) equal to A. The singular values fall."""
    memory.require_room(A.shape[0], A.shape[1], 24.0 * A.shape[0] * A.shape[1])
    from pydml.numerics.singular_signs import signs

    cells = finite(A, "svd")
    U, values, transposed = np.linalg.svd(cells, full_matrices=False)
    flips = signs(cells, U, transposed.T)
    return U * flips, np.diag(values), transposed.T * flips
