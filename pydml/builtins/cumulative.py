"""Cumulative aggregates."""

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics import layout, scans
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.values import Matrix, describe


@builtin("cumsum", effect=Effect.NONE, fresh=True)
def cumsum(X: Matrix, /) -> Matrix:
    """The running sums down each column.

    dml> print(t(cumsum(seq(1, 3))))
    1.000 3.000 6.000
    """
    return scans.scan(dense(X), scans.SUM)


@builtin("cumprod", effect=Effect.NONE, fresh=True)
def cumprod(X: Matrix, /) -> Matrix:
    """The running products down each column."""
    return scans.scan(dense(X), scans.PRODUCT)


@builtin("cummin", effect=Effect.NONE, fresh=True)
def cummin(X: Matrix, /) -> Matrix:
    """The running minimums down each column."""
    return scans.scan(dense(X), scans.MINIMUM)


@builtin("cummax", effect=Effect.NONE, fresh=True)
def cummax(X: Matrix, /) -> Matrix:
    """The running maximums down each column."""
    return scans.scan(dense(X), scans.MAXIMUM)


@builtin("rowcumsum", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_cumsum(X: Matrix, /) -> Matrix:
    """The running sums along each row."""
    return scans.scan(dense(X).T, scans.SUM).T


@builtin("cumsumprod", effect=Effect.NONE, fresh=True)
def cumsumprod(X: Matrix, /) -> Matrix:
    """For X = cbind(Y, W), the column Z with Z[i] = Y[i] + W[i] * Z[i - 1].

    dml> print(t(cumsumprod(matrix("1 1 2 10 3 0", 3, 2))))
    1.000 12.000 3.000
    """
    rows, cols = X.shape
    if cols != 2:
        raise DMLError(f"cumsumprod needs two columns, not {describe(X)}")
    result = memory.empty(rows, 1)
    scans.linear_recurrence.run(rows * 4e-7, layout.contiguous(dense(X)), result)
    return result
