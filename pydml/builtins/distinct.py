"""Distinct values. All NaNs count as one value, and so do the two zeros."""

import numpy as np

from pydml.builtins.registry import Effect, Pattern, builtin
from pydml.numerics import hash_order, layout, sorting
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense, Matrix, describe

FIRST_LOOK = 1 << 16


def _require_direction(direction: str) -> None:
    if direction not in ("rc", "r", "c"):
        raise DMLError(f'dir must be "rc", "r" or "c", not {describe(direction)}')


def _begins_run(ordered: Dense) -> np.ndarray:
    """Whether each cell differs from the one before it along the last axis, which is sorted."""
    begins = np.ones(ordered.shape, bool)
    begins[..., 1:] = (ordered[..., 1:] != ordered[..., :-1]) & (ordered[..., :-1] == ordered[..., :-1])
    return begins


def _cells_in_brief(X: Matrix) -> Dense:
    """The cells row by row. Of the zeros that CSR leaves out, only the first is given."""
    if is_dense(X) or X.nnz == X.shape[0] * X.shape[1]:
        return layout.cells_of(X)
    offsets = matrices.stored_rows(X).astype(np.int64) * X.shape[1] + X.indices
    return np.insert(X.data, np.count_nonzero(offsets == np.arange(X.nnz)), 0.0)


def _count(cells: Dense) -> int:
    return int(np.count_nonzero(_begins_run(sorting.sorted_copy(cells))))


def _count_in_lines(X: Matrix, axis: int) -> Dense:
    """The number of distinct values in each column (axis 0) or row (axis 1)."""
    counts = np.empty(X.shape[1 - axis])
    if is_dense(X):
        lines = layout.contiguous(X if axis else X.T)

        def count(start: int, stop: int) -> None:
            counts[start:stop] = _begins_run(np.sort(lines[start:stop], 1)).sum(1)

        run_ranges(count, len(lines), X.size * 1e-8)
        return counts
    nonzero = X.data != 0
    values, line_at = X.data[nonzero], (matrices.stored_rows(X) if axis else X.indices)[nonzero].astype(np.int64)
    order = sorting.stable_order(values)
    pairs = np.cumsum(_begins_run(values[order])) * len(counts) + line_at[order]
    sorting.sort_in_place(pairs)
    counts[:] = np.bincount(pairs[sorting.run_starts(pairs)] % len(counts), minlength=len(counts))
    return counts + (np.bincount(line_at, minlength=len(counts)) < X.shape[axis])


@builtin("countDistinct", "countDistinctApprox", effect=Effect.NONE)
def count_distinct(data: Matrix, dir: str = "rc", type: str = "KMV") -> Matrix | int:
    """The number of distinct values in all ("rc"), in each row ("r") or in each column ("c"). It is always exact.

    dml> print(countDistinct(matrix("5 0 5", 3, 1)))
    2
    """
    _require_direction(dir)
    if dir == "rc":
        return _count(_cells_in_brief(data))
    return row_count_distinct(data) if dir == "r" else col_count_distinct(data)


@builtin("rowCountDistinct", "rowCountDistinctApprox", effect=Effect.NONE, pattern=Pattern.ROWWISE, fresh=True)
def row_count_distinct(data: Matrix, type: str = "KMV") -> Matrix:
    """The exact number of distinct values in each row."""
    return _count_in_lines(data, 1).reshape(-1, 1)


@builtin("colCountDistinct", "colCountDistinctApprox", effect=Effect.NONE, fresh=True)
def col_count_distinct(data: Matrix, type: str = "KMV") -> Matrix:
    """The exact number of distinct values in each column."""
    return _count_in_lines(data, 0).reshape(1, -1)


@builtin("unique", effect=Effect.NONE, fresh=True)
def unique(data: Matrix, dir: str = "rc") -> Matrix:
    """The distinct values, unsorted: as one column ("rc"), or those of each row ("r") or column ("c") and then zeros.

    dml> print(t(order(target=unique(matrix("5 0 5", 3, 1)))))
    0.000 5.000
    """
    _require_direction(dir)
    if dir != "rc":
        return _unique_in_rows(matrices.dense(data)) if dir == "r" else _unique_in_rows(matrices.dense(data).T).T
    cells = _cells_in_brief(data)
    if len(cells) > 4 * FIRST_LOOK:  # counting is quicker than ordering, and the first cells often hold every value
        early = _count(cells[:FIRST_LOOK])
        if early < FIRST_LOOK // 2 and early == _count(cells):
            cells = cells[:FIRST_LOOK]
    order = sorting.stable_order(cells)
    is_first = np.zeros(len(cells), bool)
    is_first[order[_begins_run(cells[order])]] = True
    values = cells[is_first]
    buckets = hash_order.buckets(hash_order.double_hashes(values), len(values))
    return values[sorting.stable_order_of_integers(buckets)].reshape(-1, 1)


def _unique_in_rows(X: Dense) -> Dense:
    order = X.argsort(1, kind="stable")
    is_first = np.empty(X.shape, bool)
    np.put_along_axis(is_first, order, _begins_run(np.take_along_axis(X, order, 1)), 1)
    counts = is_first.sum(1)
    values, row_at, width = X[is_first], np.repeat(np.arange(len(X)), counts), int(counts.max(initial=0))
    buckets = hash_order.buckets(hash_order.double_hashes(values), width)
    order = sorting.stable_order_of_integers(row_at * (buckets.max(initial=0) + 1) + buckets)
    result = np.zeros((len(X), width))
    result[np.arange(width) < counts[:, None]] = values[order]
    return result


@builtin("rowClassMeet", "rcm", effect=Effect.NONE, fresh=True)
def row_class_meet(A: Matrix, B: Matrix, /) -> tuple[Matrix, Matrix]:
    """Within each row, cells whose non-zero labels agree in A and in B form a class: its number, and its size.

    B may be a single row.
    """
    if B.shape[0] not in (1, A.shape[0]):
        raise DMLError(f"rowClassMeet cannot pair the rows of {describe(A)} with those of {describe(B)}")
    rows = A.shape[0]
    width, cols = sorted((A.shape[1], B.shape[1]))
    memory.require_room(rows, cols, 8.0 * rows)
    if not rows:
        return np.zeros((0, cols)), np.zeros((0, cols))
    row_at, column_at = A[:, :width].nonzero()
    a = matrices.dense(A)[row_at, column_at] if is_dense(A) else A.data[(A.data != 0) & (A.indices < width)]
    b = matrices.dense(B)[row_at if B.shape[0] > 1 else 0, column_at]
    labelled = (abs(a) >= 1) & (abs(b) >= 1)
    row_at, column_at, a, b = (part[labelled].astype(np.int64) for part in (row_at, column_at, a, b))
    numbers, sizes = _classes(row_at, a, b)
    return (
        matrices.from_cells(rows, cols, row_at, column_at, numbers),
        matrices.from_cells(rows, cols, row_at, column_at, sizes),
    )


def _classes(row_at: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[Dense, Dense]:
    """For each cell, the number and the size of its class: the cells of its row that have the same two labels."""
    order = np.arange(len(a))
    for key in (b, a, row_at):
        order = order[sorting.stable_order_of_integers(key[order])]
    begins = _begins_run(row_at[order]) | _begins_run(a[order]) | _begins_run(b[order])
    firsts, class_at = order[begins], np.empty_like(order)
    class_at[order] = begins.cumsum() - 1
    class_rows = row_at[firsts]
    counts = np.bincount(class_rows)
    # SystemDS numbers a row's classes in the order of one hash table, which keeps its size from row to row.
    hashes = (31 * (31 + a[firsts]) + b[firsts]).astype(np.uint32)
    buckets = hash_order.buckets(hashes, np.maximum.accumulate(counts)[class_rows])
    numbers = np.empty(len(firsts))
    numbers[np.lexsort((firsts, buckets, class_rows))] = np.arange(len(firsts)) - (counts.cumsum() - counts)[class_rows]
    return numbers[class_at] + 1, np.bincount(class_at).astype(float)[class_at]
