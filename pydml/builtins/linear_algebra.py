"""Determinants, inverses and linear systems."""

from __future__ import annotations

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.matrices import require_square
from pydml.runtime.values import Matrix


@builtin("trace", "tr", effect=Effect.NONE)
def trace(X: Matrix, /) -> float:
    """The sum of the main diagonal of a square matrix.

    dml> print(trace(matrix("1 2 3 4", rows=2, cols=2)))
    5.0
    """
    require_square(X, "trace")
    return float(X.diagonal().sum())
