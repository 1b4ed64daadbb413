"""Sums, means, products and extremes: of a whole matrix, of each row, and of each column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics.reductions import Axis, Reduction, reduce_all, reduce_columns, reduce_rows
from pydml.runtime.values import Dense, Matrix

_SHAPES: dict[Axis, Any] = {
    Axis.ALL: lambda X: (1, 1),
    Axis.ROWS: lambda X: (X.shape[0], 1),
    Axis.COLUMNS: lambda X: (1, X.shape[1]),
}


def _aggregate(*names: str, combine: np.ufunc, axis: Axis, averages: bool = False) -> Callable[[Any], Any]:
    pattern = Pattern.ROWWISE if axis is Axis.ROWS else Pattern.AGGREGATE
    formula = Reduction(combine, axis, averages)
    return builtin(*names, effect=Effect.NONE, pattern=pattern, fresh=True, shape=_SHAPES[axis], formula=formula)


@_aggregate(combine=np.add, axis=Axis.ALL)
def total(X: Matrix, /) -> float:
    return reduce_all(np.add, X)


@builtin("sum", effect=Effect.NONE)
def sum_of(X: Matrix | float, /) -> float:
    """The sum of all cells, added pairwise.

    dml> print(sum(seq(1, 4)))
    10.0
    """
    return X if isinstance(X, float) else total(X)


@_aggregate(combine=np.add, axis=Axis.ALL, averages=True)
def average(X: Matrix, /) -> float:
    cells = X.shape[0] * X.shape[1]
    return reduce_all(np.add, X) / cells if cells else np.nan


@builtin("mean", "avg", effect=Effect.NONE)
def mean(X: Matrix | float, W: Matrix | None = None, /) -> float:
    """The mean of all cells, weighted by W if it is given."""
    if isinstance(X, float):
        return X
    if W is None:
        return average(X)
    from pydml.builtins.statistics import weighted_mean

    return weighted_mean(X, W)


@_aggregate("prod", combine=np.multiply, axis=Axis.ALL)
def product_of_cells(X: Matrix, /) -> float:
    """The product of all cells."""
    return reduce_all(np.multiply, X)


@_aggregate(combine=np.maximum, axis=Axis.ALL)
def largest(X: Matrix, /) -> float:
    return reduce_all(np.maximum, X)


@_aggregate(combine=np.minimum, axis=Axis.ALL)
def smallest(X: Matrix, /) -> float:
    return reduce_all(np.minimum, X)


@_aggregate("rowSums", combine=np.add, axis=Axis.ROWS)
def row_sums(X: Matrix, /) -> Dense:
    """The sum of each row, as a column."""
    return reduce_rows(np.add, X)


@_aggregate("rowMeans", combine=np.add, axis=Axis.ROWS, averages=True)
def row_means(X: Matrix, /) -> Dense:
    """The mean of each row, as a column."""
    return reduce_rows(np.add, X) / max(1, X.shape[1])


@_aggregate("rowProds", combine=np.multiply, axis=Axis.ROWS)
def row_products(X: Matrix, /) -> Dense:
    """The product of each row, as a column."""
    return reduce_rows(np.multiply, X)


@_aggregate("rowMaxs", combine=np.maximum, axis=Axis.ROWS)
def row_maxima(X: Matrix, /) -> Dense:
    """The largest cell of each row, as a column."""
    return reduce_rows(np.maximum if X.shape[1] else np.add, X)


@_aggregate("rowMins", combine=np.minimum, axis=Axis.ROWS)
def row_minima(X: Matrix, /) -> Dense:
    """The smallest cell of each row, as a column."""
    return reduce_rows(np.minimum if X.shape[1] else np.add, X)


@_aggregate("colSums", combine=np.add, axis=Axis.COLUMNS)
def column_sums(X: Matrix, /) -> Dense:
    """The sum of each column, as a row."""
    return reduce_columns(np.add, X)


@_aggregate("colMeans", combine=np.add, axis=Axis.COLUMNS, averages=True)
def column_means(X: Matrix, /) -> Dense:
    """The mean of each column, as a row. With no rows it is 0, as are colMaxs and colMins."""
    return reduce_columns(np.add, X) / max(1, X.shape[0])


@_aggregate("colProds", combine=np.multiply, axis=Axis.COLUMNS)
def column_products(X: Matrix, /) -> Dense:
    """The product of each column, as a row."""
    return reduce_columns(np.multiply, X)


@_aggregate("colMaxs", combine=np.maximum, axis=Axis.COLUMNS)
def column_maxima(X: Matrix, /) -> Dense:
    """The largest cell of each column, as a row."""
    return reduce_columns(np.maximum if X.shape[0] else np.add, X)


@_aggregate("colMins", combine=np.minimum, axis=Axis.COLUMNS)
def column_minima(X: Matrix, /) -> Dense:
    """The smallest cell of each column, as a row."""
    return reduce_columns(np.minimum if X.shape[0] else np.add, X)
