"""Choosing, ordering and replacing rows, columns and cells."""

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics import layout, searching, sorting
from pydml.runtime import matrices, memory
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.matrices import is_dense
from pydml.runtime.numerals import double_text
from pydml.runtime.values import DOUBLE, FRAME, MATRIX, Dense, Kind, Matrix, Scalar, describe


def _kind_of_target(target: Kind, *_: Kind) -> Kind:
    return target & (MATRIX | FRAME)


@builtin("removeEmpty", effect=Effect.NONE, returns=_kind_of_target)
def remove_empty(
    target: Matrix | Frame, margin: str, select: Matrix | None = None, empty_return: bool = True
) -> Matrix | Frame:
    """Drops the "rows" or "cols" that are all zero, or those where the vector `select` is zero.

    If nothing is left, the result has one row or column of zeros, unless empty.return=FALSE.

    dml> print(t(removeEmpty(target=matrix("4 0 6", 3, 1), margin="rows")))
    4.000 6.000
    """
    if margin not in ("rows", "cols"):
        raise DMLError(f'the margin of removeEmpty must be "rows" or "cols", not {describe(margin)}')
    if isinstance(target, Frame):
        from pydml.frames import selection

        return selection.remove_empty(target, margin, select, empty_return)
    axis = int(margin == "cols")
    length = target.shape[axis]
    if select is not None and select.shape not in ((length, 1), (1, length)):
        wanted = f"one cell for each of the {length} {'columns' if axis else 'rows'} of {describe(target)}"
        raise DMLError(f"select must be a vector with {wanted}, not {describe(select)}")
    kept = (_occupied(target, axis) if select is None else matrices.dense(select).reshape(-1) != 0).nonzero()[0]
    if not len(kept):
        left = int(empty_return)
        return memory.zeros(target.shape[0], left) if axis else memory.zeros(left, target.shape[1])
    if len(kept) == length:
        return target
    return layout.take_columns(target, kept) if axis else layout.take_rows(target, kept)


def _occupied(X: Matrix, axis: int) -> np.ndarray:
    """Whether each row (axis 0) or column (axis 1) holds anything but zeros."""
    if is_dense(X):
        if X.size < layout.SMALL:
            return np.logical_or.reduce(X, 1 - axis)
        return searching.occupied_rows(X.T if axis else X)
    if axis == 0 and X.data.all():
        return X.indptr[1:] != X.indptr[:-1]
    occupied = np.zeros(X.shape[axis], bool)
    occupied[(X.indices if axis else matrices.stored_rows(X))[X.data != 0]] = True
    return occupied


@builtin("order", effect=Effect.NONE, fresh=True)
def order(target: Matrix, by: Matrix | int = 1, decreasing: bool = False, index_return: bool = False) -> Matrix:
    """The rows sorted by one column or a vector of columns; with index.return=TRUE, their numbers instead.

    Ties keep their order, and NaN is the largest value.

    dml> print(t(order(target=matrix("30 10 20", 3, 1), by=1, index.return=TRUE)))
    2.000 3.000 1.000
    """
    numbers = [by] if isinstance(by, int) else layout.cells_of(by).tolist()
    if not numbers:
        raise DMLError(f"order needs a column to sort by, not {describe(by)}")
    for number in numbers:
        if not 1 <= number < target.shape[1] + 1:
            shown = double_text(float(number)).removesuffix(".0")
            raise DMLError(f"cannot order {describe(target)} by column {shown}")
    if target.shape[1] == 1 and not index_return:
        cells = sorting.sorted_copy(_column(target, 1)).reshape(-1, 1)
        return layout.contiguous(cells[::-1]) if decreasing else cells
    positions = sorting.stable_order_by([_column(target, number) for number in numbers], decreasing)
    return (positions + 1.0).reshape(-1, 1) if index_return else layout.take_rows(target, positions)


def _column(X: Matrix, number: float) -> Dense:
    return matrices.dense(X[:, int(number) - 1 : int(number)])[:, 0]


@builtin("replace", effect=Effect.NONE, pattern=Pattern.ROWWISE, returns=_kind_of_target)
def replace(target: Matrix | Frame, pattern: Scalar, replacement: Scalar) -> Matrix | Frame:
    """Puts `replacement` in every cell that equals `pattern`, which may be NaN.

    dml> print(replace(target=matrix("1 NaN", 1, 2), pattern=NaN, replacement=0))
    1.000 0.000
    """
    if isinstance(target, Frame):
        from pydml.frames import selection

        return selection.replace(target, pattern, replacement)
    old = conform(pattern, DOUBLE, "the pattern of replace()")
    new = conform(replacement, DOUBLE, "the replacement of replace()")
    if is_dense(target) or (old == 0 and new != 0):
        return searching.replaced(matrices.dense(target), old, new)
    return matrices.with_values(target, searching.replaced(target.data.reshape(-1, 1), old, new).reshape(-1))


@builtin("contains", effect=Effect.NONE)
def contains(target: Matrix, pattern: Matrix | float) -> bool:
    """Whether any cell equals the number `pattern`, which may be NaN, or any row equals the row vector `pattern`.

    dml> print(contains(target=seq(1, 3), pattern=2))
    TRUE
    """
    if not isinstance(pattern, float):
        if pattern.shape == (1, target.shape[1]):
            return searching.has_row(target, layout.cells_of(pattern))
        if pattern.shape != (1, 1):
            raise DMLError(f"contains cannot look for {describe(pattern)} among the rows of {describe(target)}")
        pattern = float(pattern[0, 0])
    if is_dense(target):
        return searching.has_cell(target, pattern)
    has_gaps = target.nnz < target.shape[0] * target.shape[1]
    return bool(pattern == 0 and has_gaps) or searching.has_cell(target.data.reshape(-1, 1), pattern)


@builtin("rowIndexMax", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_index_max(X: Matrix, /) -> Matrix:
    """The column of each row's largest cell: the last one, if several tie.

    dml> print(rowIndexMax(matrix("7 2 7 1", 1, 4)))
    3.000
    """
    return searching.extreme_columns(_with_columns(X, "rowIndexMax"), 1.0)


@builtin("rowIndexMin", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_index_min(X: Matrix, /) -> Matrix:
    """The column of each row's smallest cell: the last one, if several tie."""
    return searching.extreme_columns(_with_columns(X, "rowIndexMin"), -1.0)


def _with_columns(X: Matrix, operation: str) -> Matrix:
    if not X.shape[1]:
        raise DMLError(f"{operation} needs at least one column, not {describe(X)}")
    return X
