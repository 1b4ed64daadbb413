"""Reading and replacing parts of a matrix. Blocks that a subscript does not touch stay as they are."""

from itertools import repeat
from typing import Any

from pydml.builtins import columns, indexing
from pydml.distributed.blocked import Blocked, blocked
from pydml.distributed.cluster import Cluster, cut, turned
from pydml.distributed.dispatch import always, apply, executor, refuse
from pydml.runtime.casts import conform
from pydml.runtime.values import DOUBLE, NUMBER, DMLList, Value, is_matrix, kind_of


def _touched(X: Blocked, rows: slice) -> list[tuple[int, int, int]]:
    """The number of each block that has some of the rows, and the range of those in the matrix."""
    return [
        (number, max(top, rows.start), min(bottom, rows.stop))
        for number, (_, top, bottom) in enumerate(X.stripes.spans())
        if top < rows.stop and rows.start < bottom
    ]


def part_of(cluster: Cluster, X: Blocked, rows: slice, cols: slice) -> Blocked:
    if X.transposed:
        return part_of(cluster, X.T, cols, rows).T
    held, touched, width = X.stripes, _touched(X, rows), cols.stop - cols.start
    blocks = {number: held.blocks[number] for number, _, _ in touched}
    cuts = {
        number: slice(top - held.bounds[number], bottom - held.bounds[number])
        for number, top, bottom in touched
        if width < X.shape[1] or (top, bottom) != held.bounds[number : number + 2]
    }
    blocks.update(zip(cuts, cluster.map(cut, map(blocks.get, cuts), cuts.values(), repeat(cols)), strict=True))
    return blocked(list(blocks.values()), (0, *(bottom - rows.start for _, _, bottom in touched)), width)


def _is_list(cluster: Cluster, X: Value, *_: Value) -> bool:
    return type(X) is DMLList


@executor(indexing.index, indexing.index_copy, also=_is_list)
def index(cluster: Cluster, function: Any, X: Value, *subscripts: Value) -> Value:
    if type(X) is not Blocked:
        return function(X, *subscripts)
    part = part_of(cluster, X, *indexing.extents(X, *subscripts))
    return part if part.stripes.bounds == X.stripes.bounds else cluster.delivered(part)


@executor(indexing.cell)
def cell(cluster: Cluster, function: Any, X: Value, row: Value, col: Value) -> Value:
    return function(apply(cluster, indexing.index, X, row, None, col, None), 1, 1)


@executor(columns.columns_of, also=always)
def columns_of(cluster: Cluster, function: Any, X: Value) -> Value:
    """No columns of a blocked matrix are kept, so it stands for them itself."""
    return X if type(X) is Blocked else function(X)


@executor(columns.column, also=always)
def column(cluster: Cluster, function: Any, X: Value, kept: Value, col: Value) -> Value:
    if type(kept) is columns.Columns:
        return function(X, kept, col)
    return apply(cluster, indexing.index, X, None, None, col, None)


@executor(indexing.replaced, also=always)
def replaced(cluster: Cluster, _: Any, X: Value, value: Value, *subscripts: Value) -> Value:
    return update(cluster, indexing.update, X, False, value, *subscripts)


@executor(indexing.update, also=always)
def update(cluster: Cluster, function: Any, X: Value, owned: bool, value: Value, *subscripts: Value) -> Value:
    """A local matrix stays local, because the iterations of a parfor may be writing into it."""
    if type(X) is Blocked and cluster.is_small(X):
        X, owned = cluster.collect(X), False
    if type(X) is not Blocked:
        if type(value) is Blocked and type(X) is not DMLList:
            value = cluster.localized(value, "left-indexing")
        return function(X, owned, value, *subscripts)
    rows, cols = indexing.extents(X, *subscripts)
    shape = rows.stop - rows.start, cols.stop - cols.start
    if kind_of(value) & NUMBER or (shape == (1, 1) and isinstance(value, str)):
        value = conform(value, DOUBLE, "a cell of a matrix")
    elif not is_matrix(value) or value.shape != shape:
        refuse(function, X, False, value, *subscripts)
    if X.transposed:
        return _with_part(cluster, X.T, turned(value), cols, rows).T
    return _with_part(cluster, X, value, rows, cols)


def _with_part(cluster: Cluster, X: Blocked, value: Value, rows: slice, cols: slice) -> Blocked:
    held, touched = X.stripes, _touched(X, rows)
    bounds = (0, *(bottom - rows.start for _, _, bottom in touched))
    values = cluster.rows_of(value, bounds) if is_matrix(value) else [value] * len(touched)
    calls = [
        (held.blocks[at], part, top - held.bounds[at] + 1, bottom - held.bounds[at], cols.start + 1, cols.stop)
        for (at, top, bottom), part in zip(touched, values, strict=True)
    ]
    blocks = list(held.blocks)
    blocks[touched[0][0] : touched[-1][0] + 1] = cluster.workers.start(indexing.replaced, calls)
    return blocked(blocks, held.bounds, X.shape[1])
