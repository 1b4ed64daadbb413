"""Writes that are only noted down, since copying a column for each would make a loop over its rows quadratic."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, deferred
from pydml.frames.deferred import Columns, Recipe
from pydml.runtime.frame import Frame

SPARE_CELLS = 10_000  # a log may hold so many more cells than its frame

# A row, a column, and what goes there: one value, or an array for the rows from there down.
type Write = tuple[int, int, Any]

_logging = threading.Lock()


class Log:
    """Writes to the columns `base`. It only ever grows, so each prefix of it describes one frame for good."""

    def __init__(self, base: Columns) -> None:
        self.base = base
        self.writes: list[Write] = []
        self.latest: dict[int, np.ndarray] = {}  # by column, the number from 1 of the last write to each cell
        self.room = SPARE_CELLS + len(base) * len(base[0])

    def add(self, row: int, col: int, cells: Any) -> None:
        if col not in self.latest:
            self.latest[col] = np.zeros(len(self.base[col]), np.int64)
        self.writes.append((row, col, cells))
        is_run = isinstance(cells, pa.Array)
        self.latest[col][slice(row, row + len(cells)) if is_run else row] = len(self.writes)
        self.room -= len(cells) if is_run else 1


class Edits(Recipe):
    """The first `length` writes of a log."""

    def __init__(self, log: Log) -> None:
        self.log, self.length, self.samples = log, len(log.writes), log.base

    def columns(self) -> Columns:
        writes = defaultdict(list)
        for write in self.log.writes[: self.length]:
            writes[write[1]].append(write)
        return tuple(_patched(base, 0, writes[col]) for col, base in enumerate(self.log.base))

    def rows_of(self, col: int, top: int, bottom: int) -> pa.Array | None:
        log = self.log
        before = log.base[col].slice(top, bottom - top)
        if col not in log.latest:
            return before
        if is_most_of(bottom - top, len(log.base[col])):
            return None
        numbers = sorted(set(log.latest[col][top:bottom].tolist()) - {0})
        if numbers and numbers[-1] > self.length:  # a later frame has written there
            return None
        return _patched(before, top, [log.writes[number - 1] for number in numbers])


def is_most_of(part: int, rows: int) -> bool:
    """Whether so many rows cost about as much to handle apart as whole columns do."""
    return part > 1 and 8 * part > rows


def _patched(column: pa.Array, top: int, writes: Sequence[Write]) -> pa.Array:
    """The rows of a column from `top` on, after writes that reach into them."""
    if not writes:
        return column
    values = [cells for _, _, cells in writes if not isinstance(cells, pa.Array)]
    if len(column) == len(values) == len(writes) == 1:
        return arrays.from_cells(values, column.type)
    parts = [column, arrays.from_cells(values, column.type)]
    sources = np.arange(len(column))  # each row's place in the parts, taken end to end
    next_value, next_run = len(column), len(column) + len(values)
    for row, _, cells in writes:
        if isinstance(cells, pa.Array):
            start, stop = max(row, top), min(row + len(cells), top + len(column))
            parts.append(cells.slice(start - row, stop - start))
            sources[start - top : stop - top] = np.arange(next_run, next_run + stop - start)
            next_run += stop - start
        else:
            sources[row - top] = next_value
            next_value += 1
    return arrays.take(arrays.concatenate(parts), sources)


def stored(cells: pa.Array) -> Any:
    """What to log for these cells: never a slice, which would keep its whole column alive."""
    if len(cells) > 1:
        return arrays.concatenate([cells])
    value = cells[0].as_py()
    return value.decode() if type(value) is bytes else value


def write(F: Frame, row: int, col: int, parts: Iterable[Any]) -> Frame:
    """F with a part in each column from `col` on. The parts suit their columns' types."""
    with _logging:
        edits = deferred.recipe_of(F)
        is_latest = isinstance(edits, Edits) and edits.length == len(edits.log.writes) and edits.log.room > 0
        log = F.edits.log if is_latest else Log(F.columns)
        for at, cells in enumerate(parts, col):
            log.add(row, at, cells)
        return F.with_edits(Edits(log))
