"""Matrix decompositions, in SystemDS's conventions."""

from functools import lru_cache

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics.factorizations import eigen_signs, singular_signs
from pydml.numerics.factorizations.elimination import EPSILON, eliminate
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, require_square
from pydml.runtime.numerals import double_text
from pydml.runtime.values import Dense, Matrix, describe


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
        vectors *= eigen_signs.signs(A, vectors)
        return values.reshape(-1, 1), vectors
    roots, basis = np.linalg.eig(A)
    order = roots.real.argsort(kind="stable")
    return roots.real[order].reshape(-1, 1), np.where(roots.imag < 0, -basis.imag, basis.real)[:, order]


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


@lru_cache(maxsize=8)
def _below_diagonal(rows: int, cols: int) -> np.ndarray:
    """A read-only mask, laid over a single line of booleans."""
    line = np.arange(rows + cols) < rows - 1
    return np.lib.stride_tricks.sliding_window_view(line, cols)[:rows][::-1]


def _triangles(packed: Dense) -> tuple[Dense, Dense]:
    """The cells below the diagonal, with ones on it, and the other cells."""
    below = _below_diagonal(*packed.shape)
    lower, upper = np.eye(*packed.shape), packed.copy()
    np.copyto(lower, packed, where=below)
    np.copyto(upper, 0.0, where=below)
    return lower, upper


@builtin("lu", effect=Effect.NONE, fresh=True)
def lu(A: Matrix, /) -> tuple[Matrix, Matrix, Matrix]:
    """The permutation P, unit lower triangular L and upper triangular U with P %*% A equal to L %*% U."""
    packed, swaps, is_singular = eliminate(_finite_square(A, "lu"))
    if is_singular:
        raise DMLError(f"lu cannot decompose {describe(A)} that is singular")
    rows = list(range(len(packed)))
    for row, other in enumerate(swaps):
        rows[row], rows[other] = rows[other], rows[row]
    return np.eye(len(packed)).take(rows, 0), *_triangles(packed)


@builtin("qr", effect=Effect.NONE, fresh=True)
def qr(A: Matrix, /) -> tuple[Matrix, Matrix]:
    """The Householder vectors H (not Q itself) and the upper triangular R, both of the shape of A."""
    A = finite(A, "qr")
    # LAPACK reflects away from a leading cell's sign, and SystemDS counts zero as negative.
    transposed, factors = np.linalg.qr(np.where(A == 0, -0.0, A), "raw")
    H, R = _triangles(transposed.T)
    # LAPACK skips a column that has only zeros to clear, where SystemDS still reflects.
    for at, factor in enumerate(factors.tolist()):
        if not factor and R[at, at]:
            factors[at] = 2
            R[at] *= -1
    H[:, : len(factors)] *= factors
    return H + 0.0, R + 0.0


@builtin("svd", effect=Effect.NONE, fresh=True)
def svd(A: Matrix, /) -> tuple[Matrix, Matrix, Matrix]:
    """The thin U, diagonal S and V with U %*% S %*% t(V) equal to A. The singular values fall."""
    memory.require_room(A.shape[0], A.shape[1], 24.0 * A.shape[0] * A.shape[1])
    cells = finite(A, "svd")
    U, values, transposed = np.linalg.svd(cells, full_matrices=False)
    flips = singular_signs.signs(cells, U, transposed.T)
    return U * flips, np.diag(values), transposed.T * flips
