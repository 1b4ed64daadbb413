"""Rearranging the cells of one matrix."""

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import layout
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Matrix, describe


@builtin("t", effect=Effect.NONE, shape=lambda X: X.shape[::-1])
def transpose(X: Matrix, /) -> Matrix:
    """The transpose.

    dml> print(t(seq(1, 3)))
    1.000 2.000 3.000
    """
    if type(X) is np.ndarray:
        return X.T
    memory.require_room(X.shape[1], X.shape[0], 4.0 * X.shape[1])
    return matrices.settle(X.T)


@builtin("diag", effect=Effect.NONE, fresh=True)
def diag(X: Matrix, /) -> Matrix:
    """The diagonal matrix of a column vector, or the diagonal of a square matrix as a column.

    dml> print(diag(seq(1, 2)))
    1.000 0.000
    0.000 2.000
    """
    rows, cols = X.shape
    if cols != 1:
        if rows != cols:
            hint = "t(v) makes a column of a row vector" if rows == 1 else None
            raise DMLError(f"diag needs a column vector or a square matrix, not {describe(X)}", hint=hint)
        return X.diagonal().copy().reshape(rows, 1)
    cells = matrices.dense(X)[:, 0]
    if matrices.suits_sparse(rows, rows, rows):
        at = cells.nonzero()[0]
        return matrices.from_cells(rows, rows, at, at, cells[at])
    result = np.zeros((rows, rows))
    result.reshape(-1)[:: rows + 1] = cells
    return result


@builtin("rev", effect=Effect.NONE, fresh=True)
def rev(X: Matrix, /) -> Matrix:
    """The rows in reverse order.

    dml> print(t(rev(seq(1, 3))))
    3.000 2.000 1.000
    """
    if is_dense(X) and X.size < layout.SMALL:
        return X[::-1].copy()
    if is_dense(X) and X.shape[1] == 1:
        return layout.contiguous(X[::-1]) if len(X) > 1 else X.copy()
    return layout.take_rows(X, np.arange(X.shape[0] - 1, -1, -1))


@builtin("roll", effect=Effect.NONE, fresh=True)
def roll(X: Matrix, shift: int, /) -> Matrix:
    """The rows moved down by `shift`, with the last ones coming round to the top.

    dml> print(t(roll(seq(1, 3), 1)))
    3.000 1.000 2.000
    """
    cut = -shift % max(1, X.shape[0])
    return layout.join([X[cut:], X[:cut]], 0)


@builtin("lower.tri", effect=Effect.NONE, fresh=True)
def lower_triangle(target: Matrix, diag: bool = False, values: bool = False) -> Matrix:
    """Ones below the diagonal, or with `values` the cells that are there. `diag` includes the diagonal.

    dml> print(lower.tri(target=matrix(5, 2, 2), diag=TRUE, values=TRUE))
    5.000 0.000
    5.000 5.000
    """
    return _triangle(target, np.less_equal if diag else np.less, values)


@builtin("upper.tri", effect=Effect.NONE, fresh=True)
def upper_triangle(target: Matrix, diag: bool = False, values: bool = False) -> Matrix:
    """Ones above the diagonal, or with `values` the cells that are there. `diag` includes the diagonal."""
    return _triangle(target, np.greater_equal if diag else np.greater, values)


def _triangle(X: Matrix, keeps: np.ufunc, values: bool) -> Matrix:
    """`keeps` compares a cell's column with its row."""
    rows, cols = X.shape
    if values and not is_dense(X):
        row_at = matrices.stored_rows(X)
        kept = keeps(X.indices, row_at)
        return matrices.from_cells(rows, cols, row_at[kept], X.indices[kept], X.data[kept])
    result, columns = memory.zeros(rows, cols), np.arange(cols)

    def fill(band: slice) -> None:
        kept = keeps(columns, np.arange(band.start, band.stop)[:, None])
        np.copyto(result[band], X[band] if values else 1.0, where=kept)

    layout.in_bands(fill, result, 2 * layout.SECONDS_PER_CELL)
    return result
