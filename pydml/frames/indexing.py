"""Reading and writing rectangles of a frame. Slices count from 0 and are within bounds."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, casts, detection, edits, schema
from pydml.frames.columnwise import in_column
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import Scalar, Value, describe, is_matrix, is_scalar

_EXACT_TYPES = {("FP64", float), ("INT64", int), ("BOOLEAN", bool)}


def select(F: Frame, rows: slice, cols: slice) -> Frame:
    top, bottom, _ = rows.indices(F.shape[0])
    chosen = range(F.shape[1])[cols]
    if bottom - top == 1:
        columns = [edits.read_cell(F, top, col) for col in chosen]
    else:
        columns = [column.slice(top, bottom - top) for column in F.columns[cols]]
    return Frame(columns, F.given_names and F.given_names[cols], F.metadata and F.metadata[cols])


def assign(F: Frame, rows: slice, cols: slice, value: Value) -> Frame:
    """Values take their column's type. An integer or boolean column widens for a number that it cannot hold."""
    down, across = range(F.shape[0])[rows], range(F.shape[1])[cols]
    targets = edits.typed_columns(F)[cols]
    if len(down) == len(across) == 1 and (cell := _ready_cell(value, schema.type_name(targets[0]))) is not None:
        return edits.write_cell(F, down.start, across.start, cell)

    parts = []
    for col, target, part in zip(across, targets, _parts(value, len(down), targets), strict=True):
        try:
            parts.append(fitted(part, target))
        except DMLError as error:
            raise in_column(error, F.names, col) from None
    if len(down) == 1 and all(part.type == target.type for part, target in zip(parts, targets, strict=True)):
        for col, part in zip(across, parts, strict=True):
            F = edits.write_cell(
                F, down.start, col, (schema.as_text(part) if schema.is_text(part) else part)[0].as_py()
            )
        return F
    columns = list(F.columns)
    for col, part in zip(across, parts, strict=True):
        columns[col] = arrays.concatenate(schema.unify([columns[col][: down.start], part, columns[col][down.stop :]]))
    return F.with_columns(columns)


def _ready_cell(value: Value, name: str) -> Scalar | None:
    """What a column of the named type stores for the value, where that is plain without converting a column."""
    if isinstance(value, Frame):
        same = value.shape == (1, 1) and schema.type_name(value.columns[0]) == name
        return value.columns[0][0].as_py() if same and not name.startswith("HASH") else None
    if name == "STRING":
        return scalar_text(value) if is_scalar(value) else None
    if name == "FP64" and type(value) is int:
        return float(value)
    exact = (name, type(value)) in _EXACT_TYPES or (name == "INT32" and type(value) is int and abs(value) < 2**31)
    return value if exact else None


def _parts(value: Value, rows: int, targets: tuple[pa.Array, ...]) -> list[pa.Array]:
    """The new cells of each target column."""
    if is_scalar(value):
        cells = [casts.column_of(scalar_text(value) if schema.is_text(target) else value) for target in targets]
        return [arrays.repeat(cell, rows) for cell in cells]
    if not (isinstance(value, Frame) or is_matrix(value)) or value.shape != (rows, len(targets)):
        raise DMLError(f"cannot assign {describe(value)} to {rows} x {len(targets)} cells of a frame")
    if isinstance(value, Frame):
        return list(value.columns)
    return [arrays.from_numpy(np.array(values)) for values in matrices.dense(value).T]


def fitted(cells: pa.Array, target: pa.Array) -> pa.Array:
    """The cells in the type of `target`, or else in a wider numeric type."""
    name = schema.type_name(target)
    try:
        return schema.convert(cells, name)
    except DMLError:
        if name not in schema.NUMERIC:
            raise
    whole = schema.type_name(cells) in schema.INTEGRAL or detection.type_of_doubles(schema.as_doubles(cells)) == "INT32"
    return schema.convert(cells, "INT64" if whole else "FP64")
