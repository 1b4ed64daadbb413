"""table and removeEmpty, whose results have shapes that depend on the cells."""

from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np

from pydml.builtins import aggregates, operators, selection, tables
from pydml.distributed.blocked import Blocked, Shape, blocked, sparse_row_bytes
from pydml.distributed.cluster import Cluster, turned
from pydml.distributed.dispatch import apply, executor, refuse
from pydml.distributed.executors.patterns import map_rows
from pydml.runtime import matrices
from pydml.runtime.casts import conform
from pydml.runtime.matrices import dense
from pydml.runtime.values import INT, Matrix, Value, is_matrix

LONGEST_TABLE = 2**31


def _cells(operand: Any) -> Any:
    return dense(operand) if is_matrix(operand) else np.array([[float(operand)]])


def _reach(A: Any, B: Any, W: Any) -> tuple[float, float, float]:
    """The first and last row and the last column that a block's pairs fall in. It refuses indexes as table does."""
    tables.table(A, B, W, 1, 1)
    rows, cols, weights = np.broadcast_arrays(*map(_cells, (A, B, W)))
    counted = ~(np.isnan(rows) | np.isnan(cols) | np.isnan(weights))
    rows, cols = np.maximum(rows[counted], 1), np.maximum(cols[counted], 1)
    return rows.min(initial=np.inf), rows.max(initial=0), cols.max(initial=0)


def _band(A: Any, B: Any, W: Any, top: int, bottom: int, cols: int) -> Matrix:
    """What one block of pairs adds to some rows of the table."""
    if top:
        A = np.where(_cells(A) >= top + 1, _cells(A) - top, np.nan) if is_matrix(A) else A - top
    return tables.table(A, B, W, bottom - top, cols)


def _lined_up(operand: Value, shape: Shape) -> Value:
    """table takes a row for a column of the same length."""
    lies_across = is_matrix(operand) and 1 in shape and operand.shape == shape[::-1] != shape
    return turned(operand) if lies_across else operand


@executor(tables.table)
def table(cluster: Cluster, function: Any, A: Value, B: Value, *more: Value, **named: Value) -> Value:
    weights, *dimensions = (named.get(name) for name in ("weights", "odim1", "odim2"))
    options = [x for x in (weights, *more, *dimensions) if x is not None]
    if len(options) > 4 or dimensions.count(None) == 1:
        return NotImplemented
    W: Value = options.pop(0) if len(options) not in (0, 2) else 1.0
    given: list[Value] = [x for x in (A, B, W) if is_matrix(x)]
    if not given:
        return NotImplemented
    A, B, W = (_lined_up(x, given[0].shape) for x in (A, B, W))
    given = [x for x in (A, B, W) if is_matrix(x)]
    if len({x.shape for x in given}) > 1:
        refuse(function, A, B, W)
    shape = [conform(size, INT, "a dimension of table()") for size in options[:2]]
    bounds = cluster.bounds_for(given, *given[0].shape)
    pairs = list(zip(*cluster.arguments((A, B, W), list(map(is_matrix, (A, B, W))), bounds, "table"), strict=False))
    reaches = cluster.workers.fetch(cluster.workers.start(_reach, pairs))
    if not shape or -1 in shape:
        shape = [max(reach[axis] for reach in reaches) for axis in (1, 2)]
    if min(shape) < 1 or max(shape) >= LONGEST_TABLE:
        return NotImplemented
    return _in_bands(cluster, pairs, reaches, given[0].shape[0] * given[0].shape[1], int(shape[0]), int(shape[1]))


def _in_bands(cluster: Cluster, pairs: list[Any], reaches: list[Any], count: int, rows: int, cols: int) -> Value:
    """Each band of the table's rows is the sum of what it gets from the blocks of pairs that reach it."""
    is_sparse = matrices.suits_sparse(rows, cols, count)
    bands = cluster.limits.bounds(rows, sparse_row_bytes(count / rows) if is_sparse else 8 * cols)
    blocks = []
    for top, bottom in pairwise(bands):
        calls = [
            (*pair, top, bottom, cols)
            for pair, (first, last, _) in zip(pairs, reaches, strict=True)
            if first < bottom + 1 and last >= top + 1
        ]
        parts = cluster.workers.start(_band, calls) or cluster.map(matrices.all_zeros, [bottom - top], [cols])
        blocks += cluster.folded(operators.add, parts)
    return cluster.delivered(blocked(blocks, bands, cols))


def _height(X: Matrix) -> int:
    return int(X.shape[0])


def _occupied_columns(X: Matrix) -> Matrix:
    return aggregates.column_maxima(operators.not_equal(X, 0))


@executor(selection.remove_empty)
def remove_empty(cluster: Cluster, function: Any, X: Value, margin: str, select: Value, empty_return: bool) -> Value:
    if type(X) is not Blocked:
        return NotImplemented
    length = X.shape[margin == "cols"]
    if margin not in ("rows", "cols") or (select is not None and select.shape not in ((length, 1), (1, length))):
        refuse(function, X, margin, select)
    if X.transposed:
        return turned(apply(cluster, function, X.T, "rows" if margin == "cols" else "cols", select, empty_return))
    held = X.stripes
    if margin == "cols":
        if select is None:
            select = cluster.combined(np.maximum, cluster.map(_occupied_columns, held.blocks), 8 * length)
        select = cluster.localized(select, "removeEmpty")
        cols = int(np.count_nonzero(dense(select))) or int(empty_return)
        return map_rows(
            cluster, function, (X, margin, select, empty_return), [True, False, False, False], (X.shape[0], cols)
        )
    selects: Any = repeat(None)
    if select is not None:
        selects = cluster.rows_of(select if select.shape == (length, 1) else turned(select), held.bounds)
    blocks = cluster.map(function, held.blocks, repeat(margin), selects, repeat(False))
    kept = [(block, rows) for block, rows in zip(blocks, cluster.ask(_height, blocks), strict=True) if rows]
    if not kept:
        return np.zeros((int(empty_return), X.shape[1]))
    bounds = tuple(accumulate((rows for _, rows in kept), initial=0))
    return cluster.delivered(blocked([block for block, _ in kept], bounds, X.shape[1]))
