"""Building the lines of a text file from whole columns, on all threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats import digits
from pydml.frames import arrays
from pydml.frames.schema import as_text
from pydml.frames.spelling import joined
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.session import current_session
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

CELLS_IN_CHUNK = 1 << 16
CHUNKS_FOR_THREAD = 8
_ARROW_SECONDS = 1.5e-7  # to spell one double
_COMPILING_SHARE = 0.1  # the kernel takes long to compile, so it counts for less than it saves
_NUMBER_CHARACTERS = set("0123456789.-ENaInfity")


def spell(values: Dense, zero: str | None = None) -> pa.Array:
    """Doubles as Java spells them. `zero` is "0" or "" to write zeros so."""
    values = np.ascontiguousarray(values)
    offsets = np.empty(len(values) + 1, np.int32)
    text = np.empty(digits.MOST_CHARACTERS * len(values), np.uint8)
    args = values, -1 if zero is None else len(zero), digits.powers_of_ten(), text, offsets
    if digits.spell_doubles.pays(len(values) * _ARROW_SECONDS * _COMPILING_SHARE, *args):
        digits.spell_doubles(*args)
        return pa.Array.from_buffers(arrays.STRING, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(text)])
    if zero is None:
        return as_text(arrays.from_numpy(values))
    return pc.coalesce(as_text(arrays.from_numpy(values, values != 0)), arrays.text(zero))


def spell_column(column: pa.Array) -> pa.Array:
    return spell(arrays.to_numpy(column)) if column.type == pa.float64() and not column.null_count else as_text(column)


def spell_positions(positions: np.ndarray) -> pa.Array:
    """Offsets as the indexes that count from 1."""
    return arrays.from_numpy(positions + 1).cast(arrays.STRING)


def require_apart_from_numbers(sep: str) -> None:
    if set(sep) <= _NUMBER_CHARACTERS:
        raise DMLError(f"{sep!r} cannot separate numbers, since it can be part of one")


def join_runs(cells: pa.Array, bounds: np.ndarray, sep: str) -> pa.Array:
    """For each run of cells from one bound to the next, those cells with `sep` between them."""
    runs = pa.ListArray.from_arrays(arrays.from_numpy(bounds.astype(np.int32)), cells)
    return pc.binary_join(runs, arrays.text(sep))


def offsets_of(strings: pa.Array) -> np.ndarray:
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def bytes_of(strings: pa.Array) -> Any:
    """The text of all the cells, end to end."""
    offsets = offsets_of(strings)
    return strings.buffers()[2][offsets[0] : offsets[-1]] if offsets[-1] > offsets[0] else b""


def frame_weight(frame: Frame) -> int:
    """The cells that in_chunks should take a frame to have. Each column costs a few calls, so chunks are not short."""
    rows, cols = frame.shape
    return max(rows * min(cols, 8), rows * cols // 64)


def in_chunks(render: Callable[[int, int], pa.Array], rows: int, cells: int) -> Iterator[Any]:
    """The text of a file, where render(start, stop) gives the lines for those rows."""
    step = max(1, rows * CELLS_IN_CHUNK // max(cells, 1))
    starts = range(0, rows, step)
    together = CHUNKS_FOR_THREAD * current_session().threads

    def chunk(start: int) -> Any:
        return bytes_of(joined(render(start, min(start + step, rows)), "\n"))

    for first in range(0, len(starts), together):
        wave = starts[first : first + together]
        yield from run_tasks(lambda at: chunk(wave[at]), len(wave))  # noqa: B023 - called at once
