"""Cumulative aggregates, in two passes: what each block adds, and then each block from what comes before it."""

from functools import partial
from typing import Any

import numpy as np

from pydml.builtins import cumulative
from pydml.builtins.reorganize import transpose
from pydml.distributed.blocked import Blocked, blocked
from pydml.distributed.cluster import Cluster, stack
from pydml.distributed.dispatch import executor, refuse
from pydml.runtime.matrices import dense
from pydml.runtime.values import Dense, Matrix, Value


def _summary(scan: Any, X: Matrix) -> Dense:
    """One row that has the same effect on the rows after it as all of X has."""
    last = scan(X)[-1:].copy()
    return np.array([[last[0, 0], dense(X)[:, 1].prod()]]) if scan is cumulative.cumsumprod else last


def _continued(scan: Any, before: Dense | None, X: Matrix) -> Matrix:
    return scan(X) if before is None else scan(stack(before, X))[1:]


def _along_rows(scan: Any, X: Matrix) -> Matrix:
    return transpose(scan(transpose(X)))


@executor(cumulative.cumsum, cumulative.cumprod, cumulative.cummin, cumulative.cummax, cumulative.cumsumprod)
def scan(cluster: Cluster, function: Any, X: Blocked) -> Value:
    is_recurrence = function is cumulative.cumsumprod
    if is_recurrence and X.shape[1] != 2:
        refuse(function, X)
    if X.transposed and not is_recurrence:
        return blocked(cluster.map(partial(_along_rows, function), X.stripes.blocks), X.stripes.bounds, X.shape[0]).T
    held = cluster.stripes(X)
    befores: list[Dense | None] = [None]
    for summary in cluster.ask(partial(_summary, function), held.blocks[:-1]):
        befores.append(summary if befores[-1] is None else _summary(function, stack(befores[-1], summary)))
    blocks = cluster.map(partial(_continued, function), befores, held.blocks)
    return blocked(blocks, held.bounds, 1 if is_recurrence else X.shape[1])
