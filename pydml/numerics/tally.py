"""Adding weights into the cells that pairs of indexes name."""

import numpy as np

from pydml.numerics import sorting
from pydml.numerics.layout import CHUNK, SMALL, cells_of, filled, in_chunks
from pydml.runtime import matrices, memory
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import canonical_csr, index_type
from pydml.runtime.values import Dense, Matrix, Sparse

_NO_WEIGHTS = np.empty(0)


def tally(shape: tuple[int, int], rows: Dense, columns: Dense, weights: Dense | float) -> Matrix:
    """The indexes are 1-based doubles that fall within `shape` once truncated. The arrays are contiguous."""
    if not matrices.suits_sparse(*shape, len(rows)):
        return _dense_tally(shape, rows, columns, weights)
    memory.require_room(*shape, 8.0 * shape[0])
    if shape[0] * shape[1] >= 2**63:
        every_weight = np.broadcast_to(weights, len(rows))
        return matrices.from_cells(*shape, rows.astype(np.int64) - 1, columns.astype(np.int64) - 1, every_weight)
    if len(rows) == shape[0] and max(shape) < 2**31 - 1 and _counts_up(rows):
        values = cells_of(filled(len(rows), 1, weights)) if isinstance(weights, float) else weights.copy()
        indices = columns.astype(np.int32)
        indices -= 1
        return canonical_csr(shape, values, indices, np.arange(len(rows) + 1, dtype=np.int32))
    return _sparse_tally(shape, rows, columns, weights)


def _counts_up(rows: Dense) -> bool:
    """Whether the indexes are 1, 2, 3 ..., as in a one-hot encoding."""
    return all(
        (rows[at : at + CHUNK] == np.arange(at + 1.0, min(at + CHUNK, len(rows)) + 1)).all()
        for at in range(0, len(rows), CHUNK)
    )


def _offsets(rows: Dense, columns: Dense, width: int) -> np.ndarray:
    offsets = rows.astype(np.int64)
    offsets *= width
    offsets += columns.astype(np.int64)
    offsets -= width + 1
    return offsets


@kernel
def _add_up(totals: Dense, width: int, rows: Dense, columns: Dense, weights: Dense) -> None:
    for at in range(len(rows)):
        totals[np.uint64((int(rows[at]) - 1) * width + int(columns[at]) - 1)] += weights[at] if len(weights) else 1.0


def _dense_tally(shape: tuple[int, int], rows: Dense, columns: Dense, weights: Dense | float) -> Matrix:
    memory.require_room(*shape)
    each = None if isinstance(weights, float) else weights
    arguments = shape[1], rows, columns, _NO_WEIGHTS if each is None else each
    if len(rows) >= SMALL // 8 and _add_up.pays(len(rows) * 6e-9, _NO_WEIGHTS, *arguments):
        totals = cells_of(filled(*shape, 0.0))
        _add_up(totals, *arguments)
    else:
        totals = np.bincount(_offsets(rows, columns, shape[1]), each, shape[0] * shape[1]).astype(float, copy=False)
    if each is None and weights != 1:
        np.multiply(totals, weights, out=totals, where=totals != 0)
    return totals.reshape(shape)


def _sparse_tally(shape: tuple[int, int], rows: Dense, columns: Dense, weights: Dense | float) -> Sparse:
    offsets = sorting.scratch_integers(len(rows))
    in_chunks(lambda at: np.copyto(offsets[at], _offsets(rows[at], columns[at], shape[1])), len(rows), 3e-9)
    if not (offsets[1:] >= offsets[:-1]).all():
        if isinstance(weights, float):
            sorting.sort_in_place(offsets)
        else:
            order = sorting.stable_order_of_integers(offsets)
            offsets, weights = offsets[order], weights[order]
    index = index_type(*shape, len(rows))
    values, indices, ends = np.empty(len(rows)), np.empty(len(rows), index), np.zeros(shape[0] + 1, index)
    arguments = offsets, _NO_WEIGHTS if isinstance(weights, float) else weights, shape[1], values, indices, ends
    if _compress.pays(len(rows) * 15e-9, *arguments):
        stored = _compress(*arguments)
        values, indices = values[:stored], indices[:stored]
    else:
        starts = sorting.run_starts(offsets)
        lengths = np.diff(starts, append=len(offsets))
        if isinstance(weights, float):
            values = lengths.astype(float)
        else:
            values = np.bincount(np.repeat(np.arange(len(starts)), lengths), weights).astype(float, copy=False)
        row_at, column_at = np.divmod(offsets[starts], shape[1])
        indices = column_at.astype(index)
        np.cumsum(np.bincount(row_at, minlength=shape[0]), out=ends[1:])
    if isinstance(weights, float) and weights != 1:
        values *= weights
    return canonical_csr(shape, values, indices, ends)


@kernel
def _compress(offsets: np.ndarray, weights: Dense, width: int, values: Dense, indices: Dense, ends: Dense) -> int:
    """Makes CSR of sorted offsets, adding up the weights of equal ones. Returns the number of cells stored."""
    stored, row, previous = 0, 0, -1
    for at in range(len(offsets)):
        if offsets[at] != previous:
            previous = offsets[at]
            while previous >= (row + 1) * width:
                row += 1
                ends[row] = stored
            indices[stored] = previous - row * width
            values[stored] = 0.0
            stored += 1
        values[stored - 1] += weights[at] if len(weights) else 1.0
    for later in range(row + 1, len(ends)):
        ends[later] = stored
    return stored
