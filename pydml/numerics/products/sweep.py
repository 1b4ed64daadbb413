"""Products of a large dense matrix with a few vectors, in one pass over it: only memory limits their speed."""

from typing import Any

import numpy as np

from pydml.numerics.products.pieces import ABSENT, MOST_PARTIAL_SUMS, add_up, flat, power_of_two, spans
from pydml.numerics.row_kernels import four_dots
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

# The kernel rounds differently from BLAS, so size alone decides between them. A smaller matrix stays in the cache.
LEAST_CELLS = 1 << 22
MOST_VECTORS = 4
CELLS_AHEAD = 256


@kernel
def _sweep(
    X: Any, stride: int, cols: int, start: int, stop: int, vectors: int, V: Any, w: Any, y: Any, U: Any, sums: Any
) -> None:
    """For each vector v, u = w * (X %*% v) - y. Adds t(X) %*% u to `sums`, or stores u in U if `sums` is absent.

    Without V, u is read from U. Four rows far apart are read together, as one stream cannot keep memory busy.
    """
    gap = (stop - start) // 4
    for r0 in range(start, start + gap):
        r1, r2, r3 = r0 + gap, r0 + 2 * gap, r0 + 3 * gap
        x0, x1 = advance(X, r0 * stride), advance(X, r1 * stride)
        x2, x3 = advance(X, r2 * stride), advance(X, r3 * stride)
        for vector in range(vectors):
            u, v, total = advance(U, vector), advance(V, vector * cols), advance(sums, vector * cols)
            if len(V):
                u0, u1, u2, u3 = four_dots(x0, x1, x2, x3, v, cols, CELLS_AHEAD)
            else:
                u0, u1, u2, u3 = u[r0 * vectors], u[r1 * vectors], u[r2 * vectors], u[r3 * vectors]
            if len(w):
                u0, u1, u2, u3 = w[r0] * u0, w[r1] * u1, w[r2] * u2, w[r3] * u3
            if len(y):
                u0, u1, u2, u3 = u0 - y[r0], u1 - y[r1], u2 - y[r2], u3 - y[r3]
            if len(sums):
                for j in range(cols):
                    total[j] += (u0 * x0[j] + u1 * x1[j]) + (u2 * x2[j] + u3 * x3[j])
            else:
                u[r0 * vectors], u[r1 * vectors], u[r2 * vectors], u[r3 * vectors] = u0, u1, u2, u3


def suits(X: Dense, vectors: int) -> bool:
    rows, cols = X.shape
    large = rows * cols >= LEAST_CELLS and rows >= 128 and cols >= 8
    return large and vectors <= MOST_VECTORS and X.strides[1] == 8 and X.strides[0] > 0


def _layout(X: Dense) -> tuple[Dense, int, int]:
    """The memory from X's first cell to its last, the cells between the starts of its rows, and their length."""
    rows, cols = X.shape
    stride = X.strides[0] // 8
    return np.lib.stride_tricks.as_strided(X, ((rows - 1) * stride + cols,), (8,)), stride, cols


def _pieces(X: Dense) -> tuple[list[slice], slice]:
    """Runs of rows in fours, and the rows left over."""
    rows = len(X) // 4 * 4
    return spans(rows, power_of_two(min(MOST_PARTIAL_SUMS, X.size >> 20, rows // 64)), 4), slice(rows, None)


def times(X: Dense, V: Dense) -> Dense:
    """X %*% V."""
    out = memory.empty(len(X), V.shape[1])
    layout, (pieces, rest) = _layout(X), _pieces(X)
    operands = V.shape[1], V.T.ravel(), ABSENT, ABSENT, out.ravel(), ABSENT
    run_tasks(lambda at: _sweep(*layout, pieces[at].start, pieces[at].stop, *operands), len(pieces))
    out[rest] = X[rest] @ V
    return out


def _summed(X: Dense, pieces: list[slice], vectors: int, *operands: Dense) -> Dense:
    layout = _layout(X)

    def fill(rows: slice, out: Dense) -> None:
        out.fill(0.0)
        _sweep(*layout, rows.start, rows.stop, vectors, *operands, out.ravel())

    return add_up(fill, pieces, vectors, X.shape[1])


def left_times(U: Dense, X: Dense) -> Dense:
    """t(U) %*% X."""
    pieces, rest = _pieces(X)
    return _summed(X, pieces, U.shape[1], ABSENT, ABSENT, ABSENT, U.ravel()) + U[rest].T @ X[rest]


def normal_product(X: Dense, V: Dense, w: Dense | None, y: Dense | None) -> Dense:
    """t(X) %*% (w * (X %*% V) - y), for column vectors w and y."""
    pieces, rest = _pieces(X)
    U = (1.0 if w is None else w[rest]) * (X[rest] @ V) - (0.0 if y is None else y[rest])
    out = X[rest].T @ U
    out += _summed(X, pieces, V.shape[1], V.T.ravel(), flat(w), flat(y), ABSENT).T
    return out
