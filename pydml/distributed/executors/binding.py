"""cbind and rbind."""

from typing import Any

from pydml.builtins import binding
from pydml.distributed.blocked import Blocked, blocked, dense_bytes, is_by_columns
from pydml.distributed.cluster import Cluster, same, stack, turned
from pydml.distributed.dispatch import executor, refuse
from pydml.distributed.executors.patterns import map_rows
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import DMLList, Value, is_matrix


def _may_be_large(cluster: Cluster, *values: Value) -> bool:
    return type(values[0]) is DMLList or sum(x.nbytes for x in values if is_dense(x)) > cluster.limits.budget


@executor(binding.cbind, binding.grow_columns, binding.rbind, binding.grow_rows, also=_may_be_large)
def bind(cluster: Cluster, function: Any, *values: Value) -> Value:
    if type(values[0]) is DMLList and len(values) > 1:
        return function(*values)
    parts = [part for value in values for part in (value if type(value) is DMLList else [value])]
    if not parts or not all(map(is_matrix, parts)):
        return NotImplemented
    if Blocked not in map(type, parts) and not _may_be_large(cluster, *parts):
        return NotImplemented
    axis = int(function in (binding.cbind, binding.grow_columns))
    if len({part.shape[1 - axis] for part in parts}) > 1:
        refuse(binding.cbind if axis else binding.rbind, *parts)
    parts = [part for part in parts if part.shape[axis]]
    if is_by_columns(max(parts, key=lambda X: dense_bytes(X.shape))):
        return _joined(cluster, list(map(turned, parts)), 1 - axis).T
    return _joined(cluster, parts, axis)


def _joined(cluster: Cluster, parts: list[Value], axis: int) -> Blocked:
    if axis:
        shape = parts[0].shape[0], sum(part.shape[1] for part in parts)
        return map_rows(cluster, binding.cbind, parts, [True] * len(parts), shape)
    blocks: list[Any] = []
    bounds, cols = [0], parts[0].shape[1]
    for part in parts:
        own = cluster.bounds_for([part], *part.shape)
        pieces = cluster.rows_of(part, own)
        pieces = list(pieces) if type(part) is Blocked else cluster.map(same, pieces)
        top = bounds[-1]
        # Rows that are added a few at a time fill the last block, or there would be a block for each addition.
        if blocks and dense_bytes((top - bounds[-2] + own[1], cols)) <= cluster.limits.block:
            pieces[:1] = cluster.map(stack, [blocks.pop()], pieces[:1])
            bounds.pop()
        blocks += pieces
        bounds += [top + bottom for bottom in own[1:]]
    return blocked(blocks, tuple(bounds), cols)
