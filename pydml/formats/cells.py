"""A matrix as the list of its non-zero cells, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pydml.runtime import memory
from pydml.runtime.matrices import from_cells, is_dense, sparse, suits_sparse
from pydml.runtime.values import Dense, Matrix


class Cells(NamedTuple):
    """Rows and columns count from 0."""

    rows: np.ndarray
    cols: np.ndarray
    values: Dense


NO_CELLS = Cells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def nonzeros(X: Matrix, start: int, stop: int) -> Cells:
    """Those of some rows, in order. Their rows count from `start`."""
    if is_dense(X):
        kept = X[start:stop] != 0
        rows, cols = np.divmod(np.flatnonzero(kept), max(X.shape[1], 1))
        return Cells(rows, cols, X[start:stop][kept])
    S = sparse(X)
    bounds = S.indptr[start : stop + 1]
    stored = slice(bounds[0], bounds[-1])
    kept = S.data[stored] != 0
    rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return Cells(rows[kept], S.indices[stored][kept], S.data[stored][kept])


def extent(parts: Sequence[Cells]) -> tuple[int, int]:
    """The shape of the smallest matrix that holds the cells."""
    rows, cols = (max((int(part[axis].max(initial=-1)) for part in parts), default=-1) + 1 for axis in (0, 1))
    return rows, cols


def count(parts: Sequence[Cells]) -> int:
    return sum(len(part.values) for part in parts)


def assemble(parts: Sequence[Cells], rows: int, cols: int) -> Matrix:
    """The matrix of the cells. Of those that share a position, the last counts."""
    if not suits_sparse(rows, cols, count(parts)):
        X = memory.zeros(rows, cols)
        for part in parts:
            X[part.rows, part.cols] = part.values
        return X
    cells = Cells(*map(np.concatenate, zip(NO_CELLS, *parts, strict=True)))
    S = from_cells(rows, cols, *cells)
    if S.size == len(cells.values):
        return S
    order = np.lexsort((cells.cols, cells.rows))
    last = order[np.append((np.diff(cells.rows[order]) != 0) | (np.diff(cells.cols[order]) != 0), True)]
    return from_cells(rows, cols, *(array[last] for array in cells))
