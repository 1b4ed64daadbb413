"""Cell writes that are only noted down, since copying a column for each would make a loop over its rows quadratic."""

from __future__ import annotations

import threading
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pydml.frames import arrays
from pydml.runtime.frame import Frame

SPARE_WRITES = 10_000  # a log may be this much longer than the frame has cells

_logging = threading.Lock()


class Log(NamedTuple):
    """Writes to the columns `base`. It only ever grows, so each prefix of it describes one frame for good."""

    base: tuple[pa.Array, ...]
    writes: list[tuple[int, int, Any]]
    latest: dict[tuple[int, int], int]  # where in `writes` each cell was last written


class Edits(NamedTuple):
    log: Log
    length: int

    def columns(self) -> tuple[pa.Array, ...]:
        written: dict[int, dict[int, Any]] = defaultdict(dict)
        for row, col, value in self.log.writes[: self.length]:
            written[col][row] = value
        return tuple(_patched(base, written[col]) if col in written else base for col, base in enumerate(self.log.base))


def _patched(column: pa.Array, cells: dict[int, Any]) -> pa.Array:
    sources = np.arange(len(column))
    sources[list(cells)] = np.arange(len(column), len(column) + len(cells))
    return arrays.take(arrays.concatenate([column, arrays.from_cells(list(cells.values()), column.type)]), sources)


def _pending(F: Frame) -> Edits | None:
    return None if "columns" in vars(F) else F.edits


def typed_columns(F: Frame) -> tuple[pa.Array, ...]:
    """Columns with the types of F's, though perhaps not yet with its cells."""
    edits = _pending(F)
    return edits.log.base if edits else F.columns


def read_cell(F: Frame, row: int, col: int) -> pa.Array:
    if edits := _pending(F):
        log = edits.log
        at = log.latest.get((row, col))
        if at is None:
            return log.base[col].slice(row, 1)
        if at < edits.length:
            return arrays.from_cells([log.writes[at][2]], log.base[col].type)
    return F.columns[col].slice(row, 1)


def write_cell(F: Frame, row: int, col: int, value: Any) -> Frame:
    """F with another value, which suits the column's type, in one cell."""
    with _logging:
        edits = _pending(F)
        if edits and edits.length == len(edits.log.writes) < SPARE_WRITES + F.shape[0] * F.shape[1]:
            log = edits.log
        else:
            log = Log(F.columns, [], {})
        log.latest[row, col] = len(log.writes)
        log.writes.append((row, col, value))
        return F.with_edits(Edits(log, len(log.writes)))
