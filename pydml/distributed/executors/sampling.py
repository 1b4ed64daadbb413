"""A product under a sparse mask, worked out at the mask's stored cells alone.

The pattern is the mask in blocks of rows. Its cells are one blocked column, with a part for each block that has any.
"""

from itertools import accumulate, repeat
from typing import Any

import numpy as np

from pydml.builtins import operators, partial_products, products
from pydml.distributed.blocked import Blocked, Bounds, Stripes, blocked
from pydml.distributed.cluster import Cluster, turned
from pydml.distributed.dispatch import always, apply, executor, locally
from pydml.runtime.matrices import csr, dense, is_dense, settle, suits_sparse
from pydml.runtime.values import Dense, Matrix, Sparse, Value, is_matrix


def _stored_cells(block: Matrix) -> int:
    return int(block.size if is_dense(block) else block.nnz)


def _counts(cluster: Cluster, held: Stripes) -> list[int]:
    if held.stored_cells is None:
        held.stored_cells = cluster.ask(_stored_cells, held.blocks)
    return held.stored_cells


def _is_sparse(cluster: Cluster, X: Value) -> bool:
    if type(X) is not Blocked:
        return not is_dense(X)
    return suits_sparse(*X.stripes.shape, sum(_counts(cluster, X.stripes)))


def _is_sampled_here(cluster: Cluster, mask: Value, *operands: Value) -> bool:
    if type(mask) is Blocked and not cluster.is_small(mask):
        return False
    return all(cluster.can_collect(X) for X in operands if type(X) is Blocked)


@executor(partial_products.sampling_pattern, also=always)
def sampling_pattern(
    cluster: Cluster, function: Any, mask: Value, U: Value, V: Value, transpose_v: bool, *others: Value
) -> Value:
    right = V.shape[::-1] if transpose_v else V.shape
    fits = U.shape[1] == right[0] and (U.shape[0], right[1]) == mask.shape and 0 not in mask.shape
    if not fits or any(other.shape != mask.shape for other in others if is_matrix(other)):
        return None
    if not _is_sparse(cluster, mask) or _is_sparse(cluster, U) or _is_sparse(cluster, V):
        return None
    if _is_sampled_here(cluster, mask, U, V, *others):
        return locally(cluster, function, mask, U, V, transpose_v)
    held = cluster.stripes(mask if type(mask) is Blocked else cluster.divided(mask))
    return Blocked(held) if any(_counts(cluster, held)) else None


def _pattern_of(block: Matrix) -> Sparse:
    """A block that has filled up stores all its cells, zeros included."""
    if not is_dense(block):
        return block
    rows, cols = block.shape
    return csr((block.ravel(), np.tile(np.arange(cols), rows), np.arange(rows + 1) * cols), shape=block.shape)


def _column_bounds(cluster: Cluster, pattern: Blocked) -> Bounds:
    return tuple(accumulate(filter(None, _counts(cluster, pattern.stripes)), initial=0))


def _beside(cluster: Cluster, pattern: Blocked, X: Value) -> list[Any]:
    """The rows of X that go with each block of the pattern that stores any cells."""
    parts = cluster.rows_of(X, pattern.stripes.bounds)
    return [part for part, count in zip(parts, _counts(cluster, pattern.stripes), strict=True) if count]


def _sampled(cells: Dense | None, block: Matrix, U: Matrix, V: Matrix, start: int, stop: int) -> Dense:
    """The block's column of cells, with those filled in that V, the right factor's rows from start to stop, gives."""
    pattern = _pattern_of(block)
    if stop - start == pattern.shape[1]:
        return dense(partial_products.sampled_product(pattern, dense(U), dense(V), True))
    cells = np.zeros((pattern.nnz, 1)) if cells is None else cells.copy()
    inside = (start <= pattern.indices) & (pattern.indices < stop)
    cells[inside] = partial_products.sampled_product(pattern[:, start:stop], dense(U), dense(V), True)
    return cells


@executor(partial_products.sampled_product, also=always)
def sampled_product(cluster: Cluster, _: Any, pattern: Value, U: Value, V: Value, transpose_v: bool) -> Value:
    """Each block of the pattern meets all of V at once, or the blocks of V in turn if that is over the budget."""
    if pattern is None:
        return apply(cluster, products.product, U, V, False, transpose_v)
    if type(pattern) is not Blocked:
        return NotImplemented
    V = V if transpose_v else turned(V)
    if type(V) is Blocked and cluster.is_large(V.shape):
        spans = list(cluster.stripes(V).spans())
    else:
        spans = [(cluster.whole(V, "%*%"), 0, V.shape[0])]
    blocks, left = _beside(cluster, pattern, pattern), _beside(cluster, pattern, U)
    cells: Any = repeat(None)
    for right, start, stop in spans:
        cells = cluster.map(_sampled, cells, blocks, left, repeat(right), repeat(start), repeat(stop))
    return blocked(cells, _column_bounds(cluster, pattern), 1)


def _gathered(block: Matrix, X: Matrix) -> Dense:
    return np.reshape(partial_products.gather(_pattern_of(block), X), (-1, 1))


@executor(partial_products.gather, also=always)
def gather(cluster: Cluster, _: Any, pattern: Value, X: Value) -> Value:
    if type(pattern) is not Blocked:
        return X if pattern is None else NotImplemented
    cells = cluster.map(_gathered, _beside(cluster, pattern, pattern), _beside(cluster, pattern, X))
    return blocked(cells, _column_bounds(cluster, pattern), 1)


def _scattered(block: Matrix, cells: Matrix | None) -> Matrix:
    return settle(block) if cells is None else partial_products.scatter(_pattern_of(block), dense(cells))


@executor(partial_products.scatter, also=always)
def scatter(cluster: Cluster, _: Any, pattern: Value, cells: Value) -> Value:
    if type(pattern) is not Blocked:
        return cells if pattern is None else NotImplemented
    held, parts = pattern.stripes, iter(cluster.rows_of(cells, _column_bounds(cluster, pattern)))
    of_each_block = [next(parts) if count else None for count in _counts(cluster, held)]
    return blocked(cluster.map(_scattered, held.blocks, of_each_block), held.bounds, held.shape[1])


def masked_product(cluster: Cluster, mask: Value, U: Value, V: Value) -> Value:
    """mask * (U %*% V)"""
    pattern = apply(cluster, partial_products.sampling_pattern, mask, U, V, False) if is_matrix(mask) else None
    weights = apply(cluster, partial_products.gather, pattern, mask)
    cells = apply(cluster, partial_products.sampled_product, pattern, U, V, False)
    return apply(cluster, partial_products.scatter, pattern, apply(cluster, operators.multiply, weights, cells))
