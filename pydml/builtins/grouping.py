"""Aggregates by group."""

import numpy as np

from pydml.builtins.registry import Effect, builtin
from pydml.numerics import layout
from pydml.numerics.lanes import run_if_it_pays
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import is_dense
from pydml.runtime.numerals import double_text
from pydml.runtime.values import Dense, Matrix, describe

FUNCTIONS = ("count", "sum", "mean", "variance", "centralmoment", "min", "max")
CELLS_AT_ONCE = 1 << 22


@builtin("aggregate", "groupedAggregate", effect=Effect.NONE, fresh=True)
def aggregate(
    target: Matrix,
    groups: Matrix,
    fn: str,
    weights: Matrix | None = None,
    ngroups: int | None = None,
    order: int | None = None,
) -> Matrix:
    """One row for each group 1, 2 ... of the rows of `target`; groups past `ngroups` are left out.

    `fn` is "count", "sum", "mean", "variance", "min", "max", or "centralmoment" with an `order` of 2, 3 or 4.

    dml> print(t(aggregate(target=seq(1, 3), groups=matrix("1 2 1", 3, 1), fn="sum")))
    4.000 2.000
    """
    fn = fn.lower()
    if fn not in FUNCTIONS:
        raise DMLError(f"fn must be one of {', '.join(FUNCTIONS)}, not {describe(fn)}")
    if fn == "centralmoment" and order not in (2, 3, 4):
        raise DMLError("the order of a central moment must be 2, 3 or 4")
    if target.shape[0] == 1 and target.shape[::-1] == groups.shape:
        target = matrices.dense(target).T
    labels = _one_for_each_row(groups, target, "groups")
    each = None if weights is None else _one_for_each_row(weights, target, "weights")
    if not (lowest := float(labels.min(initial=1))) >= 1:
        raise DMLError(f"groups are numbered from 1, but one is {double_text(lowest)}")
    highest = min(float(labels.max(initial=0)), 2.0**62)
    count = int(highest) if ngroups is None or ngroups < 1 else ngroups
    memory.require_room(count, 1)
    if highest >= count + 1:
        kept = (labels < count + 1).nonzero()[0]
        target, labels, each = layout.take_rows(target, kept), labels[kept], None if each is None else each[kept]
    return _Groups(labels, count, each).aggregate(target, fn, order or 2)


def _one_for_each_row(vector: Matrix, target: Matrix, role: str) -> Dense:
    if vector.shape not in ((target.shape[0], 1), (1, target.shape[0])):
        raise DMLError(f"{role} must have one cell for each row of {describe(target)}, not be {describe(vector)}")
    return layout.cells_of(vector)


@kernel
def _add_rows(X: Dense, group_at: np.ndarray, totals: Dense) -> None:
    for row in range(len(X)):
        cells, into = X[row], totals[group_at[row]]
        for column in range(len(cells)):
            into[column] += cells[column]


class _Groups:
    def __init__(self, labels: Dense, count: int, weights: Dense | None) -> None:
        self.group_at = labels.astype(np.intp)
        self.group_at -= 1
        self.count = count
        self.weights = weights

    def aggregate(self, X: Matrix, fn: str, order: int) -> Matrix:
        if fn == "sum":
            return self._sums(X)
        memory.require_room(self.count, X.shape[1])
        sizes = np.bincount(self.group_at, self.weights, self.count).astype(float).reshape(-1, 1)
        if fn == "count":
            return sizes.repeat(X.shape[1], 1)
        if fn == "mean":
            return matrices.dense(self._sums(X)) / np.where(sizes == 0, 1, sizes)
        result = np.empty((self.count, X.shape[1]))
        width = max(1, X.shape[1] if is_dense(X) else CELLS_AT_ONCE // max(1, X.shape[0]))
        for left in range(0, X.shape[1], width):
            block = layout.contiguous(matrices.dense(X[:, left : left + width]))
            if fn in ("min", "max"):
                found = self._extremes(block, np.minimum if fn == "min" else np.maximum)
            elif fn == "variance":
                found = self._powers(block, sizes, 2) / np.where((sizes == 0) | (sizes == 1), np.inf, sizes - 1)
            else:
                found = self._powers(block, sizes, order) / sizes
            result[:, left : left + width] = found
        return result

    def _sums(self, X: Matrix) -> Matrix:
        if not is_dense(X):
            row_at = matrices.stored_rows(X)
            values = X.data if self.weights is None else X.data * self.weights[row_at]
            return matrices.from_cells(self.count, X.shape[1], self.group_at[row_at], X.indices, values)
        X = layout.contiguous(X if self.weights is None else X * self.weights[:, None])
        totals = memory.zeros(self.count, X.shape[1])
        if X.shape[1] == 1:
            totals[:, 0] = np.bincount(self.group_at, X[:, 0], self.count)
        elif not run_if_it_pays(_add_rows, X.size * 1e-8, X, self.group_at, totals):
            np.add.at(totals, self.group_at, X)
        return totals

    def _members(self, X: Dense) -> Dense:
        """One row of X from each group, or zeros where a group is empty."""
        row_of = np.full(self.count, -1)
        row_of[self.group_at] = np.arange(len(X))
        members = np.zeros((self.count, X.shape[1]))
        members[row_of >= 0] = X[row_of[row_of >= 0]]
        return members

    def _extremes(self, X: Dense, choose: np.ufunc) -> Dense:
        result = self._members(X).T.copy()
        for found, column in zip(result, layout.contiguous(X.T), strict=True):
            choose.at(found, self.group_at, column)
        return result.T

    def _powers(self, X: Dense, sizes: Dense, order: int) -> Dense:
        """The sums of a power of the deviations, measured from a member first so that constants give exactly 0."""
        deviations = X - layout.take_rows(self._members(X), self.group_at)
        deviations -= layout.take_rows(self._sums(deviations) / np.where(sizes == 0, 1, sizes), self.group_at)
        powers = deviations * deviations
        if order > 2:
            powers *= deviations if order == 3 else powers
        return matrices.dense(self._sums(powers))
