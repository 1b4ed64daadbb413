"""Variances and covariances, computed on cache-sized tiles whose results are then merged.

Cells are measured from the first one before they are averaged, so that a constant has a variance of exactly 0.
"""

from typing import Any

import numpy as np

from pydml.numerics.layout import BAND_CELLS, NARROW, is_transposed
from pydml.numerics.reductions import PAIRWISE_STACK_CELLS, pairwise_sum
from pydml.runtime import matrices
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import is_dense
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Matrix, Sparse

LONGEST_BLAS_DOT = 1 << 13  # BLAS threads longer ones, and its result then depends on the thread count
TILE = 1 << 11
WIDEST_TILE = 1 << 10
SECONDS_PER_CELL = 1.5e-9


def dot(x: Dense, y: Dense) -> float:
    if len(x) <= LONGEST_BLAS_DOT:
        return float(x.dot(y))
    whole = len(x) - len(x) % LONGEST_BLAS_DOT
    left, right = x[:whole].reshape(-1, 1, LONGEST_BLAS_DOT), y[:whole].reshape(-1, LONGEST_BLAS_DOT, 1)
    return float((left @ right).sum() + x[whole:].dot(y[whole:]))


def centred(x: Dense, weights: Dense | None = None) -> tuple[float, Dense]:
    """The mean of a vector that is not empty, and the deviations from it."""
    deviations = x - x[0]
    offset = np.add.reduce(deviations) / len(x) if weights is None else dot(deviations, weights) / weights.sum()
    deviations -= offset
    return x[0] + offset, deviations


@kernel
def _measure(start: int, stop: int, x: Dense, y: Dense, is_square: bool, found: Dense, scratch: Dense) -> None:
    """The comoment and the two means of each tile."""
    terms, stack = advance(scratch, PAIRWISE_STACK_CELLS), advance(scratch, 0)
    for tile in range(start, stop):
        count = min(TILE, len(x) - tile * TILE)
        a, b = advance(x, tile * TILE), advance(y, tile * TILE)
        a_mean = _mean(a, count, terms, stack)
        b_mean = a_mean if is_square else _mean(b, count, terms, stack)
        for at in range(count):
            terms[at] = (a[at] - a_mean) * (b[at] - b_mean)
        found[0, tile], found[1, tile], found[2, tile] = 0.0 + pairwise_sum(terms, count, stack), a_mean, b_mean


def _mean(cells: Any, count: int, terms: Any, stack: Any) -> float:
    first = cells[0]
    for at in range(count):
        terms[at] = cells[at] - first
    return first + (0.0 + pairwise_sum(terms, count, stack)) / count


def _measure_with_numpy(start: int, stop: int, x: Dense, y: Dense, found: Dense) -> None:
    whole = min(stop, len(x) // TILE)
    for first, last in ((start, whole), (max(start, whole), stop)):
        if first < last:
            a, b = (cells[first * TILE : last * TILE].reshape(last - first, -1) for cells in (x, y))
            a_mean, b_mean = (t[:, :1] + (t - t[:, :1]).sum(1, keepdims=True) / t.shape[1] for t in (a, b))
            found[:, first:last] = ((a - a_mean) * (b - b_mean)).sum(1), a_mean[:, 0], b_mean[:, 0]


def comoment(x: Dense, y: Dense) -> float:
    """The sum of the products of the deviations of two vectors that are not empty."""
    if len(x) <= TILE:
        dx = centred(x)[1]
        return dot(dx, dx if x is y else centred(y)[1])
    counts = _band_heights(len(x), TILE)
    found = np.empty((3, len(counts)))

    x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
    compiled = _measure.pays(3 * len(x) * SECONDS_PER_CELL, 0, 0, x, y, False, found, x)

    def measure(start: int, stop: int) -> None:
        if compiled:
            _measure(start, stop, x, y, x is y, found, np.empty(PAIRWISE_STACK_CELLS + TILE))
        else:
            for first in range(start, stop, BAND_CELLS // TILE):
                _measure_with_numpy(first, min(stop, first + BAND_CELLS // TILE), x, y, found)

    run_ranges(measure, len(counts), len(x) * SECONDS_PER_CELL)
    return float(found[0].sum()) + dot(centred(found[1], counts)[1] * counts, centred(found[2], counts)[1])


def _band_heights(rows: int, height: int) -> Dense:
    return np.minimum(rows - np.arange(0.0, rows, height), height)


def total_squares(X: Matrix) -> float:
    """The sum of the squared deviations of all cells."""
    if is_dense(X):
        cells = X.reshape(-1) if X.shape[1] == 1 else X.ravel("K")
        return comoment(cells, cells)
    count = X.shape[0] * X.shape[1]
    return comoment(X.data, X.data) + float(X.data.mean() ** 2 * X.nnz * (1 - X.nnz / count)) if X.nnz else 0.0


def squares(X: Matrix, axis: int) -> Dense:
    """The sum of the squared deviations within each column (axis 0) or row (axis 1), none of which is empty."""
    return _column_squares(X.T if axis else X) if is_dense(X) else _sparse_squares(X, axis)


def _tile_squares(tile: Dense) -> tuple[Dense, Dense]:
    rows, cols = tile.shape
    if min(rows, cols) < NARROW and tile.size > WIDEST_TILE:
        tile = np.asarray(tile, order="F" if rows > cols else "C")
    deviations = tile - tile[0]
    offsets = np.add.reduce(deviations, 0) / rows
    deviations -= offsets
    return np.einsum("ij,ij->j", deviations, deviations), tile[0] + offsets


def _column_squares(X: Dense) -> Dense:
    rows, cols = X.shape
    if X.size <= BAND_CELLS:
        return _tile_squares(X)[0]
    height = min(rows, BAND_CELLS if is_transposed(X) else BAND_CELLS // min(cols, WIDEST_TILE))
    width, counts = BAND_CELLS // height, _band_heights(rows, height)
    across = -(-cols // width)
    within, means = np.empty((2, len(counts), cols))

    def measure(start: int, stop: int) -> None:
        for tile in range(start, stop):
            band, left = tile // across, tile % across * width
            part = slice(left, left + width)
            within[band, part], means[band, part] = _tile_squares(X[band * height : (band + 1) * height, part])

    run_ranges(measure, len(counts) * across, X.size * SECONDS_PER_CELL)
    if len(counts) == 1:
        return within[0]
    between = means - means[0]
    between -= np.einsum("i,ij->j", counts, between) / rows
    return within.sum(0) + np.einsum("i,ij,ij->j", counts, between, between)


def _sparse_squares(X: Sparse, axis: int) -> Dense:
    length, lines = X.shape[axis], X.shape[1 - axis]
    line_at = (matrices.stored_rows(X) if axis else X.indices).astype(np.intp)
    gaps = length - np.bincount(line_at, minlength=lines)
    origins = np.zeros(lines)
    if not gaps.all():
        origins[line_at] = X.data
        origins[gaps > 0] = 0
    deviations = X.data if gaps.all() else X.data - origins[line_at]
    offsets = np.bincount(line_at, deviations, lines) / length
    deviations = deviations - offsets[line_at]
    return np.bincount(line_at, deviations * deviations, lines) + gaps * offsets * offsets
