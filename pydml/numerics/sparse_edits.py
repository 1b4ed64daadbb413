"""Writing into CSR matrices, where moving the stored cells for each write would make a loop of writes quadratic."""

import threading
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from pydml.runtime.matrices import canonical_csr, csr, dense, settle, stored_rows, suits_sparse
from pydml.runtime.values import Matrix, Sparse

MOST_CELLS_TO_DEFER = 1 << 12

_ARRAYS = ("data", "indices", "indptr")
_merging = threading.RLock()


class EditedCSR(csr_array):
    """A CSR array that notes small writes, and merges them in when anything next asks for its arrays.

    The arrays themselves are never changed, so other matrices may share them.
    """

    def write_cell(self, row: int, col: int, value: float) -> None:
        if "edits" not in vars(self):
            self.unedited = csr(tuple(self.__dict__.pop(name) for name in _ARRAYS), shape=self.shape)
            self.edits: dict[tuple[int, int], float] = {}
        self.edits[row, col] = value

    def __getattr__(self, name: str) -> Any:
        if name not in _ARRAYS:
            raise AttributeError(name)
        with _merging:
            if "edits" in vars(self):
                merged = _with_edits(self.unedited, self.edits)
                self.__dict__.update({array: getattr(merged, array) for array in _ARRAYS})
                del self.edits, self.unedited
        return vars(self)[name]


def read_cell(X: Sparse, row: int, col: int) -> float:
    with _merging:
        if "edits" in vars(X):
            return X.edits[row, col] if (row, col) in X.edits else read_cell(X.unedited, row, col)
    start, stop = X.indptr[row : row + 2]
    at = start + X.indices[start:stop].searchsorted(col)
    return float(X.data[at]) if at < stop and X.indices[at] == col else 0.0


def read_block(X: Sparse, rows: slice, cols: slice) -> Matrix:
    if rows.stop - rows.start == cols.stop - cols.start == 1:
        return np.full((1, 1), read_cell(X, rows.start, cols.start))
    if rows.stop - rows.start == 1 and X.shape[1] <= MOST_CELLS_TO_DEFER * 16:
        start, stop = X.indptr[rows.start : rows.stop + 1]
        line = np.zeros((1, X.shape[1]))
        line[0, X.indices[start:stop]] = X.data[start:stop]
        return line[:, cols]
    if cols.stop - cols.start < X.shape[1]:
        return settle(X[rows, cols])
    ends = X.indptr[rows.start : rows.stop + 1]
    stored = slice(ends[0], ends[-1])
    part = canonical_csr((len(ends) - 1, X.shape[1]), X.data[stored], X.indices[stored], ends - ends[0])
    return part if suits_sparse(len(ends) - 1, X.shape[1], part.nnz) else dense(part)


def _merged(X: Sparse, kept: np.ndarray, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> Sparse:
    """The `kept` cells of X, and new ones elsewhere."""
    all_rows = np.concatenate([stored_rows(X)[kept], rows], dtype=X.indices.dtype)
    all_cols = np.concatenate([X.indices[kept], cols], dtype=X.indices.dtype)
    result = csr((np.concatenate([X.data[kept], values]), (all_rows, all_cols)), shape=X.shape)
    result.eliminate_zeros()
    return result


def _with_edits(X: Sparse, edits: dict[tuple[int, int], float]) -> Sparse:
    rows, cols = np.array(list(edits), X.indices.dtype).T
    marks = csr((np.ones(len(rows)), (rows, cols)), shape=X.shape)
    kept = np.asarray(marks[stored_rows(X), X.indices]) == 0 if X.nnz else np.zeros(0, bool)
    return _merged(X, kept, rows, cols, np.array(list(edits.values())))


def write_block(X: Sparse, owned: bool, rows: slice, cols: slice, value: Matrix | float) -> Sparse:
    if isinstance(value, float):
        value = np.full((rows.stop - rows.start, cols.stop - cols.start), value)
    if value.shape[0] * value.shape[1] > MOST_CELLS_TO_DEFER:
        row_of, block = stored_rows(X), coo_array(value)
        inside = (row_of >= rows.start) & (row_of < rows.stop) & (X.indices >= cols.start) & (X.indices < cols.stop)
        return _merged(X, ~inside, block.row + rows.start, block.col + cols.start, block.data)
    result = X if owned and type(X) is EditedCSR else EditedCSR(X)
    for row, line in enumerate(dense(value).tolist(), rows.start):
        for col, cell in enumerate(line, cols.start):
            result.write_cell(row, col, cell)
    return result
