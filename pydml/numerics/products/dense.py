"""Products of dense matrices: single-threaded BLAS calls on pieces that our own pool shares out."""

import os

import numpy as np

from pydml.numerics.layout import contiguous
from pydml.numerics.products import mostly_zero, narrow, sweep
from pydml.numerics.products.pieces import MOST_PARTIAL_SUMS, add_up, mirror, power_of_two, spans
from pydml.runtime import blas, memory
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

# Work is counted in multiplications. Reading or writing a cell takes as long as several of them.
WORK_PER_CELL = 6
LEAST_WORK_OF_PIECE = 3 << 20
MOST_WORK_OF_PIECE = 1 << 33  # Ctrl-C gets through between pieces
EFFICIENT_SIDE = 1024  # BLAS repacks its operands for each tile, which shows in narrower ones
NARROWEST_SIDE = 32
MOST_CELLS_UNDER_GIL = 500  # np.matmul keeps the GIL for a result so small, however long it takes
_PROCESSORS = min(os.cpu_count() or 1, 16)


def multiply(A: Dense, B: Dense) -> Dense:
    """A %*% B, for operands that fit each other and are not empty."""
    (m, k), n = A.shape, B.shape[1]
    work = m * k * n + WORK_PER_CELL * (m * k + k * n + m * n)
    with blas.single_threaded():
        if work < 2 * LEAST_WORK_OF_PIECE:
            return _fill(A, B, memory.empty(m, n))
        if m == n > 1 and _is_transpose(A, B):
            return _symmetric(B, work // 2)
        if (result := _without_blas(A, B)) is not None:
            return result
        if k >= 4 * max(m, n):
            return _by_inner_pieces(A, B, work)
        return _by_tiles(A, B, work)


def _is_transpose(A: Dense, B: Dense) -> bool:
    return A.strides == B.strides[::-1] and A.ctypes.data == B.ctypes.data


def _without_blas(A: Dense, B: Dense) -> Dense | None:
    """The product by a kernel, if the operands are of a kind on which BLAS is slow."""
    m, n = len(A), B.shape[1]
    if mostly_zero.suits(A, B):
        return mostly_zero.multiply(A, B)
    if narrow.suits(A, n):
        return narrow.multiply(A, B)
    if narrow.suits(B.T, m):
        return contiguous(narrow.multiply(B.T, A.T).T)
    if sweep.suits(B, m):
        return sweep.left_times(A.T, B)
    if sweep.suits(A.T, n):
        return np.ascontiguousarray(sweep.left_times(B, A.T).T)
    if sweep.suits(A, n):
        return sweep.times(A, B)
    return None


def _for_blas(X: Dense) -> Dense:
    """X itself, unless it is reversed, repeated or strided both ways, which BLAS cannot read."""
    down, across = X.strides
    readable = (across == 8 and down >= 8 * X.shape[1]) or (down == 8 and across >= 8 * X.shape[0])
    return X if readable else np.ascontiguousarray(X)


def _fill(A: Dense, B: Dense, out: Dense) -> Dense:
    (m, k), n = A.shape, B.shape[1]
    if k == 1:  # np.matmul has only a slow loop for this, and broadcasting is slow along short rows
        (np.dot if n < 128 and out.flags.c_contiguous else np.multiply)(A, B, out=out)
        return out if A.all() and B.all() else np.add(out, 0.0, out=out)  # a sum is never -0
    if m * n <= MOST_CELLS_UNDER_GIL and A.flags.forc and B.flags.forc and out.flags.c_contiguous:
        return np.dot(A, B, out=out)
    A, B = _for_blas(A), _for_blas(B)
    if 1 < n <= 4 and k >= 32 and m * k >= 1 << 16 and A.strides[1] == 8:
        return _fill_by_columns(A, B, out)
    return np.matmul(A, B, out=out)


def _fill_by_columns(A: Dense, B: Dense, out: Dense) -> Dense:
    """For so few columns, repacking A costs more than a matrix-vector product each while its rows are in the cache."""
    (m, k), n = A.shape, B.shape[1]
    height = max(4, power_of_two((1 << 14) / k))
    whole = m // height * height
    columns = out[:whole].reshape(-1, height, n, 1).transpose(0, 2, 1, 3)
    np.matmul(A[:whole].reshape(-1, 1, height, k), np.ascontiguousarray(B.T)[:, :, None], out=columns)
    np.matmul(A[whole:], B, out=out[whole:])
    return out


def _by_tiles(A: Dense, B: Dense, work: int) -> Dense:
    m, n = len(A), B.shape[1]
    out = memory.empty(m, n)
    down = across = 1
    while work >= 2 * LEAST_WORK_OF_PIECE * (count := down * across):
        side = max(m // down, n // across)
        needed = count < _PROCESSORS or work > MOST_WORK_OF_PIECE * count
        free = side >= 2 * EFFICIENT_SIDE and count < 4 * _PROCESSORS and work >= 16 * LEAST_WORK_OF_PIECE * count
        if not (needed or free) or side < 2 * NARROWEST_SIDE:
            break
        down, across = (2 * down, across) if m // down == side else (down, 2 * across)
    tiles = [(rows, cols) for rows in spans(m, down, 8) for cols in spans(n, across, 8)]
    run_tasks(lambda at: _fill(A[tiles[at][0]], B[:, tiles[at][1]], out[tiles[at]]), len(tiles))
    return out


def _by_inner_pieces(A: Dense, B: Dense, work: int) -> Dense:
    """For a small result of long operands: each piece reads its own stretch of both."""
    (m, k), n = A.shape, B.shape[1]
    if m > n > 1 and A.strides[0] == 8:  # BLAS is quicker with the narrower of two tall operands first
        return np.ascontiguousarray(_by_inner_pieces(B.T, A.T, work).T)
    worthwhile = max(2, work / (8 * LEAST_WORK_OF_PIECE))
    parts = power_of_two(min(MOST_PARTIAL_SUMS, worthwhile, k / (2 * max(m, n))))
    return add_up(lambda inner, out: _fill(A[:, inner], B[inner], out), spans(k, parts, 8), m, n)


def _symmetric(X: Dense, work: int) -> Dense:
    """t(X) %*% X. NumPy calls syrk wherever a piece is its other operand's transpose."""
    X = _for_blas(X)
    k, n = X.shape
    if k >= 4 * n or n < 4 * NARROWEST_SIDE:
        return _by_inner_pieces(X.T, X, work)
    out = memory.empty(n, n)
    bands = spans(n, max(2, min(_PROCESSORS // 2, n // (4 * NARROWEST_SIDE)), n // EFFICIENT_SIDE), 8)
    # Those on the diagonal take half as long, so they go last.
    tiles = [(rows, cols) for at, rows in enumerate(bands) for cols in bands[at + 1 :]] + [(b, b) for b in bands]
    run_tasks(lambda at: _fill(X[:, tiles[at][0]].T, X[:, tiles[at][1]], out[tiles[at]]), len(tiles))
    mirror(out)
    return out
