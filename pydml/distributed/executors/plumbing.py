"""Operations that need few of a matrix's cells, or none."""

import inspect
from typing import Any

from pydml.builtins import compression, control, conversions, dynamic_calls, lists, printing, reorganize
from pydml.distributed.blocked import Blocked
from pydml.distributed.cluster import Cluster
from pydml.distributed.dispatch import always, executor
from pydml.distributed.executors.indexing import part_of
from pydml.runtime.values import DMLList, Value, is_scalar

# These look at nothing but a matrix's kind and shape, so they take blocked ones as they are.
INDIFFERENT = frozenset(
    [
        compression.compress,
        control.absent,
        control.apart,
        control.condition,
        control.conform,
        control.defined,
        control.exists,
        control.only_cell,
        control.scalar,
        control.settled,
        control.unassigned,
        control.counted,
        control.iterator,
        control.following,
        control.zeros_like,
        conversions.as_double,
        conversions.as_integer,
        conversions.as_list,
        conversions.as_logical,
        conversions.as_scalar,
        conversions.length,
        conversions.ncol,
        conversions.nrow,
        conversions.type_of,
        dynamic_calls.evaluate,
        dynamic_calls.evaluate_to_list,
        lists.make_list,
        lists.remove,
    ]
)


@executor(reorganize.transpose)
def transpose(cluster: Cluster, _: Any, X: Blocked) -> Blocked:
    return X.T


@executor(conversions.as_matrix, also=lambda cluster, X: type(X) is DMLList and len(X) == 1)
def as_matrix(cluster: Cluster, function: Any, X: Value) -> Value:
    return function(X)


@executor(control.stand_in, also=always)
def stand_in(cluster: Cluster, function: Any, operation: Any, *args: Value, **named: Value) -> Value:
    return function(inspect.unwrap(operation), *args, **named)


@executor(control.each_cell, also=always)
def each_cell(cluster: Cluster, function: Any, X: Value) -> Value:
    return function(cluster.localized(X, "a for loop"))


@executor(control.writable, also=always)
def writable(cluster: Cluster, function: Any, X: Value, owned: bool) -> Value:
    if type(X) is not Blocked:
        return function(X, owned)
    return function(cluster.collect(X), False) if cluster.can_collect(X) else X


def _shown(cluster: Cluster, value: Value, rows: int, cols: int) -> Value:
    """The value, with each blocked matrix cut down to the corner that is printed."""
    if type(value) is DMLList:
        return DMLList([_shown(cluster, entry, rows, cols) for entry in value], value.names)
    if type(value) is not Blocked:
        return value
    corner = (
        slice(0, n if most < 0 else min(n, max(most, 1))) for most, n in zip((rows, cols), value.shape, strict=True)
    )
    return cluster.localized(part_of(cluster, value, *corner), "toString")


@executor(printing.to_string, also=always)
def to_string(cluster: Cluster, function: Any, value: Value, rows: int = 100, cols: int = 100, *layout: Value) -> str:
    return function(_shown(cluster, value, rows, cols), rows, cols, *layout)


@executor(printing.print_line, printing.stop, also=always)
def print_line(cluster: Cluster, function: Any, *values: Value) -> None:
    function(*[x if is_scalar(x) else to_string(cluster, printing.to_string, x) for x in values])
