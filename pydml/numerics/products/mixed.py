"""Products of a sparse matrix and a dense one. Every cell adds its terms in storage order, as SciPy does."""

from typing import Any

import numpy as np

from pydml.numerics.products import pieces
from pydml.numerics.products.pieces import MOST_PARTIAL_SUMS, add_up, flat, replaces_scipy, rows_of, weighted_spans
from pydml.numerics.row_kernels import prefetch_row
from pydml.runtime import memory
from pydml.runtime.intrinsics import add_product, advance, load_quad, prefetch, quad_of, store_quad
from pydml.runtime.kernels import kernel
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense, Sparse

PANEL_CELLS = 1 << 15
LONGEST_VECTOR_IN_CACHE = 1 << 20
CELLS_AHEAD = 64

# The kernels walk a row with `while`, because LLVM unrolls a `for`, and short rows then mispredict twice.


def _row_times_vector(indices: Any, data: Any, at: Any, end: int, v: Any, last_to_fetch: int) -> Any:
    total = 0.0
    while at < end:
        if last_to_fetch:
            prefetch(v, indices[min(at + CELLS_AHEAD, last_to_fetch)])
        total += data[at] * v[indices[at]]
        at += 1
    return total


@kernel
def _gather_vector(indptr: Any, indices: Any, data: Any, start: int, stop: int, D: Any, width: int, out: Any) -> None:
    last = len(indices) - 1 if len(D) > LONGEST_VECTOR_IN_CACHE else 0
    indices, data, D = advance(indices, 0), advance(data, 0), advance(D, 0)
    for row in range(start, stop):
        out[row] = _row_times_vector(indices, data, np.int64(indptr[row]), indptr[row + 1], D, last)


@kernel
def _gather_narrow(indptr: Any, indices: Any, data: Any, start: int, stop: int, D: Any, width: int, out: Any) -> None:
    """Two or three columns."""
    indices, data = advance(indices, 0), advance(data, 0)
    for row in range(start, stop):
        s0 = s1 = s2 = 0.0
        at, end, target = np.int64(indptr[row]), indptr[row + 1], advance(out, row * width)
        while at < end:
            weight, source = data[at], advance(D, indices[at] * width)
            s0 += weight * source[0]
            s1 += weight * source[1]
            s2 += weight * source[width - 1]
            at += 1
        target[0], target[1], target[width - 1] = s0, s1, s2


def _gather_quads(
    indices: Any, data: Any, at: Any, end: int, last: int, D: Any, width: int, out: Any, j: int, quads: int
) -> None:
    """From column j on, in registers. A quad that would pass the last column overlaps the one before instead."""
    j0, j1, j2, j3 = min(j, width - 4), min(j + 4, width - 4), min(j + 8, width - 4), min(j + 12, width - 4)
    s0 = s1 = s2 = s3 = quad_of(0.0)
    while at < end:
        weight, source = quad_of(data[at]), advance(D, indices[at] * width)
        s0 = add_product(s0, weight, load_quad(source, j0))
        if quads > 1:
            prefetch_row(D, indices, at, last, width, j0, quads > 2)
            s1 = add_product(s1, weight, load_quad(source, j1))
        if quads > 2:
            s2 = add_product(s2, weight, load_quad(source, j2))
            s3 = add_product(s3, weight, load_quad(source, j3))
        at += 1
    store_quad(out, j0, s0)
    if quads > 1:
        store_quad(out, j1, s1)
    if quads > 2:
        store_quad(out, j2, s2)
        store_quad(out, j3, s3)


@kernel
def _gather_wide(indptr: Any, indices: Any, data: Any, start: int, stop: int, D: Any, width: int, out: Any) -> None:
    last, indices, data, D = len(indices) - 1, advance(indices, 0), advance(data, 0), advance(D, 0)
    for row in range(start, stop):
        at, end, target = np.int64(indptr[row]), indptr[row + 1], advance(out, row * width)
        for j in range(0, width, 16):
            if width - j > 8:
                _gather_quads(indices, data, at, end, last, D, width, target, j, 4)
            elif width - j > 4:
                _gather_quads(indices, data, at, end, last, D, width, target, j, 2)
            else:
                _gather_quads(indices, data, at, end, last, D, width, target, j, 1)


def _add_row(indices: Any, data: Any, at: Any, end: int, weight: float, out: Any, stride: int) -> None:
    while at < end:
        out[indices[at] * stride] += data[at] * weight
        at += 1


@kernel
def _scatter_narrow(indptr: Any, indices: Any, data: Any, start: int, stop: int, D: Any, width: int, out: Any) -> None:
    indices, data, D = advance(indices, 0), advance(data, 0), advance(D, 0)
    for row in range(start, stop):
        for j in range(width):
            _add_row(indices, data, np.int64(indptr[row]), indptr[row + 1], D[row * width + j], advance(out, j), width)


def _scatter_quads(
    indices: Any, data: Any, at: Any, end: int, last: int, D: Any, width: int, out: Any, j: int, quads: int
) -> None:
    """From column j on. Where quads overlap they store the same sums, since all are loaded first."""
    j0, j1, j2, j3 = j, min(j + 4, width - 4), min(j + 8, width - 4), min(j + 12, width - 4)
    d0, d1, d2, d3 = load_quad(D, j0), load_quad(D, j1), load_quad(D, j2), load_quad(D, j3)
    while at < end:
        weight, target = quad_of(data[at]), advance(out, indices[at] * width)
        s0, s1 = add_product(load_quad(target, j0), weight, d0), add_product(load_quad(target, j1), weight, d1)
        s2, s3 = add_product(load_quad(target, j2), weight, d2), add_product(load_quad(target, j3), weight, d3)
        store_quad(target, j0, s0)
        if quads > 1:
            prefetch_row(out, indices, at, last, width, j0, quads > 2)
            store_quad(target, j1, s1)
        if quads > 2:
            store_quad(target, j2, s2)
            store_quad(target, j3, s3)
        at += 1


@kernel
def _scatter_wide(indptr: Any, indices: Any, data: Any, start: int, stop: int, D: Any, width: int, out: Any) -> None:
    last, indices, data, out = len(indices) - 1, advance(indices, 0), advance(data, 0), advance(out, 0)
    for row in range(start, stop):
        at, end, source, j = np.int64(indptr[row]), indptr[row + 1], advance(D, row * width), 0
        while j < width:
            left = width - j
            if left > 8 and not 16 < left < 20:  # a pass needs four columns of its own
                _scatter_quads(indices, data, at, end, last, source, width, out, j, 4)
                j += 16
            elif left > 4:
                _scatter_quads(indices, data, at, end, last, source, width, out, j, 2)
                j += 8
            else:
                _scatter_quads(indices, data, at, end, last, source, width, out, j, 1)
                j += 4


@kernel
def _gather_and_scatter(
    indptr: Any, indices: Any, data: Any, start: int, stop: int, v: Any, w: Any, y: Any, out: Any
) -> None:
    indices, data, v, out = advance(indices, 0), advance(data, 0), advance(v, 0), advance(out, 0)
    for row in range(start, stop):
        first, end = np.int64(indptr[row]), indptr[row + 1]
        weight = _row_times_vector(indices, data, first, end, v, 0)
        if len(w):
            weight *= w[row]
        if len(y):
            weight -= y[row]
        _add_row(indices, data, first, end, weight, out, 1)


def _seconds(S: Sparse, width: int) -> float:
    return (S.nnz + S.shape[0]) * (1.0 + 0.4 * width) * 1e-9


def _gathered(S: Sparse, D: Dense) -> Dense:
    """S %*% D."""
    rows, width = S.shape[0], D.shape[1]
    seconds, arrays, cells = _seconds(S, width), pieces.arrays_of(S), D.ravel()
    gather = _gather_vector if width == 1 else _gather_narrow if width < 4 else _gather_wide
    if not replaces_scipy(gather, seconds, *arrays, 0, 0, cells, width, cells):
        memory.require_room(rows, width)
        return S @ cells.reshape(D.shape)
    out = memory.empty(rows, width)
    parts = weighted_spans(S.indptr, pieces.shares(seconds))
    run_tasks(lambda at: gather(*arrays, parts[at].start, parts[at].stop, cells, width, out.ravel()), len(parts))
    return out


def _summed_rows(S: Sparse, width: int) -> list[slice]:
    """Runs of rows that each sum into a result of their own: few enough that adding those up costs little."""
    per_column = S.nnz / S.shape[1]
    seconds = _seconds(S, width)
    parts = 1 if per_column < 4 or seconds < 4e-4 else max(2, min(MOST_PARTIAL_SUMS, per_column / 32, seconds / 1e-3))
    return weighted_spans(S.indptr, pieces.power_of_two(parts))


def _scattered(S: Sparse, D: Dense) -> Dense:
    """t(S) %*% D."""
    width, arrays, cells = D.shape[1], pieces.arrays_of(S), D.ravel()
    scatter = _scatter_narrow if width < 4 else _scatter_wide
    compiled = replaces_scipy(scatter, _seconds(S, width), *arrays, 0, 0, cells, width, cells)

    def fill(rows: slice, out: Dense) -> None:
        if compiled:
            out.fill(0.0)
            scatter(*arrays, rows.start, rows.stop, cells, width, out.ravel())
        else:
            out[:] = rows_of(S, rows).T @ D[rows]

    return add_up(fill, _summed_rows(S, width), S.shape[1], width)


def _without_unused_rows(S: Sparse, transposed: bool, D: Dense) -> tuple[Sparse, Dense]:
    """Where S selects few rows of a view that would have to be copied, only those are."""
    if D.flags.c_contiguous or 4 * S.nnz > len(D) or not S.nnz:
        return S, D
    used = np.flatnonzero(np.diff(S.indptr)) if transposed else np.unique(S.indices)
    return S[used] if transposed else S[:, used], D[used]


def sparse_times_dense(S: Sparse, transposed: bool, D: Dense) -> Dense:
    """S %*% D, or t(S) %*% D."""
    S, D = _without_unused_rows(S, transposed, D)
    return (_scattered if transposed else _gathered)(S, D)


def dense_times_sparse(D: Dense, S: Sparse, transposed: bool) -> Dense:
    """D %*% S, or D %*% t(S): the transposed product, on panels of D small enough to be turned in the cache."""
    S, turned = _without_unused_rows(S, not transposed, D.T)
    multiply = _gathered if transposed else _scattered
    rows = len(D)
    out = memory.empty(rows, S.shape[0 if transposed else 1])
    panels = pieces.spans(rows, max(1, rows // max(64, PANEL_CELLS // max(S.shape))), 8)
    run_tasks(lambda at: np.copyto(out[panels[at]], multiply(S, turned[:, panels[at]]).T), len(panels))
    return out


def normal_product(S: Sparse, v: Dense, w: Dense | None, y: Dense | None) -> Dense:
    """t(S) %*% (w * (S %*% v) - y), for column vectors."""
    arrays, operands = pieces.arrays_of(S), (v.ravel(), flat(w), flat(y))
    compiled = replaces_scipy(_gather_and_scatter, 2 * _seconds(S, 1), *arrays, 0, 0, *operands, operands[0])

    def fill(rows: slice, out: Dense) -> None:
        if compiled:
            out.fill(0.0)
            _gather_and_scatter(*arrays, rows.start, rows.stop, *operands, out.ravel())
        else:
            block = rows_of(S, rows)
            out[:] = block.T @ ((block @ v) * (1.0 if w is None else w[rows]) - (0.0 if y is None else y[rows]))

    return add_up(fill, _summed_rows(S, 1), S.shape[1], 1)
