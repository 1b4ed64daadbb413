"""The rows and cells of a CSV file.

`Sheet.records` defines how a file is split, and names the line of any fault. `Sheet.table` is Arrow's much faster
parser, which declines the files that it might read otherwise.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from pydml.formats.description import Description
from pydml.formats.sources import Text, load_texts
from pydml.runtime.errors import DMLError
from pydml.runtime.session import current_session

if TYPE_CHECKING:
    import pyarrow as pa

PADDING = " \t"
OTHER_SEPARATORS = {";": ";", "\t": "\\t", "|": "|", ",": ","}  # with their spellings in DML
METADATA_ROWS = ("#Meta·MV", "#Meta·ND")
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_BLOCK_BYTES = 1 << 21
_LEAST_ROWS_IN_BLOCK = 512


class Record(NamedTuple):
    start: int
    end: int
    cells: list[str]


def separator(description: Description) -> str:
    sep = description.sep or ","
    if set(sep) & set('"\r\n'):
        raise DMLError(f"sep cannot hold a quote or a line break, as {sep!r} does")
    if sep == description.dec:
        raise DMLError(f"sep and dec cannot both be {sep!r}", hint='files with decimal commas mostly need sep=";"')
    return sep


class Sheet:
    """One file. Its rows of data lie between the offsets `start` and `end`, and each has `width` cells."""

    def __init__(self, text: Text, description: Description, first: Sheet | None) -> None:
        self.text = text
        self.description = description
        self.sep = separator(description)
        self._padding = "".join(c for c in PADDING if c not in self.sep)
        sep = re.escape(self.sep).encode()
        pad = f"[{self._padding}]*+".encode() if self._padding else b""
        rest = rb"((?:(?!%b)[^\r\n])*+)(?:(%b)|\r\n?|\n|\Z)" % (sep, sep)
        self._cell = re.compile(rb'%b(?:"((?:[^"]++|"")*+)("?))?%b' % (pad, rest))
        self.start, self.end = 0, len(text.data)
        self.header: Record | None = None
        self.metadata: dict[str, Record] = {}
        self._read_head(first)
        top = next(self._split(), None)
        self.width: int = (first and first.width) or len((top or self.header or Record(0, 0, [])).cells)
        self.width = self.width or description.cols or 0

    def _read_head(self, first: Sheet | None) -> None:
        for line in islice(_LINE.finditer(self.text.data), 0 if first else self.description.skip or 0):
            self.start = line.end()
        top = next(self._split(), None) if self.description.header else None
        # SystemDS writes the header in the first part only, and Spark in each.
        if top and (first is None or (first.header and first.header.cells == top.cells)):
            self.header, self.start = top, top.end
        for record in list(islice(self._split(), len(METADATA_ROWS))):
            if record.cells[0] in METADATA_ROWS:
                self.metadata[record.cells[0]], self.start = record, record.end

    def drop_last_blank_lines(self) -> int:
        """Returns how many there were."""
        data = self.text.data
        while self.end > self.start and data[self.end - 1] in b" \t\r\n":
            self.end -= 1
        lines = len(data[self.end :].splitlines())
        return max(0, lines - (self.end > self.start))

    def _split(self, keep_blank: bool = False) -> Iterator[Record]:
        data, at, padding = self.text.data, self.start, self._padding
        while at < self.end:
            line = _LINE.match(data, at, self.end)
            assert line
            content = line[1].decode()
            if '"' in content:
                record = self._split_quoted(at)
                yield record
                at = record.end
                continue
            if keep_blank or content.strip(padding):
                yield Record(at, line.end(), [cell.strip(padding) for cell in content.split(self.sep)])
            at = line.end()

    def _split_quoted(self, start: int) -> Record:
        cells, at = [], start
        while True:
            found = self._cell.match(self.text.data, at, self.end)
            assert found
            inside, closed, rest, more = found.groups()
            rest = rest.decode().rstrip(self._padding)
            if inside is not None and (not closed or (rest and b"\n" in inside)):
                hint = 'a quote inside a quoted cell is written ""'
                raise self.text.error(at, "a quote is opened and not closed", hint)
            cells.append((inside or b"").replace(b'""', b'"').decode() + rest)
            at = found.end()
            if not more:
                return Record(start, at, cells)

    def records(self) -> Iterator[Record]:
        """The rows of data. A blank line is no row, but where there is one column it is an empty cell."""
        for record in self._split(keep_blank=self.width == 1):
            if len(record.cells) != self.width:
                cause = f"this row has {count_cells(len(record.cells))}, but those before it have {self.width}"
                raise self.text.error(record.start, cause, self.layout_hint() or self._ragged_hint(record))
            yield record

    def _ragged_hint(self, record: Record) -> str | None:
        if len(record.cells) > self.width:
            return f"a cell that holds {self.sep!r} must be in quotes"
        return "the file may be cut short" if record.end >= self.end else None

    def other_separator(self) -> str | None:
        """A separator other than `sep` that the first lines all have equally often, in DML's spelling."""
        lines = re.sub(rb'"[^"]*"', b"", self.text.data[self.start : self.start + (1 << 20)]).splitlines()[:20]
        for other, spelling in OTHER_SEPARATORS.items():
            counts = {line.count(other.encode()) for line in lines if line.strip()}
            if other not in self.sep and len(counts) == 1 and counts != {0}:
                return spelling
        return None

    def layout_hint(self) -> str | None:
        """The argument that the file seems to need, going by its first lines."""
        if other := self.other_separator():
            return f'the cells seem to be separated by "{other}": pass sep="{other}"'
        records = [*filter(None, [self.header]), *islice(self._split(), 12)]
        widths = [sum(map(bool, record.cells)) for record in records]
        if widths and widths[0] == 1 < max(widths):
            lines = self.text.line_at(next(r.start for r, width in zip(records, widths, strict=True) if width > 1)) - 1
            return f"if the lines above the table are a title, pass skip={lines}"
        return None

    def number_hint(self, cell: str, may_be_header: bool, otherwise: str) -> str:
        """What to do about a cell that should have been a number."""
        if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell):
            return 'if the comma is a decimal mark, pass dec=","; thousands separators must be removed'
        if layout := self.layout_hint():
            return layout
        if may_be_header and not self.description.header:
            return "if this line names the columns, pass header=TRUE"
        if any(map(str.isdecimal, cell)) and not cell.startswith("#"):
            return f"a number is written as -1234.5 or 1.2e3; {otherwise}"
        return f'if it marks a missing value, pass naStrings=["{cell[:60]}"]; {otherwise}'

    def table(self, types: Sequence[pa.DataType], nulls: Sequence[str] = ()) -> pa.Table | None:
        """The rows as columns of the given types, or None if Arrow cannot read them so. Text is not trimmed."""
        import pyarrow as pa
        from pyarrow import csv

        data = self.text.data
        top = next(self._split(), None)
        has_quotes = data.find(b'"', self.start) >= 0
        if top is None or len(self.sep.encode()) != 1 or (has_quotes and data.count(b'"', self.start) % 2):
            return None
        names = [str(number) for number in range(self.width)]
        block = min(max(_BLOCK_BYTES, _LEAST_ROWS_IN_BLOCK * (top.end - top.start)), 1 << 30)
        try:
            return csv.read_csv(
                self.text.for_arrow(self.start, self.end),
                csv.ReadOptions(column_names=names, block_size=block, use_threads=current_session().threads > 1),
                csv.ParseOptions(delimiter=self.sep, newlines_in_values=has_quotes, ignore_empty_lines=self.width > 1),
                csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)), null_values=list(nulls), check_utf8=False
                ),
            )
        except pa.ArrowException, ValueError:
            return None


def count_cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count} cells"


def load_sheets(path: str, description: Description) -> tuple[list[Sheet], int]:
    """The parts of a file, and how many blank lines at its end could be the empty cells of a single column."""
    sheets: list[Sheet] = []
    for text in load_texts(path, description.encoding):
        sheets.append(Sheet(text, description, next((sheet for sheet in sheets if sheet.text.data), None)))
    last = sheets[-1]
    if not last.width and description.rows is None:
        raise DMLError(f"{path} has no rows")
    blank_lines = last.drop_last_blank_lines() if last.width <= 1 else 0
    return [sheet for sheet in sheets if sheet.width == last.width], blank_lines


def blank_rows(description: Description, rows: int, blank_lines: int) -> int:
    """Blank lines at the end are rows only if the declared number of rows says so."""
    return min(max((description.rows or 0) - rows, 0), blank_lines)
