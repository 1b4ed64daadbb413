"""Moving matrices between this process and the workers, and from one division into blocks to another."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise, repeat
from typing import Any

from pydml.builtins.reorganize import transpose
from pydml.distributed.blocked import (
    Blocked,
    Bounds,
    Limits,
    Shape,
    Stripes,
    blocked,
    dense_bytes,
    heights,
    is_by_rows,
    stored_bytes,
)
from pydml.distributed.workers import Handle, Workers
from pydml.numerics import layout
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense, settle
from pydml.runtime.values import DMLList, Matrix, Value, describe, is_matrix

MOST_BYTES_IN_EACH_TASK = 1 << 16  # a larger operand that every task needs is sent once
FAN_IN = 4


def cut(X: Matrix, rows: slice, cols: slice = slice(None)) -> Matrix:
    """A copy: a view would keep its whole block alive unknown to Dask, or change with an update in place."""
    return X[rows, cols].copy() if is_dense(X) else settle(X[rows, cols].copy())


def stack(*parts: Matrix) -> Matrix:
    return layout.join(parts, 0)


def same(value: Value) -> Value:
    """As a task, it puts its argument on a worker."""
    return value


def turned(X: Value) -> Value:
    """The transpose of a matrix of either sort. Anything else stays as it is."""
    return X.T if type(X) is Blocked else transpose(X) if is_matrix(X) else X


def _turned_columns(X: Matrix, start: int, stop: int) -> Matrix:
    return transpose(cut(X, slice(None), slice(start, stop)))


def _side_by_side(*parts: Matrix) -> Matrix:
    return layout.join(parts, 1)


def _fold(combine: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return reduce(combine, parts)


def _size_text(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size:.0f} bytes"


class Cluster:
    def __init__(self, workers: Workers, limits: Limits) -> None:
        self.workers = workers
        self.limits = limits

    def map(self, function: Callable[..., Any], *columns: Any) -> list[Handle]:
        """Starts a task for each set of arguments, as Python's map takes them."""
        return self.workers.start(function, list(zip(*columns, strict=False)))

    def ask(self, function: Callable[..., Any], *columns: Any) -> list[Any]:
        return self.workers.fetch(self.map(function, *columns))

    def is_large(self, shape: Shape) -> bool:
        return dense_bytes(shape) > self.limits.budget

    def is_small(self, X: Blocked) -> bool:
        return dense_bytes(X.shape) <= self.limits.small

    def size(self, X: Blocked) -> int:
        if X.stripes.stored_bytes is None:
            X.stripes.stored_bytes = sum(self.ask(stored_bytes, X.stripes.blocks))
        return X.stripes.stored_bytes

    def can_collect(self, X: Blocked) -> bool:
        return dense_bytes(X.shape) <= self.limits.collectable or self.size(X) <= self.limits.collectable

    def require_collectable(self, X: Blocked, operation: str) -> None:
        if not self.can_collect(X):
            raise DMLError(
                f"{operation} needs the whole of {describe(X)} in one place, and its {_size_text(self.size(X))} "
                f"are more than the memory budget of {_size_text(self.limits.budget)}",
                hint="raise --memory-budget, or apply it to a part of the matrix",
            )

    def collect(self, X: Blocked) -> Matrix:
        """The matrix in this process. It may be shared with other callers."""
        if (local := X.stripes.local) is None:
            local = stack(*self.workers.fetch(X.stripes.blocks))
            if self.is_small(X):
                X.stripes.local = local
        return transpose(local) if X.transposed else local

    def collected_if_small(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        """The operands of an operation, all here if none is large enough to repay a task."""
        held = [X for X in values if type(X) is Blocked]
        if not held or not all(map(self.is_small, held)):
            return values
        return tuple(self.collect(X) if type(X) is Blocked else X for X in values)

    def localized(self, value: Value, operation: str) -> Value:
        """The value with no blocked matrix in it."""
        if type(value) is Blocked:
            self.require_collectable(value, operation)
            return self.collect(value)
        if type(value) is DMLList:
            entries = [self.localized(entry, operation) for entry in value]
            if any(new is not old for new, old in zip(entries, value, strict=True)):
                return DMLList(entries, value.names)
        return value

    def placed(self, value: Value) -> Value:
        """The value where it belongs: a large matrix on the workers, and one that has at most a cell here."""
        if type(value) is Blocked:
            return value if dense_bytes(value.shape) > 8 else self.collect(value).copy()
        if type(value) is tuple:
            return tuple(map(self.placed, value))
        is_local_matrix = is_dense(value) or hasattr(value, "indptr")
        if not is_local_matrix or not self.is_large(value.shape) or stored_bytes(value) <= self.limits.budget:
            return value
        return self.divided(value)

    def divided(self, X: Matrix) -> Blocked:
        """A local matrix, sent to the workers."""
        bounds = self.limits.bounds(X.shape[0], stored_bytes(X) / X.shape[0])
        return blocked(self.map(same, self.rows_of(X, bounds)), bounds, X.shape[1])

    def delivered(self, X: Blocked) -> Value:
        """For a result that nothing ties to the workers: it comes here if it is within the budget."""
        return X if self.is_large(X.shape) else self.collect(X).copy()

    def whole(self, value: Value, operation: str) -> Any:
        """An argument by which every task gets all of the value."""
        if type(value) is Blocked and value.stripes.local is None:
            self.require_collectable(value, operation)
            joined = self.workers.start(stack, [value.stripes.blocks])
            return (self.map(transpose, joined) if value.transposed else joined)[0]
        if not is_matrix(value):
            return value
        local = self.localized(value, operation)
        copy = local.copy("K") if is_dense(local) else local.copy()
        return copy if stored_bytes(copy) <= MOST_BYTES_IN_EACH_TASK else self.map(same, [copy])[0]

    def stripes(self, X: Blocked) -> Stripes:
        """X by rows. If it is held by columns, each block gives a piece to each new block."""
        held = X.stripes
        if not X.transposed:
            return held
        if held.of_transpose is None:
            bounds = self.limits.bounds(X.shape[0], self.size(X) / X.shape[0])
            pieces = [self.map(_turned_columns, repeat(block), bounds, bounds[1:]) for block in held.blocks]
            held.of_transpose = Stripes(self.map(_side_by_side, *pieces), bounds, X.shape[1])
        return held.of_transpose

    def rows_of(self, X: Value, bounds: Bounds) -> list[Any]:
        """Arguments that give one task each range of rows. The bounds need not cover X."""
        if type(X) is not Blocked or (X.transposed and X.stripes.local is not None):
            local = self.localized(X, "")
            return [cut(local, slice(top, bottom)) for top, bottom in pairwise(bounds)]
        held = self.stripes(X)
        if held.bounds == bounds:
            return held.blocks
        if (kept := held.redivided) and kept.bounds == bounds:
            return kept.blocks
        blocks = [self._range(held, top, bottom) for top, bottom in pairwise(bounds)]
        if not self.is_large(X.shape):
            held.redivided = Stripes(blocks, bounds, X.shape[1])
        return blocks

    def _range(self, held: Stripes, top: int, bottom: int) -> Handle:
        pieces = []
        for block, first, last in held.spans():
            if top <= first and last <= bottom:
                pieces.append(block)
            elif first < bottom and top < last:
                pieces += self.map(cut, [block], [slice(max(top - first, 0), bottom - first)])
        return pieces[0] if len(pieces) == 1 else self.workers.start(stack, [pieces])[0]

    def bounds_for(self, operands: Sequence[Value], rows: int, cols: int) -> Bounds:
        """How to divide work on operands of that many rows, whose results have up to `cols` columns.

        The widest blocked operand stays where it is, unless the blocks of the result would be too large.
        """
        held = [X for X in operands if type(X) is Blocked]
        if not held:
            return self.limits.bounds(rows, 8 * max([cols, *(X.shape[1] for X in operands if is_dense(X))]))
        widest = max(held, key=lambda X: (X.shape[1], is_by_rows(X)))
        bounds = self.stripes(widest).bounds
        outgrows = cols > widest.shape[1] and 8 * cols * max(heights(bounds)) > 2 * self.limits.block
        return self.limits.bounds(rows, 8 * cols) if outgrows else bounds

    def arguments(self, values: Sequence[Value], split: Sequence[bool], bounds: Bounds, operation: str) -> list[Any]:
        """Columns for `map`: the values that are `split` by rows, and the others whole."""
        return [
            self.rows_of(value, bounds) if by_rows else repeat(self.whole(value, operation))
            for value, by_rows in zip(values, split, strict=True)
        ]

    def folded(self, combine: Callable[[Any, Any], Any], parts: list[Handle], most: int = 1) -> list[Handle]:
        """Has the workers combine neighbours until at most `most` parts are left."""
        while len(parts) > most:
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = self.workers.start(partial(_fold, combine), groups)
        return parts

    def combined(self, combine: Callable[[Any, Any], Any], parts: list[Handle], part_bytes: int) -> Any:
        """Parts are combined in an order that depends on their number and size alone."""
        most = max(1, self.limits.small // max(1, part_bytes))
        return reduce(combine, self.workers.fetch(self.folded(combine, parts, most)))
