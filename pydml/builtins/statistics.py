"""Variances, moments and covariances. Weights count as repetitions."""

import math

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics import layout, moments
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.values import INT, MATRIX, Dense, Matrix, describe


def matching_cells(X: Matrix, other: Matrix, operation: str) -> Dense:
    """The cells of `other`, which must have one for each cell of X."""
    if other.shape != X.shape and not (1 in X.shape and other.shape == X.shape[::-1]):
        raise DMLError(f"{operation} needs arguments of one shape, not {describe(X)} and {describe(other)}")
    return layout.cells_of(other)


def _per_degree_of_freedom(total: float, count: float) -> float:
    return 0.0 if count == 1 else total / (count - 1)


@builtin("var", effect=Effect.NONE)
def var(X: Matrix, /) -> float:
    """The sample variance of all cells, which divides by n - 1. That of a single value is 0.

    dml> print(var(seq(1, 3)))
    1.0
    """
    count = X.shape[0] * X.shape[1]
    return _per_degree_of_freedom(moments.total_squares(X), count) if count else math.nan


@builtin("sd", effect=Effect.NONE)
def sd(X: Matrix, /) -> float:
    """The sample standard deviation of all cells."""
    return math.sqrt(var(X))


def _variances(X: Matrix, axis: int) -> Dense:
    if 0 in X.shape:
        return np.zeros(X.shape[1 - axis])
    return moments.squares(X, axis) / max(1, X.shape[axis] - 1)


@builtin("rowVars", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_vars(X: Matrix, /) -> Matrix:
    """The sample variance of each row."""
    return _variances(X, 1).reshape(-1, 1)


@builtin("colVars", effect=Effect.NONE, fresh=True)
def col_vars(X: Matrix, /) -> Matrix:
    """The sample variance of each column."""
    return _variances(X, 0).reshape(1, -1)


@builtin("rowSds", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_sds(X: Matrix, /) -> Matrix:
    """The sample standard deviation of each row."""
    return np.sqrt(row_vars(X))


@builtin("colSds", effect=Effect.NONE, fresh=True)
def col_sds(X: Matrix, /) -> Matrix:
    """The sample standard deviation of each column."""
    return np.sqrt(col_vars(X))


def weighted_mean(X: Matrix, W: Matrix) -> float:
    weights = matching_cells(X, W, "mean")
    return float(moments.dot(layout.cells_of(X), weights) / weights.sum())


@builtin("moment", "centralMoment", effect=Effect.NONE)
def moment(X: Matrix, weights_or_order: Matrix | int, order: int | None = None, /) -> float:
    """The central moment of a given order, which divides by n: moment(X, 2), or moment(X, W, 2) with weights.

    dml> print(moment(matrix("1 3", 2, 1), 2))
    1.0
    """
    weights = None
    if order is None:
        order = conform(weights_or_order, INT, "the order of moment()")
    else:
        weights = matching_cells(X, conform(weights_or_order, MATRIX, "the weights of moment()"), "moment")
    if not 2 <= order <= 4:
        raise DMLError(f"the order of a moment must be 2, 3 or 4, not {order}")
    cells = layout.cells_of(X)
    if not len(cells):
        return math.nan
    if weights is None and order == 2:
        return moments.comoment(cells, cells) / len(cells)
    deviations = moments.centred(cells, weights)[1]
    terms = deviations.copy() if weights is None else deviations * weights
    for _ in range(order - 2):
        terms *= deviations
    return float(moments.dot(terms, deviations) / (len(cells) if weights is None else weights.sum()))


@builtin("cov", effect=Effect.NONE)
def cov(X: Matrix, Y: Matrix, W: Matrix | None = None, /) -> float:
    """The sample covariance of two vectors, which divides by n - 1, with optional weights.

    dml> print(cov(seq(1, 3), seq(6, 2, -2)))
    -2.0
    """
    if 1 not in X.shape:
        raise DMLError(f"cov needs two vectors, not {describe(X)}")
    x, y = layout.cells_of(X), matching_cells(X, Y, "cov")
    if not len(x):
        return math.nan
    if W is None:
        return _per_degree_of_freedom(moments.comoment(x, y), len(x))
    weights = matching_cells(X, W, "cov")
    total = moments.dot(moments.centred(x, weights)[1] * weights, moments.centred(y, weights)[1])
    return _per_degree_of_freedom(total, float(weights.sum()))
