"""The empty rows and columns that spreadsheets leave at the end of a CSV file.

They could as well be data whose zeros are left out. A declared size settles that; otherwise they are kept, with a
warning.
"""

import re
from itertools import islice

from pydml.formats.csv_records import Sheet

_LINES_GUESSED_FROM = 20
_LINE = re.compile(rb"[^\r\n]+")


def _empty_rows_at_end(sheet: Sheet) -> tuple[int, int]:
    """How many of the last rows have only separators, and the offset of the first."""
    data, filler = sheet.text.data, f"{sheet.sep} \t\r\n".encode()
    at = sheet.end
    while at > sheet.start and data[at - 1] in filler:
        at -= 1
    rows = [line.start() for line in _LINE.finditer(data, at, sheet.end) if sheet.sep.encode() in line[0]]
    if rows and rows[0] == at > sheet.start:  # the rest of the last row that has a cell
        del rows[0]
    return len(rows), rows[0] if rows else sheet.end


def _empty_columns_at_end(sheet: Sheet) -> int:
    """How many separators every line ends with, the header too."""
    data, sep = sheet.text.data, sheet.sep.encode()
    start = sheet.header.start if sheet.header else sheet.start
    first_lines = [line[0] for line in islice(_LINE.finditer(data, start), _LINES_GUESSED_FROM)]
    count = min(((len(line) - len(line.rstrip(sep))) // len(sep) for line in first_lines), default=0)
    if not 0 < count < sheet.width:
        return 0
    other_ending = re.compile(rb"(?<=[^\r\n])(?<!%b)(?:[\r\n]|\Z)" % re.escape(sep * count))
    return 0 if other_ending.search(data, start + 1) else count


def kept_rows(sheets: list[Sheet], found: int) -> int:
    """How many of the rows that were read are data."""
    last, declared = sheets[-1], sheets[-1].description.rows
    if last.width <= 1 or declared == found:
        return found
    count, start = _empty_rows_at_end(last)
    if declared is not None:
        return declared if found - count <= declared < found else found
    if count:
        cause = f"the last {count} rows have only separators" if count > 1 else "the last row has only separators"
        hint = f"pass rows={found - count} to stop before this line, or rows={found} to keep them all"
        last.text.warn(start, cause, hint)
    return found


def kept_columns(sheets: list[Sheet], declared: int | None) -> int:
    """How many of the columns are data."""
    first, width = sheets[0], sheets[0].width
    if declared == width:
        return width
    count = min(map(_empty_columns_at_end, sheets))
    if declared is not None:
        return declared if width - count <= declared < width else width
    if count:
        hint = f"pass cols={width - count} to read only the filled columns, or cols={width} to keep them all"
        first.text.warn(first.start, f"every line ends with {first.sep * count!r}, so the last column is empty", hint)
    return width
