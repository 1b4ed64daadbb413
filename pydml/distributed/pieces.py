"""Dividing files into pieces that workers can read apart. Each function gives no pieces if one reader will do."""

import mmap
import os
import struct
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from pydml.distributed.blocked import Limits, dense_bytes
from pydml.formats import binary_matrix, csv_matrix, sequence_file
from pydml.formats.csv_records import Sheet
from pydml.formats.description import Description
from pydml.formats.sequence_file import Cursor
from pydml.formats.sources import Text, read_bytes
from pydml.formats.whole_arrays import decoding
from pydml.runtime.errors import DMLError
from pydml.runtime.values import Matrix

type Piece = Callable[[], Matrix]

LARGEST_CSV_PIECE_BYTES = 64_000_000
_LINES_IN_HEAD = 8  # enough for a header, the rows of metadata and a row of data
_BYTES_AT_ONCE = 1 << 24


def _bytes(path: str, start: int, stop: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(stop - start)


class _Excerpt(Text):
    """Some lines of a file. Those before them are counted only if there is an error to report."""

    start = 0

    def line_at(self, offset: int) -> int:
        starts = range(0, self.start, _BYTES_AT_ONCE)
        before = sum(_bytes(self.path, at, min(at + _BYTES_AT_ONCE, self.start)).count(b"\n") for at in starts)
        return before + super().line_at(offset)


def _excerpt(path: str, start: int, stop: int) -> Text:
    text = _Excerpt(path, _bytes(path, start, stop).decode("utf-8-sig", "replace").encode())
    text.start = start
    return text


def _csv_lines(path: str, start: int, stop: int, description: Description, first: Sheet | None) -> Matrix:
    inside = description._replace(header=False) if start else description
    return csv_matrix.read_sheet(Sheet(_excerpt(path, start, stop), inside, first))


def _line_starts(path: str, head_lines: int, step: int) -> list[int]:
    """Offsets about `step` apart, from 0 to the file's size. The second is past the head."""
    size = os.path.getsize(path)
    with open(path, "rb") as file:
        starts = [0, sum(len(file.readline()) for _ in range(min(head_lines, size)))]
        while starts[-1] < size:
            file.seek(starts[-1] + step)
            starts.append(min(size, starts[-1] + step + len(file.readline())))
    return starts


def of_csv(parts: list[str], description: Description, limits: Limits) -> list[Piece]:
    size = sum(map(os.path.getsize, parts))
    declared = dense_bytes((description.rows or 0, description.cols or 0))
    if description.encoding or max(size, declared) <= limits.budget:
        return []
    # Two bytes of text can be eight of a matrix.
    step = max(1, min(limits.block // 4, LARGEST_CSV_PIECE_BYTES, size // limits.threads), size // limits.most_blocks)
    starts = {part: _line_starts(part, (description.skip or 0) + _LINES_IN_HEAD, step) for part in parts}
    first = Sheet(_excerpt(parts[0], 0, starts[parts[0]][1]), description, None)
    if first.width <= 1:  # blank lines may then be cells, depending on where in the file they are
        return []
    return [
        partial(_csv_lines, part, start, stop, description, None if (part, start) == (parts[0], 0) else first)
        for part in parts
        for start, stop in pairwise([0, *(starts[part][2:] or starts[part][1:])])
    ]


def _row_group(path: str, number: int) -> Matrix:
    import pyarrow.parquet as pq

    from pydml.formats import parquet
    from pydml.frames import casts, schema
    from pydml.runtime.frame import Frame

    with decoding(path, "a Parquet file"), pq.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith(parquet.PANDAS_INDEX)]
        table = file.read_row_group(number, names, use_threads=False)
        table.validate(full=True)
        return casts.to_matrix(Frame([schema.from_arrow(column) for column in table.columns]))


def of_parquet(parts: list[str], description: Description, limits: Limits) -> list[Piece]:
    import pyarrow.parquet as pq

    found: list[Piece] = []
    size = 0
    for part in parts:
        with decoding(part, "a Parquet file"):
            metadata = pq.read_metadata(part)
        size += dense_bytes((metadata.num_rows, metadata.num_columns))
        found += [partial(_row_group, part, number) for number in range(metadata.num_row_groups)]
    return found if size > limits.budget else []


class _Record(NamedTuple):
    top: int
    height: int
    path: str
    start: int
    stop: int


def _records(path: str, block_size: int) -> Iterator[_Record]:
    """Where each block of a binary file is. Only the few bytes that say so are read."""
    head = Cursor(path, data := read_bytes(path, 1024), 0, len(data))
    sync = sequence_file.read_header(head, binary_matrix.CLASSES)
    with open(path, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        file = Cursor(path, mapped, head.at, len(mapped))  # type: ignore[arg-type]
        while file.at < file.end:
            if (size := file.number("i")) == sequence_file.SYNC_FOLLOWS:
                file.skip(len(sync))
                continue
            file.skip(4)
            start = file.skip(size)
            down, _, height = Cursor(path, file.data, start, file.at).unpack(">qqi")
            yield _Record((down - 1) * block_size, height, path, start, file.at)


def _binary_rows(records: list[_Record], top: int, description: Description, block_size: int) -> Matrix:
    """The records are made into a file of their own, so that the local reader checks and decodes them."""

    def moved_up(record: _Record) -> list[bytes]:
        data = _bytes(record.path, record.start, record.stop)
        return [struct.pack(">q", (record.top - top) // block_size + 1) + data[8:16], data[16:]]

    with tempfile.TemporaryDirectory(prefix="pydml-") as folder:
        path = os.path.join(folder, "rows")
        sequence_file.write_records(path, binary_matrix.CLASSES, map(moved_up, records))
        try:
            return binary_matrix.read_matrix(path, description)
        except DMLError as error:
            raise DMLError(error.message.replace(path, records[0].path), hint=error.hint) from None


def of_binary(parts: list[str], description: Description, limits: Limits) -> list[Piece]:
    size = sum(map(os.path.getsize, parts))
    if size <= limits.budget:
        return []
    block_size = description.rows_in_block or description.cols_in_block or binary_matrix.BLOCK_SIZE
    records = [record for part in parts for record in _records(part, block_size)]
    rows = max((record.top + record.height for record in records), default=0)
    if rows <= 0 or min(record.top for record in records) < 0 or rows > len(records) * block_size:
        raise DMLError(f"{parts[0]} is damaged or cut short: its blocks do not make up a whole matrix")
    bounds = limits.bounds(rows, size / rows, block_size)
    groups: list[list[_Record]] = [[] for _ in bounds[1:]]
    for record in records:
        groups[min(bisect_right(bounds, record.top), len(groups)) - 1].append(record)
    if not all(groups):
        raise DMLError(f"{parts[0]} is damaged or cut short: its blocks do not make up a whole matrix")
    return [
        partial(_binary_rows, group, top, description._replace(rows=bottom - top), block_size)
        for group, (top, bottom) in zip(groups, pairwise(bounds), strict=True)
    ]
