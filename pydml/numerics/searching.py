"""Looking through the cells of a matrix for given values, non-zeros and extremes."""

import numpy as np

from pydml.numerics.layout import BAND_CELLS, SMALL, contiguous, in_bands, is_transposed, spread, spread_if_it_pays
from pydml.runtime import matrices, memory
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Dense, Matrix, Sparse


def _matches(cells: Dense, value: float) -> np.ndarray:
    return cells == value if value == value else np.isnan(cells)


def _bands(X: Dense) -> list[Dense]:
    height = max(1, BAND_CELLS // max(1, X.shape[1]))
    return [X[top : top + height] for top in range(0, len(X), height)]


def has_cell(X: Dense, value: float) -> bool:
    if X.size <= BAND_CELLS:
        return bool(_matches(X, value).any())
    lines = X.T if is_transposed(X) else X
    found: list[slice] = []

    def look(band: slice) -> None:
        if not found and _matches(lines[band], value).any():
            found.append(band)

    in_bands(look, lines, 5e-10)
    return bool(found)


def has_row(X: Matrix, row: Dense) -> bool:
    if is_dense(X):
        return any((band[(band[:, :1] == row[:1]).all(1)] == row).all(1).any() for band in _bands(X))
    row_at, nonzero = matrices.stored_rows(X), X.data != 0
    matched = np.bincount(row_at[nonzero & (X.data == row[X.indices])], minlength=X.shape[0])
    held = np.bincount(row_at[nonzero], minlength=X.shape[0])
    return bool(((matched == held) & (matched == np.count_nonzero(row))).any())


@kernel
def _replace(start: int, stop: int, cells: Dense, old: float, new: float, result: Dense) -> None:
    source, target = cells[start:stop], result[start:stop]
    for at in range(len(source)):
        cell = source[at]
        target[at] = new if (cell == old) | ((cell != cell) & (old != old)) else cell


def replaced(X: Dense, old: float, new: float) -> Dense:
    if X.size < SMALL:
        return np.where(_matches(X, old), new, X)
    if is_transposed(X):
        return replaced(X.T, old, new).T
    X, result = contiguous(X), memory.empty(*X.shape)

    def replace(band: slice) -> None:
        result[band] = X[band]
        np.putmask(result[band], _matches(result[band], old), new)

    if not spread_if_it_pays(_replace, X.size, X.size * 1e-9, X.reshape(-1), old, new, result.reshape(-1)):
        in_bands(replace, X, 1e-9)
    return result


@kernel
def _mark_rows(start: int, stop: int, X: Dense, occupied: np.ndarray) -> None:
    for row in range(start, stop):
        for column in range(X.shape[1]):
            if X[row, column] != 0:
                occupied[row] = True
                break


def occupied_rows(X: Dense) -> np.ndarray:
    """Whether each row holds anything but zeros."""
    if X.shape[1] == 1:
        return X[:, 0] != 0
    occupied = np.zeros(len(X), bool)
    if not is_transposed(X):
        X = contiguous(X)
        if not spread_if_it_pays(_mark_rows, len(X), X.size * 1e-9 + len(X) * 1e-8, X, occupied):
            return (X != 0).any(1)
        return occupied
    for band in _bands(X.T):
        found = band != 0
        occupied |= found.any(0) if len(X) > 16 else np.array([column.any() for column in found.T])
        if occupied.all():
            break
    return occupied


@kernel
def _dense_extremes(start: int, stop: int, X: Dense, sign: float, result: Dense) -> None:
    for row in range(start, stop):
        cells, best, best_at = X[row], -np.inf, 0
        for column in range(len(cells)):
            cell = sign * cells[column]
            best_at = column if cell >= best else best_at
            best = cell if cell > best else best
        result[row, 0] = best_at + 1


def extreme_columns(X: Matrix, sign: float) -> Dense:
    """The last 1-based column in each row where sign * cell is largest. NaN is passed over, and alone gives 1."""
    rows = X.shape[0]
    if not is_dense(X):
        return _sparse_extreme_columns(X, sign)
    if X.size < SMALL // 8:
        return _extremes_with_numpy(X, sign)
    X, result = contiguous(X), memory.empty(rows, 1)
    if not spread_if_it_pays(_dense_extremes, rows, X.size * 2e-9 + rows * 2e-8, X, sign, result):
        in_bands(lambda band: np.copyto(result[band], _extremes_with_numpy(X[band], sign)), X, 2e-9)
    return result


def _extremes_with_numpy(X: Dense, sign: float) -> Dense:
    cols = X.shape[1]
    backwards = X[:, ::-1]
    if not np.isnan(X).any():
        from_right = backwards.argmax(1, keepdims=True) if sign > 0 else backwards.argmin(1, keepdims=True)
        return (cols - from_right).astype(np.float64)
    is_best = backwards == (np.fmax if sign > 0 else np.fmin).reduce(X, 1, keepdims=True)
    return np.where(is_best.any(1, keepdims=True), cols - is_best.argmax(1, keepdims=True), 1.0)


@kernel
def _sparse_extremes(
    start: int, stop: int, ends: np.ndarray, indices: np.ndarray, values: Dense, cols: int, sign: float, result: Dense
) -> None:
    for row in range(start, stop):
        best, best_at = -np.inf, 0
        for at in range(ends[row], ends[row + 1]):
            if sign * values[at] >= best:
                best, best_at = sign * values[at], int(indices[at])
        last_gap, at = cols - 1, int(ends[row + 1]) - 1
        while at >= ends[row] and indices[at] == last_gap:
            last_gap, at = last_gap - 1, at - 1
        if last_gap >= 0 and (best < 0 or (best == 0 and last_gap > best_at)):
            best_at = last_gap
        result[row, 0] = best_at + 1


def _sparse_extreme_columns(X: Sparse, sign: float) -> Dense:
    rows, result = X.shape[0], memory.empty(X.shape[0], 1)
    arguments = X.indptr, X.indices, X.data, X.shape[1], sign, result
    if _sparse_extremes.pays((X.nnz + 3 * rows) * 4e-7, 0, rows, *arguments):
        spread(_sparse_extremes, rows, (X.nnz + 3 * rows) * 2e-9, *arguments)
    else:
        _sparse_extremes.plain(0, rows, *arguments)
    return result
