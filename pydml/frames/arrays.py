"""Moving cells between Arrow, NumPy and Python.

pa.array(), pa.scalar(), to_numpy() and any Python constant passed to pyarrow.compute import pandas, which takes longer
than most programs. These functions go through buffers instead.
"""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.runtime.errors import DMLError

MOST_TEXT_BYTES = 2**31 - 1
SHORT_COLUMN = 64  # so many cells take less time in Python than a few of Arrow's functions take to start
STRING = pa.string()

_DTYPES = {pa.from_numpy_dtype(dtype): dtype for dtype in map(np.dtype, "?bhiqBHIQfd")}
_TYPES = {dtype: arrow_type for arrow_type, dtype in _DTYPES.items()}


def _bitmap(flags: Any) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _flags(bitmap: pa.Buffer, offset: int, length: int) -> np.ndarray:
    packed = np.frombuffer(bitmap, np.uint8)[offset // 8 :]
    return np.unpackbits(packed, count=offset % 8 + length, bitorder="little")[offset % 8 :].view(bool)


def from_numpy(values: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
    """Numbers or booleans as a column, null where `present` is false. It shares a contiguous array's memory."""
    data = _bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if present is None else _bitmap(present)
    return pa.Array.from_buffers(_TYPES[values.dtype], len(values), [validity, data])


def to_numpy(column: pa.Array, null: Any = 0) -> np.ndarray:
    """A column of numbers or booleans, with `null` for its nulls. The result may be a read-only view."""
    dtype = _DTYPES[column.type]
    if not len(column):
        return np.empty(0, dtype)
    data = column.buffers()[1]
    if dtype.kind == "b":
        values = _flags(data, column.offset, len(column))
    else:
        values = np.frombuffer(data, dtype, len(column), column.offset * dtype.itemsize)
    return np.where(present(column), values, dtype.type(null)) if column.null_count else values


def present(column: pa.Array) -> np.ndarray:
    """Which cells are not null."""
    if not column.null_count:
        return np.ones(len(column), bool)
    return _flags(column.buffers()[0], column.offset, len(column))


def from_strings(strings: Iterable[str | None]) -> pa.Array:
    cells: list[Any] = list(strings)
    validity = None
    if None in cells:
        validity = _bitmap([cell is not None for cell in cells])
        cells = [cell or "" for cell in cells]
    whole = "".join(cells)
    data = whole.encode(errors="replace")
    require_text_fits(len(data))
    sizes = map(len, cells) if whole.isascii() else (len(cell.encode(errors="replace")) for cell in cells)
    offsets = array("i", accumulate(sizes, initial=0))
    return pa.Array.from_buffers(STRING, len(cells), [validity, pa.py_buffer(offsets), pa.py_buffer(data)])


def from_bytes(data: Any, offsets: np.ndarray, arrow_type: pa.DataType = STRING) -> pa.Array:
    """The stretches of `data` from each offset to the next, as a column that shares its memory."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(arrow_type, len(offsets) - 1, buffers)


def excerpts(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """Stretches of UTF-8 that are in order and do not overlap, as a column."""
    bounds = np.zeros(2 * len(starts) + 1, np.int32)
    bounds[1::2], bounds[2::2] = starts, stops
    return take(from_bytes(data, bounds), np.arange(1, len(bounds), 2))


def offsets_of(strings: pa.Array) -> np.ndarray:
    """Where each cell of a STRING column begins in bytes_of(strings), and where the last one ends."""
    offsets = np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)
    return offsets - offsets[0] if offsets[0] else offsets


def bytes_of(strings: pa.Array) -> np.ndarray:
    """The text of all the cells of a STRING column, end to end. A null may have text too."""
    _, offsets, data = strings.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[strings.offset, strings.offset + len(strings)]]
    return np.frombuffer(data or b"", np.uint8)[start:stop]


def from_cells(cells: list[Any], arrow_type: pa.DataType) -> pa.Array:
    """Python values that suit `arrow_type`, or None, as a column."""
    if arrow_type not in _DTYPES:
        strings = from_strings(cells)
        return strings if arrow_type == STRING else strings.cast(arrow_type)
    if None not in cells:
        return from_numpy(np.array(cells, _DTYPES[arrow_type]))
    values = np.array([0 if cell is None else cell for cell in cells], _DTYPES[arrow_type])
    return from_numpy(values, np.array([cell is not None for cell in cells]))


@lru_cache(maxsize=256)
def text(value: str | None) -> pa.Scalar:
    """A string as an argument for pyarrow.compute."""
    return from_strings([value])[0]


def take(column: pa.Array, positions: np.ndarray) -> pa.Array:
    return column.take(from_numpy(positions))


def keep_only(column: pa.Array, kept: np.ndarray) -> pa.Array:
    """The column with null wherever `kept` is false."""
    if kept.all():
        return column
    if column.offset:  # a new bitmap would have to cover the rows before it too
        column = concatenate([column])
    return pa.Array.from_buffers(column.type, len(column), [_bitmap(kept & present(column)), *column.buffers()[1:]])


def repeat(cells: pa.Array, rows: int) -> pa.Array:
    """A column of `rows` copies of the one cell in `cells`."""
    if cells.type not in _DTYPES:
        require_text_fits(rows * (cells.nbytes - 4))
    return pa.repeat(cells[0], rows)


def concatenate(parts: Sequence[pa.Array]) -> pa.Array:
    """A copy of the parts, one below the other."""
    try:
        return pa.concat_arrays(parts)
    except pa.ArrowInvalid:
        require_text_fits(sum(part.nbytes for part in parts))
        raise


def require_text_fits(size: float) -> None:
    if size > MOST_TEXT_BYTES:
        raise DMLError(f"a column of a frame holds at most 2 GB of text, and this one needs {size / 1e9:.1f} GB")
