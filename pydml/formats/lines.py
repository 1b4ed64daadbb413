"""Building the lines of a text file from whole columns, on all threads."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.frames import arrays
from pydml.frames.spelling import joined, rows_as_text
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.session import current_session
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

CELLS_IN_CHUNK = 1 << 16
CHUNKS_FOR_THREAD = 8
_NUMBER_CHARACTERS = set("0123456789.-ENaInfity")


def spell(values: Dense) -> pa.Array:
    return rows_as_text(values.reshape(-1, 1))


def spell_positions(positions: np.ndarray) -> pa.Array:
    """Offsets as the indexes that count from 1."""
    return arrays.from_numpy(positions + 1).cast(arrays.STRING)


def require_apart_from_numbers(sep: str) -> None:
    if set(sep) <= _NUMBER_CHARACTERS:
        raise DMLError(f"{sep!r} cannot separate numbers, since it can be part of one")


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
        return arrays.bytes_of(joined(render(start, min(start + step, rows)), "\n"))

    for first in range(0, len(starts), together):
        wave = starts[first : first + together]
        yield from run_tasks(lambda at: chunk(wave[at]), len(wave))  # noqa: B023 - called at once
