"""Reading and writing rectangles of a frame. Slices count from 0 and are within bounds."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, casts, deferred, detection, edits, schema
from pydml.frames.columnwise import in_column
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import Scalar, Value, describe, is_matrix, is_scalar

_EXACT_TYPES = {("FP64", float), ("INT64", int), ("BOOLEAN", bool)}


def select(F: Frame, rows: slice, cols: slice) -> Frame:
    top, bottom = rows.start, rows.stop
    if F.edits is None:
        columns = [column.slice(top, bottom - top) for column in F.columns[cols]]
    else:
        columns = [deferred.rows_of(F, col, top, bottom) for col in range(cols.start, cols.stop)]
    return Frame(columns, F.given_names and F.given_names[cols], F.metadata and F.metadata[cols])


def assign(F: Frame, rows: slice, cols: slice, value: Value) -> Frame:
    """Values take their column's type. An integer or boolean column widens for a number that it cannot hold."""
    height, targets = rows.stop - rows.start, deferred.samples_of(F)[cols]
    if height == len(targets) == 1 and (cell := _ready_cell(value, schema.type_name(targets[0]))) is not None:
        return edits.write(F, rows.start, cols.start, [cell])

    parts, widened = _parts(value, height, targets), False
    for at, target in enumerate(targets):
        if parts[at].type.id != target.type.id:
            try:
                parts[at] = fitted(parts[at], target)
            except DMLError as error:
                raise in_column(error, F.names, cols.start + at) from None
            widened |= parts[at].type != target.type
    if height and parts and not widened and not edits.is_most_of(height, F.shape[0]):
        return edits.write(F, rows.start, cols.start, list(map(edits.stored, parts)))
    columns = list(F.columns)
    for col, part in enumerate(parts, cols.start):
        columns[col] = arrays.concatenate(schema.unify([columns[col][: rows.start], part, columns[col][rows.stop :]]))
    return F.with_columns(columns)


def _ready_cell(value: Value, name: str) -> Scalar | None:
    """What a column of the named type stores for a scalar, where that is plain without converting a column."""
    if name == "STRING":
        return scalar_text(value) if is_scalar(value) else None
    if name == "FP64" and type(value) is int:
        return float(value)
    exact = (name, type(value)) in _EXACT_TYPES or (name == "INT32" and type(value) is int and abs(value) < 2**31)
    return value if exact else None


def _parts(value: Value, rows: int, targets: Sequence[pa.Array]) -> list[pa.Array]:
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
