"""Contingency tables."""

import math

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import layout
from pydml.numerics.lanes import run_if_it_pays
from pydml.numerics.tally import tally
from pydml.runtime import matrices
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.intrinsics import bits_of, double_of
from pydml.runtime.kernels import kernel
from pydml.runtime.numerals import double_text
from pydml.runtime.values import INT, Dense, Matrix, describe

FEW = 32  # Python's own min and max are done with so few before NumPy's have started
JUST_BELOW_ONE = 1 - 2.0**-53  # SystemDS's truncation takes this one double up


@builtin("table", "ctable", effect=Effect.NONE, fresh=True)
def table(
    A: Matrix | float,
    B: Matrix | float,
    /,
    *more: Matrix | float,
    weights: Matrix | float | None = None,
    odim1: int | None = None,
    odim2: int | None = None,
) -> Matrix:
    """Counts the pairs (A[i], B[i]): table(A, B), with optional weights, then optional numbers of rows and columns.

    Indexes are truncated. Pairs that hold NaN or fall outside the given dimensions are left out.

    dml> print(table(matrix("1 2 2", 3, 1), matrix("2 1 1", 3, 1)))
    0.000 1.000
    2.000 0.000
    """
    options = [option for option in (weights, *more, odim1, odim2) if option is not None]
    if len(options) > 4 or (odim1 is None) != (odim2 is None):
        raise DMLError("table takes two sets of indexes, then optional weights, then both dimensions or neither")
    weight = options.pop(0) if len(options) not in (0, 2) else 1.0
    shape = None
    if options:
        rows, cols = (conform(size, INT, "a dimension of table()") for size in options[:2])
        if -1 not in (rows, cols):
            matrices.require_size(rows, cols)
            shape = rows, cols
    return _table(A, B, weight, shape)


def _table(A: Matrix | float, B: Matrix | float, W: Matrix | float, shape: tuple[int, int] | None) -> Matrix:
    given = [operand for operand in (A, B, W) if not isinstance(operand, float | int)]
    for other in given[1:]:
        if other.shape != given[0].shape and not (1 in other.shape and other.shape[::-1] == given[0].shape):
            raise DMLError(f"table needs arguments of one shape, not {describe(given[0])} and {describe(other)}")
    count = given[0].shape[0] * given[0].shape[1] if given else 1
    rows, columns = _indexes(A, count), _indexes(B, count)
    weights = W if type(W) is float else layout.cells_of(W)
    (lowest_row, last_row), (lowest_column, last_column) = _range_of(rows), _range_of(columns)
    has_nan = weights != weights if isinstance(weights, float) else np.isnan(weights).any()
    if not (lowest_row >= 1 and lowest_column >= 1) or has_nan:
        complete = ~(np.isnan(rows) | np.isnan(columns) | np.isnan(weights))
        rows, columns, weights = _kept(complete, rows, columns, weights)
        rows, columns = _from_one(rows), _from_one(columns)
        last_row, last_column = rows.max(initial=0), columns.max(initial=0)
    if shape is None:
        if max(last_row, last_column) >= 2**62:
            raise DMLError(f"the index {double_text(float(max(last_row, last_column)))} is too large for table")
        shape = int(last_row), int(last_column)
    elif last_row >= shape[0] + 1 or last_column >= shape[1] + 1:
        rows, columns, weights = _kept((rows < shape[0] + 1) & (columns < shape[1] + 1), rows, columns, weights)
    return tally(shape, rows, columns, weights) if len(rows) else matrices.all_zeros(*shape)


@kernel
def _find_range(cells: Dense, found: Dense) -> None:
    lowest, highest, gaps = 0x7FF << 52, 0, 0
    for at in range(len(cells)):  # positive doubles are in the order of their bits, and those compare faster
        lowest, highest = min(lowest, bits_of(cells[at])), max(highest, bits_of(cells[at]))
        gaps |= cells[at] != cells[at]
    found[0], found[1] = np.nan if gaps else double_of(lowest), double_of(highest)


def _range_of(indexes: Dense) -> tuple[float, float]:
    """The lowest and highest index. If any is NaN or below 1, it is only certain that the first is too."""
    if len(indexes) <= FEW and (cells := indexes.tolist()):
        return (np.nan if math.isnan(sum(cells)) else min(cells)), max(cells)
    found = np.empty(2)
    if len(indexes) >= layout.SMALL and run_if_it_pays(_find_range, len(indexes) * 1e-9, indexes, found):
        return found[0], found[1]
    return (indexes.min(), indexes.max()) if len(indexes) else (0.0, 0.0)


def _indexes(operand: Matrix | float, count: int) -> Dense:
    return layout.filled(count, 1, operand).ravel() if type(operand) is float else layout.cells_of(operand)


def _from_one(indexes: Dense) -> Dense:
    if (lowest := indexes.min(initial=1)) < JUST_BELOW_ONE:
        raise DMLError(f"the indexes of table start at 1, but one is {double_text(float(lowest))}")
    return np.maximum(indexes, 1)


def _kept(keep: np.ndarray, rows: Dense, columns: Dense, weights: Dense | float) -> tuple[Dense, Dense, Dense | float]:
    return rows[keep], columns[keep], weights if isinstance(weights, float) else weights[keep]
