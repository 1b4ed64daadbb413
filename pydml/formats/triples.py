"""The format `text`: a line of row, column and value for each cell that is not zero or missing."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats import cells, columns, lines
from pydml.formats.cells import Cells
from pydml.formats.description import Description
from pydml.formats.fields import Lines, is_index, lengths, parse_lines
from pydml.formats.sources import load_texts
from pydml.formats.targets import write_chunks
from pydml.frames import arrays, construction, schema
from pydml.frames.spelling import filled, matches
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import NO_METADATA, Frame
from pydml.runtime.values import Dense, Matrix

_NO_CELLS = b"0 0 0\n"  # SystemDS cannot read an empty file
_DISTINCT_ROW, _MISSING_VALUE_ROW = -1, -2  # where a frame's metadata goes
_TRIPLE = "a row, a column and a value"
_FORMAT_HINT = 'if the file is not in the format "text", name its format, such as format="csv"'


def cells_at(chunk: Lines, positions: Dense, values: Any, rows: int | None, cols: int | None) -> Cells:
    """The cells that lines give the row and column of. The line "0 0 0" gives none."""
    inside = is_index(positions[:, 0], rows) & is_index(positions[:, 1], cols)
    if not inside.all():
        size = "the matrix" if rows is None or cols is None else f"a size of {rows} x {cols}"
        chunk.require(inside | ~positions.any(axis=1), f"names a cell outside {size}", "rows and columns count from 1")
        positions, values = positions[inside], values[inside]
    return Cells(positions[:, 0].astype(np.int64) - 1, positions[:, 1].astype(np.int64) - 1, values)


def _shape(path: str, description: Description, parts: list[Cells]) -> tuple[int, int]:
    """As declared, or else as far as the cells reach."""
    rows, cols = description.rows, description.cols
    if rows is not None and cols is not None:
        return rows, cols
    if not cells.count(parts):
        raise DMLError(f"{path} has no cells, and its size is not declared", hint="pass rows and cols")
    height, width = cells.extent(parts)
    return rows or height, cols or width


def read_matrix(path: str, description: Description) -> Matrix:
    def parse(chunk: Lines) -> Cells:
        table = chunk.table(3, _TRIPLE, _FORMAT_HINT)
        return cells_at(chunk, table[:, :2], table[:, 2].copy(), description.rows, description.cols)

    parts = [part for text in load_texts(path, description.encoding) for part in parse_lines(text, parse)]
    description.require_nonzeros(path, cells.count(parts))
    return cells.assemble(parts, *_shape(path, description, parts))


def _triples(rows: np.ndarray, cols: np.ndarray, values: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*map(lines.spell_positions, (rows, cols)), values, arrays.text(" "))


def matrix_lines(X: Matrix) -> Iterator[Any]:
    def render(start: int, stop: int) -> pa.Array:
        rows, cols, values = cells.nonzeros(X, start, stop)
        return _triples(rows + start, cols, lines.spell(values))

    return lines.in_chunks(render, X.shape[0], X.size + X.shape[0])


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    write_chunks(path, matrix_lines(X) if description.nnz else [_NO_CELLS])
    return description


def read_frame(path: str, description: Description) -> Frame:
    notes: dict[tuple[float, float], str] = {}

    def parse(chunk: Lines) -> tuple[Cells, pa.Array]:
        fields = pc.ascii_split_whitespace(chunk.strings, max_splits=2)
        chunk.require(lengths(fields) == 3, f"is not {_TRIPLE}", _FORMAT_HINT)
        is_value = np.arange(3 * len(chunk)) % 3 == 2
        values = fields.values.filter(arrays.from_numpy(is_value))
        indexes = fields.values.filter(arrays.from_numpy(~is_value))
        positions = chunk.numbers(indexes, lambda at: at // 2).reshape(-1, 2).copy()
        for line in np.flatnonzero(np.isin(positions[:, 0], (_DISTINCT_ROW, _MISSING_VALUE_ROW))):
            notes[tuple(positions[line])] = values[line].as_py()
            positions[line] = 0
        found = cells_at(chunk, positions, np.arange(len(chunk)), description.rows, description.cols)
        return found, arrays.take(values, found.values)

    parsed = [part for text in load_texts(path, description.encoding) for part in parse_lines(text, parse)]
    parts = [found for found, _ in parsed]
    rows, cols = _shape(path, description, parts)
    construction.require_room(rows, cols)
    types = columns.declared_types(path, description, cols)
    blank = {name: schema.without_gaps(pa.nulls(rows, schema.arrow_type(name))) for name in set(types)}
    result = [blank[name] for name in types]
    for col, strings in _gather(parts, [values for _, values in parsed], rows):
        result[col] = _typed(path, strings, col, types[col])
    found = [(notes.get((_DISTINCT_ROW, n)), notes.get((_MISSING_VALUE_ROW, n))) for n in range(1, cols + 1) if notes]
    return Frame(result, None, [columns.column_metadata(*pair) for pair in found])


def _gather(parts: list[Cells], values: list[pa.Array], rows: int) -> Iterator[tuple[int, pa.Array]]:
    """Each column that has cells, as text."""
    if not cells.count(parts):
        return
    strings = columns.concatenated(values)
    row_at, col_at = np.concatenate([part.rows for part in parts]), np.concatenate([part.cols for part in parts])
    order = np.argsort(col_at.astype(np.min_scalar_type(col_at.max())), kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(col_at[order])) + 1):
        source = np.full(rows, -1)
        source[row_at[group]] = group
        yield int(col_at[group[0]]), strings.take(arrays.from_numpy(source, source >= 0))


def _typed(path: str, strings: pa.Array, col: int, name: str) -> pa.Array:
    def error_at(row: int, cause: str) -> DMLError:
        return DMLError(f"{path}: {cause}, in row {row + 1} and column {col + 1}")

    return schema.without_gaps(columns.typed(strings, name, error_at))


def _listed(column: pa.Array) -> np.ndarray:
    """Which cells of a column need a line."""
    if not schema.is_text(column):
        return arrays.to_numpy(column) != 0
    strings = schema.as_text(column)
    if (unfit := matches(strings, r"^[\s\v]|[\s\v]$|[\r\n]")).any():
        cell = strings[int(unfit.argmax())].as_py()
        raise DMLError(f"the format text cannot hold the blanks of {cell[:60]!r}", hint='use format="csv" or "binary"')
    return filled(strings)


def write_frame(frame: Frame, path: str, description: Description) -> Description:
    rows, cols = frame.shape
    head = "".join(
        f"{_DISTINCT_ROW} {number} {entry.distinct}\n{_MISSING_VALUE_ROW} {number} {entry.missing_value or 'null'}\n"
        for number, entry in enumerate(frame.metadata or (), 1)
        if entry != NO_METADATA
    )
    listed = np.array([_listed(column) for column in frame.columns]).reshape(cols, rows)

    def render(start: int, stop: int) -> pa.Array:
        strings = pa.concat_arrays([schema.as_text(column[start:stop]) for column in frame.columns])
        row_at, col_at = np.nonzero(listed[:, start:stop].T)
        return _triples(row_at + start, col_at, arrays.take(strings, col_at * (stop - start) + row_at))

    body = lines.in_chunks(render, rows, lines.frame_weight(frame)) if listed.any() else [_NO_CELLS]
    write_chunks(path, chain([head.encode()], body))
    return description
