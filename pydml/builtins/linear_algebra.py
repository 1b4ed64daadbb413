"""Determinants, inverses and linear systems."""

import math

import numpy as np

from pydml.builtins.decompositions import finite
from pydml.builtins.registry import Effect, builtin
from pydml.numerics.factorizations.elimination import EPSILON, eliminate
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense, require_square
from pydml.runtime.values import Dense, Matrix, describe

SUSPECT_CONDITION = 1e14


@builtin("trace", "tr", effect=Effect.NONE)
def trace(X: Matrix, /) -> float:
    """The sum of the main diagonal of a square matrix.

    dml> print(trace(matrix("1 2 3 4", rows=2, cols=2)))
    5.0
    """
    require_square(X, "trace")
    return float(X.diagonal().sum())


@builtin("det", effect=Effect.NONE)
def det(A: Matrix, /) -> float:
    """The determinant of a square matrix.

    dml> print(det(matrix("1 2 3 4", 2, 2)))
    -2.0
    """
    require_square(A, "det")
    packed, swaps, is_singular = eliminate(dense(A))
    sign = (-1.0) ** sum(row != other for row, other in enumerate(swaps))
    return 0.0 if is_singular else sign * math.prod(packed.diagonal().tolist())


@builtin("solve", effect=Effect.NONE, fresh=True)
def solve(A: Matrix, B: Matrix, /) -> Matrix:
    """The X with A %*% X equal to B, or closest to it in least squares if A has more rows than columns.

    dml> print(t(solve(matrix("2 0 0 4", 2, 2), matrix("1 1", 2, 1))))
    0.500 0.250
    """
    rows, cols = A.shape
    if rows != B.shape[0]:
        raise DMLError(f"cannot solve {describe(A)} for {describe(B)}: {rows} rows against {B.shape[0]}")
    if rows < cols:
        raise DMLError(f"cannot solve {describe(A)}: it has fewer equations than unknowns")
    if rows == cols:
        return _solve_square(dense(A), dense(B), "solve")
    R = np.asarray(np.linalg.qr(np.hstack([finite(A, "solve"), dense(B)]), "r"))[:cols]
    if (abs(R.diagonal()) <= rows * EPSILON * abs(R[:, :cols]).max(0, initial=0)).any():
        raise _singular(A, "solve")
    return np.linalg.solve(R[:, :cols], R[:, cols:])


@builtin("inv", "inverse", effect=Effect.NONE, fresh=True)
def inv(A: Matrix, /) -> Matrix:
    """The inverse of a square matrix."""
    require_square(A, "inv")
    return _solve_square(dense(A), np.eye(A.shape[0]), "invert")


def _solve_square(A: Dense, B: Dense, verb: str) -> Dense:
    try:
        X = np.asarray(np.linalg.solve(A, B), np.float64)
    except np.linalg.LinAlgError:
        if np.isfinite(A).all():
            raise _singular(A, verb) from None
        return np.full(B.shape, np.nan)
    # Rounding can hide a zero pivot. If the system has no solution, the answer is then huge.
    wanted = np.vdot(B, B)
    if np.vdot(A, A) * np.vdot(X, X) > SUSPECT_CONDITION**2 * wanted and eliminate(A).is_singular:
        raise _singular(A, verb)
    return X


def _singular(A: Matrix, verb: str) -> DMLError:
    hint = "some columns depend on the others: drop them, or add a small number to the diagonal"
    return DMLError(f"cannot {verb} {describe(A)} that is singular", hint=hint)
