"""Applying a function to every cell: broadcasting, threads for large operands, and keeping sparse operands sparse."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import csr, dense, is_dense, stored_rows, suits_sparse, with_values
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Matrix, Sparse, describe

# Takes arrays and floats that NumPy can broadcast, and gives an array of floats or booleans.
type OnArrays = Callable[..., Any]
type Shape = tuple[int, int]

LEAST_CELLS_TO_SPLIT = 1 << 16
_CELLS_PER_TILE = 1 << 14
_SECONDS_PER_CELL = 2e-9


def broadcast_shape(left: Shape, right: Shape) -> Shape | None:
    """A vector on the right is repeated, a column with a row gives every pair, and a single cell goes anywhere."""
    if right in (left, (1, 1), (1, left[1]), (left[0], 1)):
        return left
    if left == (1, 1):
        return right
    return (left[0], right[1]) if left[1] == 1 and right[0] == 1 else None


def result_shape(name: str, *operands: Any) -> Shape:
    matrices = [operand for operand in operands if hasattr(operand, "shape")]
    shape = matrices[0].shape
    for other in matrices[1:]:
        combined = broadcast_shape(shape, other.shape)
        if combined is None:
            hint = None
            if broadcast_shape(other.shape, shape):
                hint = "a vector is repeated only when it is the right operand"
            elif other.shape == shape[::-1] or (1 in other.shape and max(other.shape) in shape):
                hint = "is a t() missing?"
            elif name == "*" and shape[1] == other.shape[0]:
                hint = "the matrix product is %*%"
            left = f"a {shape[0]} x {shape[1]} matrix"
            raise DMLError(f"cannot apply {name} cell by cell to {left} and {describe(other)}", hint=hint)
        shape = combined
    return shape


def map_dense(function: OnArrays, shape: Shape, *operands: Dense | float) -> Dense:
    rows, cols = shape
    if rows * cols < LEAST_CELLS_TO_SPLIT:
        return np.ascontiguousarray(function(*operands), np.float64)
    result = memory.empty(rows, cols)
    # The last tile takes in the rows that are left over, since a function may treat a few cells another way.
    height = max(1, _CELLS_PER_TILE // cols)
    tiles, direct = max(1, rows // height), isinstance(function, np.ufunc)

    def fill(start: int, stop: int) -> None:
        for first, last in pairwise((start, stop) if direct else range(start, stop + 1)):
            part = slice(first * height, last * height if last < tiles else rows)
            pieces = [x if isinstance(x, float) or len(x) == 1 else x[part] for x in operands]
            if direct:
                function(*pieces, out=result[part])
            else:
                result[part] = function(*pieces)

    run_ranges(fill, tiles, rows * cols * _SECONDS_PER_CELL)
    return result


def map_cells(function: OnArrays, name: str, *operands: Matrix | float, absorbing: tuple[int, ...] = ()) -> Matrix:
    """`absorbing` lists the operands whose missing cells give zero whatever the others hold, as in a product."""
    shape = result_shape(name, *operands)
    stored = [at for at, x in enumerate(operands) if not isinstance(x, float) and not is_dense(x)]
    full = [at for at in stored if operands[at].shape == shape]  # type: ignore[union-attr]
    sparse_operands: list[Any] = list(operands)
    leading = [at for at in full if at in absorbing]
    if not leading and not (full and _keeps_zeros(function, operands, full)):
        return map_dense(function, shape, *(x if isinstance(x, float) else dense(x) for x in operands))
    if full == [0, 1] and len(operands) == 2 and not _same_pattern(*sparse_operands):
        from pydml.numerics.merging import aligned

        if pair := aligned(sparse_operands[0], sparse_operands[1], 1 not in leading, 0 not in leading):
            return _map_pattern(function, pair[0], pair)
    pattern = (_common_pattern if leading else _joint_pattern)([sparse_operands[at] for at in leading or full])
    return _map_pattern(function, pattern, operands)


def _keeps_zeros(function: OnArrays, operands: tuple[Matrix | float, ...], full: list[int]) -> bool:
    """Whether cells that no sparse operand stores come out as zero."""
    if any(is_dense(x) and x.shape == operands[full[0]].shape for x in operands):  # type: ignore[union-attr]
        return False  # finding out would cost as much as the dense result
    zero = np.zeros((1, 1))
    probes = [zero if at in full else x if isinstance(x, float) else dense(x) for at, x in enumerate(operands)]
    return not np.any(function(*probes))


def _same_pattern(a: Sparse, b: Sparse) -> bool:
    return a is b or (a.nnz == b.nnz and _same_cells(a.indptr, b.indptr) and _same_cells(a.indices, b.indices))


def _same_cells(a: np.ndarray, b: np.ndarray) -> bool:
    return a.__array_interface__ == b.__array_interface__ or np.array_equal(a, b)


def _marks(X: Sparse) -> Sparse:
    return with_values(X, np.ones(X.nnz))


def _common_pattern(operands: list[Sparse]) -> Sparse:
    first, last = operands[0], operands[-1]
    return first if _same_pattern(first, last) else csr(_marks(first).multiply(_marks(last)))


def _joint_pattern(operands: list[Sparse]) -> Sparse:
    pattern = operands[0]
    for other in operands[1:]:
        if not _same_pattern(pattern, other):
            pattern = _marks(pattern) + _marks(other)
    return pattern


def gather(pattern: Sparse, X: Matrix | float) -> Dense | float:
    """The cells of X, broadcast if need be, where `pattern` stores its own: one column, in storage order."""
    if isinstance(X, float):
        return X
    if X.shape == (1, 1):
        return float(X[0, 0])
    if X.shape != pattern.shape:
        vector = dense(X).ravel()
        cells = vector.take(pattern.indices) if X.shape[0] == 1 else np.repeat(vector, np.diff(pattern.indptr))
    elif not is_dense(X) and _same_pattern(pattern, X):
        cells = X.data
    else:
        cells = X[stored_rows(pattern), pattern.indices] if pattern.nnz else np.empty(0)
    return cells.reshape(-1, 1)


def scatter(pattern: Sparse, cells: Dense) -> Matrix:
    """The matrix that holds `cells` where `pattern` stores its own."""
    result = with_values(pattern, cells.ravel())
    if 2 * np.count_nonzero(cells != 0) < len(cells):  # a few stored zeros are cheaper than a pattern of its own
        result = result.copy()
        result.eliminate_zeros()
    return result if suits_sparse(result.shape[0], result.shape[1], result.nnz) else dense(result)


def _map_pattern(function: OnArrays, pattern: Sparse, operands: tuple[Matrix | float, ...]) -> Matrix:
    return scatter(pattern, map_dense(function, (pattern.nnz, 1), *(gather(pattern, x) for x in operands)))
