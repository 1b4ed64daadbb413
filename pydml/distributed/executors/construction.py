"""Large matrices that are made on the workers: random ones, constant ones and sequences."""

from itertools import repeat
from typing import Any

from pydml.builtins import construction, random
from pydml.distributed.blocked import blocked, dense_bytes, heights, sparse_row_bytes
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import executor
from pydml.numerics.random.blocks import BLOCK, RandomMatrix, generate_row_blocks
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Matrix, Value

MOST_BYTES_OF_ZEROS = 1 << 36


def _require_blocks(cluster: Cluster, rows: int, cols: int, row_bytes: float) -> None:
    """Refuses at once a matrix whose very blocks would be more than a machine like this one holds."""
    if row_bytes * -(-rows // cluster.limits.most_blocks) > memory.machine_bytes():
        size = rows * row_bytes / 1e9
        raise DMLError(f"a {rows} x {cols} matrix needs {size:,.1f} GB, which is too much even for a cluster")


def _random_rows(plan: RandomMatrix, top: int, bottom: int) -> Matrix:
    return generate_row_blocks(plan, top // BLOCK, -(-bottom // BLOCK))


def _random_row_bytes(rows: int, cols: int, sparsity: float) -> float:
    is_sparse = matrices.suits_sparse(min(rows, 8 * BLOCK), cols, sparsity * min(rows, 8 * BLOCK) * cols)
    return sparse_row_bytes(sparsity * cols) if is_sparse else 8 * cols


def _is_large_draw(cluster: Cluster, rows: int, cols: int, low: float, high: float, sparsity: float, *_: Any) -> bool:
    return min(rows, cols) > 0 and rows * _random_row_bytes(rows, cols, sparsity) > cluster.limits.budget


@executor(random.rand, also=_is_large_draw)
def rand(cluster: Cluster, _: Any, *args: Value) -> Value:
    """The seed is settled here, so a block that is lost comes out the same again."""
    plan = random.plan_rand(*args)
    row_bytes = _random_row_bytes(plan.rows, plan.cols, plan.sparsity)
    _require_blocks(cluster, plan.rows, plan.cols, row_bytes)
    drawn, wanted = cluster.limits.bounds(plan.rows, row_bytes, BLOCK), cluster.limits.bounds(plan.rows, row_bytes)
    X = blocked(cluster.map(_random_rows, repeat(plan), drawn, drawn[1:]), drawn, plan.cols)
    return blocked(cluster.rows_of(X, wanted), wanted, plan.cols)


def _constant(value: float, rows: int, cols: int) -> Matrix:
    if value == 0 and matrices.suits_sparse(rows, cols, 0):
        return matrices.csr((rows, cols))
    return construction.matrix(value, rows, cols)


def _is_large_constant(cluster: Cluster, data: Value, rows: int, cols: int, *_: Value) -> bool:
    """Zeros too many for any blocks are left to be a local sparse matrix."""
    if not isinstance(data, float | int) or rows <= 0 or not cluster.is_large((rows, cols)):
        return False
    return bool(data) or dense_bytes((rows, cols)) <= MOST_BYTES_OF_ZEROS


@executor(construction.matrix, also=_is_large_constant)
def constant(cluster: Cluster, _: Any, data: Value, rows: int, cols: int, *__: Value) -> Value:
    if not isinstance(data, float | int):
        return NotImplemented
    _require_blocks(cluster, rows, cols, 8 * cols)
    bounds = cluster.limits.bounds(rows, 8 * cols)
    return blocked(cluster.map(_constant, repeat(data), heights(bounds), repeat(cols)), bounds, cols)


def _step(first: float, last: float, step: float | None) -> float:
    return (1.0 if first <= last else -1.0) if step is None else step


def _is_long_count(cluster: Cluster, first: float, last: float, step: float | None) -> bool:
    """Only whole numbers are exact. Any other sequence carries its rounding errors from start to end."""
    step = _step(first, last, step)
    is_exact = first % 1 == 0 and step % 1 == 0 and abs(first) + abs(last) < 2**53
    return is_exact and cluster.is_large((construction.sequence_length(first, last, step), 1))


@executor(construction.seq, also=_is_long_count)
def seq(cluster: Cluster, function: Any, first: float, last: float, step: float | None) -> Value:
    step = _step(first, last, step)
    length = construction.sequence_length(first, last, step)
    _require_blocks(cluster, length, 1, 8)
    bounds = cluster.limits.bounds(length, 8)
    firsts, lasts = [first + top * step for top in bounds[:-1]], [first + (end - 1) * step for end in bounds[1:]]
    return blocked(cluster.map(function, firsts, lasts, repeat(step)), bounds, 1)
