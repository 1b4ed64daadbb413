"""Matrices as CSV."""

import math
from array import array
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from pydml.formats.csv_margins import kept_columns, kept_rows
from pydml.formats.csv_records import Record, Sheet, blank_rows, load_sheets, separator
from pydml.formats.description import Description
from pydml.formats.scalars import MISSING, number_in
from pydml.formats.targets import write_chunks
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import dense
from pydml.runtime.values import Dense, Matrix

if TYPE_CHECKING:
    import pyarrow as pa

LEAST_BYTES_FOR_ARROW = 1 << 18  # a smaller file is read sooner than Arrow is imported


def read_matrix(path: str, description: Description) -> Matrix:
    sheets, blank_lines = load_sheets(path, description)
    parts = list(map(read_sheet, sheets))
    if blanks := blank_rows(description, sum(map(len, parts)), blank_lines):
        parts.append(np.full((blanks, sheets[-1].width), _marks(description).get("", math.nan)))
    X = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return np.ascontiguousarray(X[: kept_rows(sheets, len(X)), : kept_columns(sheets, description.cols)])


def _marks(description: Description) -> dict[str, float]:
    """The cells that stand for something other than the number they spell."""
    marks = {} if description.fill is False else {"": description.default or 0.0}
    return marks | dict.fromkeys((*MISSING, *(description.naStrings or ())), math.nan)


def read_sheet(sheet: Sheet) -> Dense:
    marks, dec = _marks(sheet.description), sheet.description.dec or "."
    if len(sheet.text.data) >= LEAST_BYTES_FOR_ARROW:
        from pydml.formats.csv_numbers import read_numbers

        if (X := read_numbers(sheet, marks)) is not None:
            return X
    swap = str.maketrans(dec[0] + ".", "." + dec[0])
    values, rows = array("d"), 0
    for record in sheet.records():
        cells = record.cells
        numbers = [marks[c] if c in marks else number_in(c if dec == "." else c.translate(swap)) for c in cells]
        if None in numbers:
            raise _not_a_number(sheet, record, numbers.index(None), first=not rows)
        values.extend(numbers)  # type: ignore[arg-type]
        rows += 1
    return np.array(values).reshape(rows, sheet.width)


def _not_a_number(sheet: Sheet, record: Record, column: int, first: bool) -> DMLError:
    cell = record.cells[column]
    if not cell:
        hint = "fill=TRUE reads empty cells as `default`"
        return sheet.text.error(record.start, f"column {column + 1} is empty", hint)
    may_be_header = first and all(number_in(other) is None for other in record.cells)
    hint = sheet.number_hint(cell, may_be_header, 'data_type="frame" reads text')
    return sheet.text.error(record.start, f"{cell[:60]!r} in column {column + 1} is not a number", hint)


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    from pydml.formats import lines
    from pydml.frames.spelling import rows_as_text

    rows, cols = X.shape
    sep, zero = separator(description), "" if description.sparse else "0"
    lines.require_apart_from_numbers(sep)

    def render(start: int, stop: int) -> pa.Array:
        return rows_as_text(dense(X[start:stop]), sep, zero)

    header = [sep.join(f"C{number + 1}" for number in range(cols)).encode() + b"\n"] if description.header else []
    write_chunks(path, chain(header, lines.in_chunks(render, rows, rows * cols)))
    return description._replace(header=bool(description.header), sep=sep)
