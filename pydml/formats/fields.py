"""Text whose lines are fields with blanks between them, split by Arrow a chunk to a thread."""

import math
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats.scalars import MISSING, number_in
from pydml.formats.sources import Text
from pydml.frames import arrays, spelling
from pydml.runtime.errors import DMLError
from pydml.runtime.threads import run_tasks
from pydml.runtime.values import Dense

CHUNK_BYTES = 1 << 20
LARGEST_INDEX = 2**53
_LINE_END = re.compile(rb"[\r\n]|\Z")


class Lines:
    """The trimmed lines of a stretch of a file, but for blank ones and comments."""

    def __init__(self, text: Text, start: int, stop: int) -> None:
        if stop - start > arrays.MOST_TEXT_BYTES:
            raise text.error(start, "the line is longer than 2 GB")
        data = np.frombuffer(text.data, np.uint8)[start:stop]
        controls = np.flatnonzero(data <= ord("\r"))
        ends = controls[(data[controls] == ord("\n")) | (data[controls] == ord("\r"))] + 1
        offsets = np.concatenate([[0], ends[ends < len(data)], [len(data)]])
        self.text = text
        self.strings = pc.ascii_trim_whitespace(arrays.from_bytes(data, offsets))
        self.starts = start + offsets[:-1]
        first = data[offsets[:-1]]
        kept = spelling.filled(self.strings) & (first != ord("%")) & (first != ord("#"))
        if not kept.all():
            self.strings, self.starts = self.strings.filter(arrays.from_numpy(kept)), self.starts[kept]

    def __len__(self) -> int:
        return len(self.starts)

    def require(self, good: np.ndarray, cause: str, hint: str | None = None) -> None:
        """Refuses the first line that is not good. `cause` follows the line's text."""
        if not good.all():
            raise self.error(int(good.argmin()), cause, hint)

    def error(self, line: int, cause: str, hint: str | None = None) -> DMLError:
        return self.text.error(int(self.starts[line]), f"{self.strings[line].as_py()[:60]!r} {cause}", hint)

    def numbers(self, fields: pa.Array, line_of: Callable[[int], int]) -> Dense:
        try:
            return arrays.to_numpy(fields.cast(pa.float64()))
        except pa.ArrowInvalid:
            cells = fields.to_pylist()
        values = [math.nan if cell in MISSING else number_in(cell) for cell in cells]
        if None in values:
            at = values.index(None)
            raise self.error(line_of(at), f"holds {cells[at][:60]!r}, which is not a number")
        return np.array(values)

    def table(self, width: int, wanted: str, hint: str | None = None) -> Dense:
        """The lines as rows of `width` numbers each."""
        fields = pc.ascii_split_whitespace(self.strings)
        self.require(lengths(fields) == width, f"is not {wanted}", hint)
        return self.numbers(fields.values, lambda at: at // width).reshape(-1, width)


def lengths(fields: pa.Array) -> np.ndarray:
    return arrays.to_numpy(pc.list_value_length(fields))


def is_index(values: Dense, most: int | None) -> np.ndarray:
    return (values >= 1) & (values <= (LARGEST_INDEX if most is None else most)) & (values == np.floor(values))


def parse_lines[T](text: Text, parse: Callable[[Lines], T], start: int = 0) -> list[T]:
    """What `parse` makes of each chunk of lines from the offset `start` on."""
    bounds = [start]
    while bounds[-1] < len(text.data) and (end := _LINE_END.search(text.data, bounds[-1] + CHUNK_BYTES)):
        bounds.append(end.end())
    return run_tasks(lambda at: parse(Lines(text, bounds[at], bounds[at + 1])), len(bounds) - 1)
