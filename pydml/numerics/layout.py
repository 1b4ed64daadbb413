"""Moving cells without changing them: copies, gathers and joins, threaded where they are large."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from pydml.runtime import matrices, memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import Kernel, kernel
from pydml.runtime.matrices import is_dense
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Matrix, Sparse

SMALL = 1 << 14  # below this many cells, one plain NumPy call is the fastest way
SECONDS_PER_CELL = 1e-9
NARROW = 12  # NumPy's loops over rows this short cost more than the cells do
TILE = 32
BAND_CELLS = 1 << 16
CHUNK = 1 << 15


def in_chunks(task: Callable[[slice], object], length: int, seconds_each: float, longest: int = CHUNK) -> None:
    """Calls the task, on several threads, for slices of range(length) so short that its temporaries stay cached."""

    def run(start: int, stop: int) -> None:
        for at in range(start, stop, longest):
            task(slice(at, min(at + longest, stop)))

    run_ranges(run, length, length * seconds_each)


def in_bands(task: Callable[[slice], object], X: Dense, seconds_per_cell: float) -> None:
    """The same for bands of the rows of X."""
    in_chunks(task, len(X), X.shape[1] * seconds_per_cell, max(1, BAND_CELLS // max(1, X.shape[1])))


def spread(work: Kernel, length: int, seconds: float, *args: Any) -> None:
    """Calls work(start, stop, *args) on ranges that cover range(length)."""
    run_ranges(lambda start, stop: work(start, stop, *args), length, seconds)


def spread_if_it_pays(work: Kernel, length: int, seconds: float, *args: Any) -> bool:
    """Does spread(), unless it is better left to NumPy, which would take about `seconds`."""
    if not work.pays(seconds, 0, length, *args):
        return False
    spread(work, length, seconds, *args)
    return True


def is_transposed(X: Dense) -> bool:
    """Whether the columns of X, and not its rows, lie one after another."""
    return X.flags.f_contiguous and not X.flags.c_contiguous


def contiguous(X: Dense) -> Dense:
    """X itself if it is C-contiguous, and otherwise a copy that is."""
    if X.flags.c_contiguous:
        return X
    if X.size < SMALL:
        return X.copy()
    result = memory.empty(*X.shape)
    paste(result, 0, X)
    return result


def cells_of(X: Matrix) -> Dense:
    """All cells row by row, as a contiguous 1-D array."""
    return contiguous(matrices.dense(X)).reshape(-1)


@kernel
def _paste_transposed(start: int, stop: int, target: Dense, offset: int, source: Dense) -> None:
    for top in range(start, stop, TILE):
        height = min(TILE, stop - top)
        for left in range(0, source.shape[0], TILE):
            width = min(TILE, source.shape[0] - left)
            for row in range(top, top + height):
                into, cells = advance(target[row], offset + left), advance(source[left], row)
                for column in range(width):
                    into[column] = cells[column * source.shape[1]]


@kernel
def _paste_narrow(start: int, stop: int, target: Dense, offset: int, source: Dense) -> None:
    for row in range(start, stop):
        into, cells = advance(target[row], offset), source[row]
        for column in range(source.shape[1]):
            into[column] = cells[column]


def paste(target: Dense, offset: int, source: Dense) -> None:
    """Copies `source` into the C-contiguous `target`, which has as many rows, from column `offset` on."""
    rows, cols = source.shape
    seconds = source.size * SECONDS_PER_CELL
    if source.size >= SMALL:
        if is_transposed(source) and spread_if_it_pays(_paste_transposed, rows, 3 * seconds, target, offset, source.T):
            return
        is_narrow = 1 < cols < min(NARROW, target.shape[1]) and source.flags.c_contiguous
        if is_narrow and spread_if_it_pays(_paste_narrow, rows, 2 * seconds, target, offset, source):
            return
    window = target[:, offset : offset + cols]
    run_ranges(lambda start, stop: np.copyto(window[start:stop], source[start:stop]), rows, seconds)


def filled(rows: int, cols: int, value: float) -> Dense:
    result = memory.empty(rows, cols)
    if result.size < SMALL:
        result.fill(value)
    else:
        cells = result.reshape(-1)
        run_ranges(lambda start, stop: cells[start:stop].fill(value), cells.size, cells.size * SECONDS_PER_CELL / 2)
    return result


def take_rows(X: Matrix, rows: np.ndarray) -> Matrix:
    """The rows at these 0-based positions, as a new matrix."""
    if not is_dense(X):
        return matrices.settle(X[rows])
    if not X.flags.c_contiguous:
        return take_columns(X.T, rows).T if X.flags.f_contiguous and X.size >= SMALL else X[rows]
    if len(rows) * X.shape[1] < SMALL:
        return X.take(rows, 0)
    result = memory.empty(len(rows), X.shape[1])
    seconds = (result.size + 3 * len(rows)) * SECONDS_PER_CELL
    run_ranges(lambda start, stop: X.take(rows[start:stop], 0, result[start:stop], "clip"), len(rows), seconds)
    return result


def take_columns(X: Matrix, columns: np.ndarray) -> Matrix:
    """The columns at these 0-based positions, as a new matrix."""
    if not is_dense(X):
        return matrices.settle(X[:, columns])
    if not X.flags.c_contiguous:
        return take_rows(X.T, columns).T if X.flags.f_contiguous and X.size >= SMALL else X[:, columns]
    if X.shape[0] * len(columns) < SMALL:
        return X.take(columns, 1)
    result = memory.empty(X.shape[0], len(columns))
    seconds = 2 * result.size * SECONDS_PER_CELL
    run_ranges(lambda start, stop: X[start:stop].take(columns, 1, result[start:stop], "clip"), len(result), seconds)
    return result


def join(parts: Sequence[Matrix], axis: int) -> Matrix:
    """A new matrix of the parts, one below (axis 0) or beside (axis 1) the other."""
    starts = [0, *accumulate(part.shape[axis] for part in parts)]
    rows, cols = (parts[0].shape[0], starts[-1]) if axis else (starts[-1], parts[0].shape[1])
    if not all(map(is_dense, parts)) and matrices.suits_sparse(rows, cols, sum(map(count_nonzeros, parts))):
        return _join_sparse([matrices.sparse(part) for part in parts], axis)
    memory.require_room(rows, cols)
    blocks = [matrices.dense(part) for part in parts]
    if rows * cols < SMALL * (1 if axis else len(parts)):
        return np.ascontiguousarray(np.concatenate(blocks, axis))
    result = memory.empty(rows, cols)
    if axis == 0:
        for block, start in zip(blocks, starts, strict=False):
            paste(result[start : start + len(block)], 0, block)
    elif len(parts) > 2 and sum(block.shape[1] == 1 for block in blocks) > len(parts) / 2:
        _join_in_bands(result, blocks)
    else:
        for block, start in zip(blocks, starts, strict=False):
            paste(result, start, block)
    return result


def _join_in_bands(result: Dense, blocks: list[Dense]) -> None:
    """Many thin blocks: a band of the result stays in the cache while all of them are written into it."""

    def fill(band: slice) -> None:
        np.concatenate([block[band] for block in blocks], 1, result[band])

    rows, cols = result.shape
    in_chunks(fill, rows, 2 * cols * SECONDS_PER_CELL, max(256, BAND_CELLS // cols))


def _join_sparse(parts: list[Sparse], axis: int) -> Matrix:
    from scipy.sparse import hstack, vstack

    return matrices.settle((hstack if axis else vstack)(parts, format="csr"))


def count_nonzeros(X: Matrix) -> int:
    """For CSR, the stored cells."""
    return int(np.count_nonzero(X) if is_dense(X) else matrices.sparse(X).nnz)
