"""Aggregates over many blocks: each block gives a partial result, and those are combined."""

import math
from functools import partial
from typing import Any

import numpy as np

from pydml.builtins import aggregates, operators, selection, statistics
from pydml.builtins.registry import Pattern, record_of
from pydml.distributed.blocked import Blocked, Shape, heights
from pydml.distributed.cluster import Cluster, turned
from pydml.distributed.dispatch import apply, executor
from pydml.numerics.reductions import Axis, Reduction
from pydml.runtime.values import Dense, Matrix, Value, is_matrix

_ACROSS = {Axis.ALL: Axis.ALL, Axis.ROWS: Axis.COLUMNS, Axis.COLUMNS: Axis.ROWS}


def reduction_of(function: Any) -> Reduction | None:
    try:
        formula = record_of(function).formula
    except KeyError, TypeError:
        return None
    return formula if isinstance(formula, Reduction) else None


_BY_REDUCTION = {reduction_of(function): function for function in vars(aggregates).values()}


def for_blocks(reduction: Reduction) -> Any:
    """The builtin that gives a block's part of the result. A mean is a sum until the end."""
    return _BY_REDUCTION[reduction._replace(averages=False)]


def closed(reduction: Reduction, combined: Any, shape: Shape) -> Value:
    """The aggregate of a matrix of that shape, from the combination of its blocks' parts."""
    if reduction.axis is Axis.ALL:
        return float(combined) / (shape[0] * shape[1] if reduction.averages else 1)
    return combined / (shape[0] if reduction.averages else 1)


@executor(Pattern.AGGREGATE)
def reduced(cluster: Cluster, function: Any, X: Blocked) -> Value:
    reduction = reduction_of(function)
    if reduction is None:
        return NotImplemented
    if X.transposed:
        return turned(apply(cluster, _BY_REDUCTION[reduction._replace(axis=_ACROSS[reduction.axis])], X.T))
    parts = cluster.map(for_blocks(reduction), X.stripes.blocks)
    part_bytes = 8 if reduction.axis is Axis.ALL else 8 * X.shape[1]
    return closed(reduction, cluster.combined(reduction.combine, parts, part_bytes), X.shape)


@executor(aggregates.sum_of, aggregates.mean)
def sum_or_mean(cluster: Cluster, function: Any, X: Value, W: Value = None) -> Value:
    if W is None:
        return apply(cluster, aggregates.total if function is aggregates.sum_of else aggregates.average, X)
    if not is_matrix(X) or X.shape != W.shape:
        return NotImplemented
    weighted = apply(cluster, aggregates.total, apply(cluster, operators.multiply, X, W))
    return operators.divide(weighted, apply(cluster, aggregates.total, W))


def _spread(mean: Any, variance: Any, X: Matrix) -> tuple[Any, Any]:
    return mean(X), variance(X)


def _pooled(spreads: list[tuple[Any, Any]], counts: list[int]) -> Dense:
    """The variance of several groups together. Means are taken from the first, so equal ones give exactly 0."""
    means, variances = (np.array(column) for column in zip(*spreads, strict=True))
    weights = np.reshape(counts, (-1,) + (1,) * (means.ndim - 1))
    means -= means[0].copy()
    means -= (weights * means).sum(0) / sum(counts)
    return ((weights - 1) * variances + weights * means**2).sum(0) / max(1, sum(counts) - 1)


@executor(statistics.var, statistics.sd)
def variance(cluster: Cluster, function: Any, X: Blocked) -> float:
    spreads = cluster.ask(partial(_spread, aggregates.average, statistics.var), X.stripes.blocks)
    result = float(_pooled(spreads, [height * X.stripes.shape[1] for height in heights(X.stripes.bounds)]))
    return result if function is statistics.var else math.sqrt(result)


@executor(statistics.col_vars, statistics.col_sds)
def column_variances(cluster: Cluster, function: Any, X: Blocked) -> Value:
    squared = function is statistics.col_vars
    if X.transposed:
        return turned(apply(cluster, statistics.row_vars if squared else statistics.row_sds, X.T))
    spreads = cluster.ask(partial(_spread, aggregates.column_means, statistics.col_vars), X.stripes.blocks)
    result = _pooled(spreads, heights(X.stripes.bounds))
    return result if squared else np.sqrt(result)


@executor(selection.contains)
def contains(cluster: Cluster, function: Any, X: Value, pattern: Value) -> Value:
    if type(X) is not Blocked or not isinstance(pattern, float):
        return NotImplemented
    return any(cluster.ask(partial(function, pattern=pattern), X.stripes.blocks))
