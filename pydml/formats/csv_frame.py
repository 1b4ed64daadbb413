"""Frames as CSV."""

import re
from itertools import chain, groupby, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats import columns, lines
from pydml.formats.csv_margins import kept_columns, kept_rows
from pydml.formats.csv_records import METADATA_ROWS, PADDING, Sheet, blank_rows, count_cells, load_sheets, separator
from pydml.formats.description import Description
from pydml.formats.scalars import MISSING, number_in
from pydml.formats.targets import write_chunks
from pydml.frames import arrays, indexing, schema
from pydml.frames.arrays import STRING
from pydml.frames.spelling import joined, matches, rows_as_text
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import ColumnMetadata, Frame
from pydml.runtime.numerals import double_text
from pydml.runtime.threads import run_tasks


def read_frame(path: str, description: Description) -> Frame:
    sheets, blank_lines = load_sheets(path, description)
    width = sheets[0].width
    _require_plain_layout(sheets[0])
    types = _types(path, sheets)
    spare = ["STRING"] * (width - len(types))
    parts = [_read_sheet(sheet, types + spare) for sheet in sheets]
    if width and (blanks := blank_rows(description, sum(len(part[0]) for part in parts), blank_lines)):
        parts.append([_finish(sheets[-1], 0, arrays.from_strings([""] * blanks), types[0])])
    header = sheets[0].header
    whole = [columns.concatenated(pieces) for pieces in zip(*parts, strict=True)]
    frame = Frame(whole, header and header.cells, _metadata(sheets[0]))
    return indexing.select(frame, slice(0, kept_rows(sheets, frame.shape[0])), slice(0, len(types)))


def _types(path: str, sheets: list[Sheet]) -> list[str]:
    """Those of the columns that hold data. A schema of several types says how many there are, as `cols` does."""
    given = sheets[0].description
    named = len(columns.schema_types(given.schema or "STRING"))
    width = kept_columns(sheets, named if named > 1 else given.cols)
    try:
        return columns.declared_types(path, given, width)
    except DMLError as error:
        raise DMLError(error.message, hint=sheets[0].layout_hint()) from None


def _require_plain_layout(sheet: Sheet) -> None:
    """Any text is a valid cell, so a wrong separator or a title would otherwise pass unnoticed."""
    if sheet.description.sep is None and (other := sheet.other_separator()):
        rows = [record.cells for record in islice(sheet.records(), 20)]
        split_numbers = all(re.fullmatch(r"(?s)([^,]|(?<=\d),(?=\d))*", ",".join(cells)) for cells in rows)
        named_so = sheet.header is None or len(sheet.header.cells) == 1
        if split_numbers and named_so and other != "|" and len(rows) + bool(sheet.header) > 1:
            hint = f'pass sep="{other}", or sep="," if the file is right as it is'
            raise sheet.text.error(sheet.start, f'the cells seem to be separated by "{other}", not by commas', hint)
    if sheet.header and len(sheet.header.cells) != sheet.width:
        cause = f"the header has {count_cells(len(sheet.header.cells))}, but the row below it has {sheet.width}"
        raise sheet.text.error(sheet.header.start, cause, sheet.layout_hint())
    names = sheet.header.cells if sheet.header and sheet.description.skip is None else []
    if len(names) > 2 and names[0] and not any(names[1:]):
        hint = sheet.layout_hint() or "pass skip=0 if it is the header all the same"
        raise sheet.text.error(0, f"{names[0][:60]!r} seems to be a title, not a header", hint)
    if names[1:].count("") > 1 and any(not left and right for left, right in pairwise(names[1:])):
        hint = "pass skip=1 if the names are on the next line, or skip=0 if this is the header"
        sheet.text.warn(0, f"the header leaves {names.count('')} columns without a name", hint)


def _metadata(sheet: Sheet) -> list[ColumnMetadata] | None:
    if not sheet.metadata:
        return None
    for record in sheet.metadata.values():
        if len(record.cells) != sheet.width + 1:
            raise sheet.text.error(record.start, f"{record.cells[0]} needs a value for each of {sheet.width} columns")
    blank = [""] * sheet.width
    missing, distinct = (sheet.metadata[key].cells[1:] if key in sheet.metadata else blank for key in METADATA_ROWS)
    return list(map(columns.column_metadata, distinct, missing, strict=True))


def _read_sheet(sheet: Sheet, types: list[str]) -> list[pa.Array]:
    raw = _split_with_arrow(sheet, types)
    if raw is None:
        rows = [record.cells for record in sheet.records()]
        raw = [arrays.from_strings(cells[at] for cells in rows) for at in range(sheet.width)]
    return run_tasks(lambda at: _finish(sheet, at, raw[at], types[at]), sheet.width)


def _split_with_arrow(sheet: Sheet, types: list[str]) -> list[pa.Array] | None:
    """Columns of trimmed text, or already of their types."""
    given = sheet.description
    table = None
    if set(types) & set(schema.NUMERIC) and not (given.naStrings or given.dec or given.default):
        table = sheet.table([schema.arrow_type(name) if name in schema.NUMERIC else STRING for name in types], [""])
    if table is None and (table := sheet.table([STRING] * sheet.width)) is None:
        return None
    raw = run_tasks(lambda at: columns.concatenated(table.column(at).chunks), sheet.width)
    bare = run_tasks(lambda at: _trimmed(raw[at]), sheet.width)
    if sheet.text.data.find(b'"', sheet.start) < 0:
        return bare
    # Arrow does not tell padding inside quotes from padding outside, nor notice quotes that pair up wrongly.
    texts = [(arrays.bytes_of(a), arrays.bytes_of(b)) for a, b in zip(raw, bare, strict=True) if a.type == STRING]
    in_doubt = any(len(text) != len(trimmed) or _has_any(text, b'"\r\n') for text, trimmed in texts)
    return raw if not in_doubt or _is_strict(sheet) else None


def _trimmed(cells: pa.Array) -> pa.Array:
    if cells.type != STRING:
        return cells
    data, offsets = arrays.bytes_of(cells), arrays.offsets_of(cells)
    if data.min(initial=255) > ord(" "):
        return cells
    edges = (data.take(at, mode="clip") for at in (offsets[:-1], offsets[1:] - 1))
    return pc.ascii_trim(cells, PADDING) if any(_has_any(edge, PADDING.encode()) for edge in edges) else cells


def _has_any(text: np.ndarray, wanted: bytes) -> bool:
    return any(map(text.tobytes().__contains__, wanted))


def _is_strict(sheet: Sheet) -> bool:
    """Whether quotes only enclose whole cells, and no cell has padding outside them."""
    data = np.frombuffer(b"\n%b\n" % sheet.text.data[sheet.start : sheet.end], np.uint8)
    ends = list(f"{sheet.sep}\r\n".encode())
    quotes = np.flatnonzero(data == ord('"'))
    outside = data[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
    pads = np.concatenate([np.flatnonzero(data == pad) for pad in PADDING.encode() if pad not in ends])
    pads = pads[np.isin(data[pads - 1], ends) | np.isin(data[pads + 1], ends)]
    return bool(np.isin(outside, [*ends, ord('"')]).all() and (np.searchsorted(quotes, pads) % 2).all())


def _finish(sheet: Sheet, at: int, cells: pa.Array, name: str) -> pa.Array:
    """A column of its declared type, with its missing cells marked or filled."""
    if cells.type != STRING:
        return schema.without_gaps(cells)
    given = sheet.description
    empty = np.diff(arrays.offsets_of(cells)) == 0
    marks = (*(given.naStrings or ()), *(MISSING if name in schema.FLOATING else ()))
    marked = arrays.to_numpy(pc.is_in(cells, arrays.from_strings(marks))) if marks else np.zeros_like(empty)
    cells = arrays.keep_only(cells, ~(empty | marked))
    if name in schema.FLOATING:
        cells = columns.with_decimal_point(cells, given.dec)
    if given.default and given.fill is not False:
        cells = pc.coalesce(cells, arrays.text(double_text(given.default)))
    elif name in schema.FLOATING and marked.any():
        cells = pc.if_else(arrays.from_numpy(marked & ~empty), arrays.text("NaN"), cells)

    def error_at(row: int, cause: str) -> DMLError:
        record = next(islice(sheet.records(), row, None), None)
        cell, hint = record.cells[at] if record else "", "correct the schema if the column is of another type"
        if number_in(cell) is None:
            hint = sheet.number_hint(cell, row == 0, hint)
        return sheet.text.error(record.start if record else sheet.end, f"{cause}, in column {at + 1}", hint)

    return schema.without_gaps(columns.typed(cells, name, error_at))


def _escaped(cells: pa.Array, sep: str) -> pa.Array:
    """Puts quotes round the cells that would not be read back the same without."""
    risky = "".join(f"\\x{{{ord(c):x}}}" for c in sep)
    # The first test looks at all the text at once, and most columns need no more.
    if not _has_any(arrays.bytes_of(cells), f'{sep}"\r\n{PADDING}\ufeff'.encode()):
        return cells
    needy = matches(cells, rf'[{risky}"\r\n]|^[ \t\x{{feff}}]|[ \t]$')
    if not needy.any():
        return cells
    return pc.if_else(arrays.from_numpy(needy), joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def _fits_doubles(column: pa.Array) -> bool:
    return schema.type_name(column) in ("FP64", "INT32", "UINT8") and not column.null_count


def write_frame(frame: Frame, path: str, description: Description) -> Description:
    sep = separator(description)
    lines.require_apart_from_numbers(sep)
    head = [list(frame.names)] if description.header else []
    if frame.metadata:
        head.append([METADATA_ROWS[0], *(entry.missing_value or "null" for entry in frame.metadata)])
        head.append([METADATA_ROWS[1], *(str(entry.distinct) for entry in frame.metadata)])
    head_text = "".join((sep.join(_escaped(arrays.from_strings(row), sep).to_pylist()) or '""') + "\n" for row in head)

    # Neighbouring columns of numbers are spelled together, which saves joining them.
    groups = [(numeric, list(group)) for numeric, group in groupby(frame.columns, _fits_doubles)]

    def render(start: int, stop: int) -> pa.Array:
        cells = []
        for numeric, group in groups:
            parts = [column[start:stop] for column in group]
            if numeric:
                table = np.stack(list(map(arrays.to_numpy, parts)), axis=1, dtype=np.float64)
                cells.append(rows_as_text(table, sep, whole=[part.type != pa.float64() for part in parts]))
            else:
                cells += [_escaped(schema.as_text(p), sep) if schema.is_text(p) else schema.as_text(p) for p in parts]
        if len(cells) == 1 and not cells[0].null_count:
            return cells[0]
        return pc.binary_join_element_wise(*cells, arrays.text(sep), null_handling="replace")

    write_chunks(path, chain([head_text.encode()], lines.in_chunks(render, frame.shape[0], lines.frame_weight(frame))))
    return description._replace(header=bool(description.header), sep=sep)
