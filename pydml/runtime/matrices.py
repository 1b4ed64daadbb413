"""The two storage formats of a matrix, and the choice between them. SciPy is imported only once it is needed."""

from functools import cache
from typing import Any, TypeIs

import numpy as np

from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Dense, Matrix, Sparse, describe


class Thresholds:
    """When CSR pays. Tests lower these to run small programs on sparse storage."""

    least_cells = 1 << 18
    density = 0.08
    huge_cells = 1 << 26  # from here on memory matters more than speed
    huge_density = 0.4


def is_dense(value: object) -> TypeIs[Dense]:
    return type(value) is np.ndarray


def suits_sparse(rows: int, cols: int, nonzeros: float) -> bool:
    """Whether a matrix with this many non-zeros is better stored as CSR."""
    cells = rows * cols
    density = Thresholds.huge_density if cells >= Thresholds.huge_cells else Thresholds.density
    return cells >= Thresholds.least_cells and cols > 1 and nonzeros < density * cells


def dense(X: Matrix) -> Dense:
    if type(X) is np.ndarray:
        return X
    memory.require_room(*X.shape)
    return X.toarray()  # type: ignore[union-attr]


def csr(*args: Any, **options: Any) -> Sparse:
    """SciPy's csr_array(), always of float64."""
    from scipy.sparse import csr_array

    return csr_array(*args, dtype=np.float64, **options)


def sparse(X: Matrix) -> Sparse:
    if not is_dense(X):
        return X
    rows, cols = np.divmod(np.flatnonzero(X != 0), max(1, X.shape[1]))  # several times quicker than SciPy's search
    return canonical_csr(X.shape, X[rows, cols], cols, rows.searchsorted(np.arange(len(X) + 1)))


def canonical_csr(shape: tuple[int, int], values: Dense, columns: np.ndarray, ends: np.ndarray) -> Sparse:
    """The matrix of cells that are in order already, with no two alike. Row i has those from ends[i] to ends[i + 1]."""
    index = index_type(*shape, len(values))
    result = csr((values, columns.astype(index, copy=False), ends.astype(index, copy=False)), shape=shape)
    result.has_canonical_format = True
    return result


def index_type(*sizes: int) -> type[np.signedinteger[Any]]:
    return np.int32 if max(sizes) < 2**31 else np.int64


@cache
def _probes() -> np.ndarray:
    """Places from 0 to 1, evenly spread, with no period for a pattern to share."""
    return np.arange(1, 513) * 0.6180339887498949 % 1.0


def estimate_nonzeros(X: Dense) -> float:
    """From a few hundred cells. X is not empty."""
    probed = X[np.divmod((_probes() * X.size).astype(np.intp), X.shape[1])]
    return X.size * int(np.count_nonzero(probed)) / len(probed)


def settle(X: Any) -> Matrix:
    """Any SciPy result as a DML matrix: canonical CSR, or dense if it is small or has filled up."""
    if is_dense(X):
        return X
    if not suits_sparse(X.shape[0], X.shape[1], X.nnz):
        return dense(X).astype(np.float64, copy=False)
    result = csr(X)
    result.sum_duplicates()
    return result


def from_cells(rows: int, cols: int, row_at: Any, col_at: Any, values: Any) -> Matrix:
    """The matrix with `values` at the given 0-based positions. Values that share a cell are added."""
    if suits_sparse(rows, cols, len(values)):
        memory.require_room(rows, cols, 8.0 * rows)
        index = index_type(rows, cols, len(values))
        return csr((values, (row_at.astype(index, copy=False), col_at.astype(index, copy=False))), shape=(rows, cols))
    memory.require_room(rows, cols)
    flat = np.bincount(row_at.astype(np.intp, copy=False) * cols + col_at, values, rows * cols)
    return flat.astype(np.float64, copy=False).reshape(rows, cols)


def with_values(pattern: Sparse, values: Dense) -> Sparse:
    """A matrix that stores `values` where `pattern` stores its own. The two share their index arrays."""
    result = csr((values, pattern.indices, pattern.indptr), shape=pattern.shape)
    result.has_canonical_format = True
    return result


def stored_rows(X: Sparse) -> np.ndarray:
    """The row of each stored cell."""
    return np.repeat(np.arange(X.shape[0], dtype=X.indices.dtype), np.diff(X.indptr))


def all_zeros(rows: int, cols: int) -> Matrix:
    """Dense unless it is huge: most zero matrices are about to be filled, and untouched pages cost nothing."""
    if rows * cols < Thresholds.huge_cells or cols == 1:
        return memory.zeros(rows, cols)
    memory.require_room(rows, cols, 8.0 * rows)
    return csr((rows, cols))


def require_square(X: Matrix, operation: str) -> None:
    if X.shape[0] != X.shape[1]:
        raise DMLError(f"{operation} needs a square matrix, not {describe(X)}")


def require_size(rows: int, cols: int) -> None:
    if not (0 <= rows <= 2**53 and 0 <= cols <= 2**53):
        raise DMLError(f"a matrix cannot have {rows} rows and {cols} columns")
