"""Matrix products, and the operations that the optimizer builds round them."""

from functools import partial
from itertools import repeat
from math import isfinite
from typing import Any

from pydml.builtins import aggregates, indexing, operators, partial_products, products, reorganize
from pydml.builtins.products import product_shape
from pydml.builtins.registry import record_of
from pydml.distributed.blocked import Blocked, Shape, blocked, dense_bytes, is_by_columns, is_by_rows, stand_in
from pydml.distributed.cluster import Cluster, cut, turned
from pydml.distributed.dispatch import apply, executor, refuse
from pydml.distributed.executors.patterns import map_rows
from pydml.distributed.executors.sampling import masked_product
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Matrix, Value, is_matrix


def _gives_large(cluster: Cluster, A: Value, B: Value, *transposes: bool) -> bool:
    return is_dense(A) and is_dense(B) and A.size > 0 and cluster.is_large(product_shape(A, B, *transposes))


@executor(products.matmul, products.product, partial_products.broadcast_product, also=_gives_large)
def multiply(
    cluster: Cluster, _: Any, A: Value, B: Value, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    shape = product_shape(A, B, transpose_a, transpose_b)
    if 0 in shape:
        return stand_in(shape).copy()
    A, B = turned(A) if transpose_a else A, turned(B) if transpose_b else B
    if is_by_columns(B) and not is_by_rows(A):
        return turned(_oriented(cluster, B.T, turned(A), shape[::-1]))
    return _oriented(cluster, A, B, shape)


def _oriented(cluster: Cluster, A: Value, B: Value, shape: Shape) -> Value:
    is_reduction = not cluster.is_large(shape) or A.shape[1] > cluster.limits.most_blocks * max(shape)
    if is_reduction and not is_by_rows(A) and not is_by_columns(B) and Blocked in (type(A), type(B)):
        return cluster.placed(_over_inner_rows(cluster, turned(A), B, shape))
    if type(B) is not Blocked or not cluster.is_large(B.shape) or cluster.size(B) <= cluster.limits.budget:
        return map_rows(cluster, products.matmul, (A, B), [True, False], shape)
    return _block_by_block(cluster, A, B, shape)


def _over_inner_rows(cluster: Cluster, X: Value, Y: Value, shape: Shape) -> Matrix:
    """t(X) %*% Y, as the sum of that product over the blocks of rows."""
    bounds = cluster.bounds_for((X, Y), X.shape[0], 1)
    parts = cluster.map(
        products.product, cluster.rows_of(X, bounds), cluster.rows_of(Y, bounds), repeat(True), repeat(False)
    )
    return cluster.combined(operators.add, parts, dense_bytes(shape))


def _add_term(total: Matrix | None, A: Matrix, B: Matrix, start: int, stop: int) -> Matrix:
    term = products.matmul(cut(A, slice(None), slice(start, stop)), B)
    return term if total is None else operators.add(total, term)


def _block_by_block(cluster: Cluster, A: Value, B: Blocked, shape: Shape) -> Blocked:
    """Each block of the result meets the blocks of B in turn, so a task holds four blocks at most."""
    bounds = cluster.bounds_for((A,), *shape)
    left = cluster.rows_of(A, bounds)
    totals: Any = repeat(None)
    for block, start, stop in cluster.stripes(B).spans():
        totals = cluster.map(_add_term, totals, left, repeat(block), repeat(start), repeat(stop))
    return blocked(totals, bounds, shape[1])


def _times(cluster: Cluster, A: Value, B: Value) -> Value:
    return apply(cluster, products.matmul, A, B)


@executor(products.chain, also=lambda cluster, _, *Xs: cluster.is_large((Xs[0].shape[0], Xs[-1].shape[1])))
def chain(cluster: Cluster, function: Any, order: str, *factors: Value) -> Value:
    """The pair with the smallest product goes first: here it is size that costs, more than arithmetic."""
    record_of(function).shape(order, *factors)  # type: ignore[misc]
    if products.is_tiny_chain(factors):
        return products.as_written(order, factors, partial(_times, cluster))
    left = list(factors)
    while len(left) > 1:
        at = min(range(len(left) - 1), key=lambda at: left[at].shape[0] * left[at + 1].shape[1])
        left[at : at + 2] = [_times(cluster, left[at], left[at + 1])]
    return left[0]


@executor(products.normal_product)
def normal_product(cluster: Cluster, function: Any, X: Value, V: Value, w: Value = None, y: Value = None) -> Value:
    rows, vectors = product_shape(X, V)
    split = [True, False, is_matrix(w), is_matrix(y)]
    by_row = all(not is_matrix(v) or v.shape == (rows, 1) for v in (w, y))
    if is_by_rows(X) and by_row and not cluster.is_large(V.shape):
        parts = cluster.map(function, *cluster.arguments((X, V, w, y), split, X.stripes.bounds, "%*%"))
        return cluster.combined(operators.add, parts, dense_bytes((X.shape[1], vectors)))
    inner = _times(cluster, X, V) if w is None else masked_product(cluster, w, X, V)
    inner = inner if y is None else apply(cluster, operators.subtract, inner, y)
    return apply(cluster, products.product, X, inner, True, False)


@executor(products.product_trace, products.product_diagonal)
def diagonal(cluster: Cluster, function: Any, A: Value, B: Value) -> Value:
    rows, cols = product_shape(A, B)
    is_trace = function is products.product_trace
    if rows != cols:
        if is_trace or cols != 1:
            refuse(function, A, B)
        return apply(cluster, reorganize.diag, _times(cluster, A, B))
    terms = apply(cluster, operators.multiply, A, turned(B))
    return apply(cluster, aggregates.total if is_trace else aggregates.row_sums, terms)


@executor(products.product_sum)
def product_sum(cluster: Cluster, _: Any, A: Value, B: Value) -> Value:
    product_shape(A, B)
    sums = apply(cluster, aggregates.column_sums, A), apply(cluster, aggregates.row_sums, B)
    total = apply(cluster, aggregates.total, _times(cluster, *sums))
    return total if isfinite(total) else apply(cluster, aggregates.total, _times(cluster, A, B))


@executor(products.scale_rows, products.scale_columns)
def scale(cluster: Cluster, function: Any, A: Value, B: Value) -> Value:
    shape = record_of(function).shape(A, B)  # type: ignore[misc]
    by_rows = function is products.scale_rows
    v, X = (A, B) if by_rows else (B, A)
    if v.shape[1] != 1:
        return NotImplemented
    if is_by_columns(X):
        other, operands = (products.scale_columns, (X.T, v)) if by_rows else (products.scale_rows, (v, X.T))
        return scale(cluster, other, *operands).T
    return map_rows(cluster, function, (A, B), [True, by_rows], shape)


@executor(partial_products.product_part)
def product_part(cluster: Cluster, _: Any, A: Value, B: Value, *subscripts: Value) -> Value:
    indexing.extents(stand_in(product_shape(A, B)), *subscripts)
    rows = apply(cluster, indexing.index, A, *subscripts[:2], None, None)
    return _times(cluster, rows, apply(cluster, indexing.index, B, None, None, *subscripts[2:]))
