"""Cell-wise and row-wise operations, whatever they compute."""

from functools import partial, reduce
from typing import Any

import numpy as np

from pydml.builtins import aggregates, choices
from pydml.builtins.registry import Pattern, record_of
from pydml.distributed.blocked import Blocked, blocked, dense_bytes, is_by_columns, stand_in
from pydml.distributed.cluster import Cluster, turned
from pydml.distributed.dispatch import apply, executor, refuse
from pydml.distributed.executors.aggregates import reduced, reduction_of
from pydml.numerics.cellwise import result_shape
from pydml.runtime.casts import to_boolean
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import FRAME, LIST, NUMBER, STRING, Value, is_matrix, is_scalar, kind_of


def map_rows(cluster: Cluster, function: Any, args: Any, split: list[bool], shape: tuple[int, int]) -> Blocked:
    """The matrix of that shape, each of whose blocks is the function of the same rows of the `split` arguments."""
    bounds = cluster.bounds_for([x for x, by_rows in zip(args, split, strict=True) if by_rows], *shape)
    name = record_of(function).name
    return blocked(cluster.map(function, *cluster.arguments(args, split, bounds, name)), bounds, shape[1])


def _trial(function: Any, args: tuple[Value, ...], samples: list[Value]) -> Value:
    """Runs the operation on a sample of zeros, so that wrong arguments are refused at once."""
    try:
        return function(*samples)
    except DMLError:
        refuse(function, *args)


def _pairs_into_large(cluster: Cluster, *args: Value) -> bool:
    """Whether a local column and a local row make a large matrix."""
    if len(args) < 2 or not is_dense(args[0]) or not is_dense(args[1]):
        return False
    (rows, one), (other, cols) = args[0].shape, args[1].shape
    return one == other == 1 < min(rows, cols) and cluster.is_large((rows, cols))


@executor(Pattern.CELLWISE, also=_pairs_into_large)
def cellwise(cluster: Cluster, function: Any, *args: Value) -> Value:
    if any(kind_of(x) & FRAME for x in args):
        return NotImplemented
    if any(kind_of(x) & (STRING | LIST) for x in args):
        _trial(function, args, [np.zeros((1, 1)) if is_matrix(x) else x for x in args])
    name = args[-1] if isinstance(args[-1], str) else "ifelse" if len(args) == 3 else record_of(function).name
    shape = result_shape(name, *args)
    matrices = [x for x in args if is_matrix(x)]
    largest = max(matrices, key=lambda X: (type(X) is Blocked, dense_bytes(X.shape)))
    if is_by_columns(largest) and largest.shape == matrices[0].shape == shape:
        return cellwise(cluster, function, *map(turned, args)).T
    return map_rows(cluster, function, args, [is_matrix(x) and x.shape[0] == shape[0] for x in args], shape)


@executor(choices.outer, also=lambda cluster, *args: args[2] != "==" and _pairs_into_large(cluster, *args))
def outer(cluster: Cluster, function: Any, column: Value, row: Value, operator: str) -> Value:
    """One-hot matrices of local vectors are left alone: they are sparse."""
    if column.shape[1] == 1 and column.shape[0] == row.shape[0]:
        choices.operation_named(operator)
        return map_rows(cluster, function, (column, row, operator), [True, True, False], row.shape)
    return cellwise(cluster, function, column, row, operator)


@executor(choices.ifelse)
def ifelse(cluster: Cluster, function: Any, test: Value, yes: Value, no: Value) -> Value:
    if not is_scalar(test):
        return cellwise(cluster, choices.select_cells, test, yes, no)
    chosen, other = (yes, no) if to_boolean(test) else (no, yes)
    spreads = kind_of(chosen) & NUMBER and is_matrix(other)
    return cellwise(cluster, choices.select_cells, 1.0, chosen, other) if spreads else chosen


@executor(choices.maximum, choices.minimum)
def extreme(cluster: Cluster, function: Any, first: Value, *others: Value) -> Value:
    is_maximum = function is choices.maximum
    if others:
        return reduce(partial(apply, cluster, choices.larger if is_maximum else choices.smaller), others, first)
    return apply(cluster, aggregates.largest if is_maximum else aggregates.smallest, first)


@executor(Pattern.ROWWISE)
def rowwise(cluster: Cluster, function: Any, X: Value, *others: Value) -> Value:
    if type(X) is not Blocked:
        return NotImplemented
    if X.transposed and reduction_of(function):
        return reduced(cluster, function, X)
    if rule := record_of(function).shape:
        shape = rule(X, *others)
    else:
        samples = [stand_in(x.shape) if type(x) is Blocked else x for x in others]
        shape = X.shape[0], _trial(function, (X, *others), [np.zeros((1, X.shape[1])), *samples]).shape[1]
    return map_rows(cluster, function, (X, *others), [True] + [False] * len(others), shape)
