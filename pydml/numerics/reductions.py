"""Sums, minima and maxima of a matrix, its rows or its columns.

The order of additions depends on the shape alone. Rows are summed pairwise, as NumPy does it. A total is the sum of
the pairwise sums of tiles of whole rows, and a column's sum is that of its sums over blocks of tiles. Fused kernels
follow the same order, so no sum depends on the thread count or on whether a kernel was compiled.
"""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from pydml.numerics.layout import contiguous
from pydml.runtime.intrinsics import advance, sum_by_eights
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Matrix, Sparse

CELLS_PER_TILE = 2048
PAIRWISE_STACK_CELLS = 128
_ROWS_PER_BLOCK = 128
_SECONDS_PER_CELL = 6e-10
_LEAST_CELLS_TO_SPLIT = 1 << 18


class Axis(Enum):
    ALL = "all"
    ROWS = "rows"  # one result for each row
    COLUMNS = "columns"


class Reduction(NamedTuple):
    combine: np.ufunc
    axis: Axis
    averages: bool = False


IDENTITIES: dict[np.ufunc, float] = {np.add: 0.0, np.multiply: 1.0, np.maximum: -np.inf, np.minimum: np.inf}


def tile_rows(cols: int) -> int:
    return max(1, CELLS_PER_TILE // max(1, cols))


def block_rows(cols: int) -> int:
    return tile_rows(cols) * max(1, _ROWS_PER_BLOCK // tile_rows(cols))


def reduce_all(combine: np.ufunc, X: Matrix) -> float:
    if type(X) is not np.ndarray:
        stored = reduce_all(combine, X.data.reshape(-1, 1))  # type: ignore[union-attr]
        return stored if X.nnz == X.shape[0] * X.shape[1] else float(combine(stored, 0.0)) + 0.0  # type: ignore[union-attr]
    if X.size <= CELLS_PER_TILE:
        return float(combine.reduce(X.ravel())) + 0.0 if X.size else IDENTITIES[combine]
    return close_total(combine, _partials(combine, X, tile_rows(X.shape[1]), (1, 2)))


def close_total(combine: np.ufunc, tiles: Dense) -> float:
    return float(combine.reduce(tiles.ravel())) + 0.0


def reduce_rows(combine: np.ufunc, X: Matrix) -> Dense:
    if type(X) is not np.ndarray:
        return _reduce_stored_rows(combine, X)
    if X.size < _LEAST_CELLS_TO_SPLIT:
        return combine.reduce(contiguous(X), 1, keepdims=True, initial=IDENTITIES[combine])
    return _partials(combine, X, 1, (1, 2)).reshape(-1, 1)


def reduce_columns(combine: np.ufunc, X: Matrix) -> Dense:
    if X.shape[1] == 1:
        return np.array([[reduce_all(combine, X)]])
    if type(X) is not np.ndarray:
        return _reduce_stored_columns(combine, X)
    height = block_rows(X.shape[1])
    if len(X) <= height or not X.size:
        return combine.reduce(contiguous(X), 0, keepdims=True, initial=IDENTITIES[combine])
    return reduce_columns(combine, _partials(combine, X, height, 1))


def _partials(combine: np.ufunc, X: Dense, height: int, axes: Any) -> Dense:
    """Reduces each group of `height` rows over `axes` of (group, row, column)."""
    rows, cols = X.shape
    groups = -(-rows // height)
    result = np.empty((groups, cols) if axes == 1 else groups)
    step = max(1, _LEAST_CELLS_TO_SPLIT // (height * cols))  # a strided view is copied this many groups at a time

    def fill(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            part = contiguous(X[first * height : min(stop, first + step) * height])
            whole = len(part) // height
            combine.reduce(part[: whole * height].reshape(whole, height, cols), axes, out=result[first : first + whole])
            if len(part) > whole * height:
                combine.reduce(part[None, whole * height :], axes, out=result[-1:])

    run_ranges(fill, groups, X.size * _SECONDS_PER_CELL)
    return result


def _with_missing_zeros(combine: np.ufunc, stored: Dense, counts: np.ndarray, length: int) -> Dense:
    return np.where(counts < length, combine(stored, 0.0), stored)


def _reduce_stored_rows(combine: np.ufunc, X: Sparse) -> Dense:
    counts = np.diff(X.indptr)
    stored = np.full(X.shape[0], IDENTITIES[combine])
    stored[counts > 0] = combine.reduceat(X.data, X.indptr[:-1][counts > 0])
    return _with_missing_zeros(combine, stored, counts, X.shape[1]).reshape(-1, 1)


def _reduce_stored_columns(combine: np.ufunc, X: Sparse) -> Dense:
    if combine is np.add:
        return (X.T @ np.ones(X.shape[0])).reshape(1, -1)
    stored = np.full(X.shape[1], IDENTITIES[combine])
    combine.at(stored, X.indices, X.data)
    return _with_missing_zeros(combine, stored, np.bincount(X.indices, minlength=X.shape[1]), X.shape[0]).reshape(1, -1)


def short_sum(cells: Any, count: int) -> float:
    """For kernels: NumPy's sum of up to 128 cells."""
    done = count & -8
    total = sum_by_eights(cells, done) if done else 0.0
    for at in range(done, count):
        total += cells[at]
    return total


def pairwise_sum(cells: Any, count: int, stack: Any) -> float:
    """For kernels: NumPy's sum of any number of cells. `stack` holds each open half's size, then its sibling's sum."""
    depth = 0
    while True:
        while count > 128:
            half = count // 2 - count // 2 % 8
            stack[depth] = count - half
            depth, count = depth + 2, half
        total = short_sum(cells, count)
        cells = advance(cells, count)
        while depth > 0 and stack[depth - 2] == 0:
            depth -= 2
            total = stack[depth + 1] + total
        if depth == 0:
            return total
        count = int(stack[depth - 2])
        stack[depth - 2], stack[depth - 1] = 0, total
