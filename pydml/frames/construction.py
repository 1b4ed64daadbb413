"""Building a frame from a list of values, and giving it declared types."""

import pyarrow as pa

from pydml.frames import arrays, schema
from pydml.frames.columnwise import each_column, numbered_names
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.numerals import scalar_text
from pydml.runtime.values import Value, describe, is_scalar

BYTES_PER_COLUMN = 1000


def require_room(rows: int, cols: int, bytes_per_cell: float = 8.0) -> None:
    memory.require_room(rows, cols, (bytes_per_cell * rows + BYTES_PER_COLUMN) * cols)


def texts_of(value: Value, role: str) -> list[str]:
    """A scalar, a list of scalars or the one row of a frame, as strings."""
    if isinstance(value, Frame):
        if value.shape[0] != 1:
            raise DMLError(f"{role} must be one row, not {describe(value)}")
        return [schema.as_text(column)[0].as_py() or "" for column in value.columns]
    items = list(value) if isinstance(value, DMLList) else [value]
    for item in items:
        if not is_scalar(item):
            raise DMLError(f"{role} must be scalars, not {describe(item)}")
    return [scalar_text(item) for item in items]


def _spellings(types: Value, cols: int) -> list[str]:
    """A type for each column, from a list, a row or a string with commas. A single type stands for all."""
    names = types.strip(" ,").split(",") if isinstance(types, str) else texts_of(types, "the schema")
    if len(names) not in (1, cols):
        raise DMLError(f"the schema has {len(names)} types for {cols} columns")
    return names * cols if len(names) == 1 else names


def type_names(types: Value, cols: int) -> list[str]:
    return [schema.canonical_name(name) for name in _spellings(types, cols)]


def _declared(column: pa.Array, name: str) -> pa.Array:
    """The column as a declared type. As in SystemDS, missing numbers become 0 unless the type is marked as nullable."""
    typed = schema.convert(column, name)
    return typed if typed is column or name.endswith(schema.NULLABLE_MARK) else schema.without_gaps(typed)


def apply_schema(F: Frame, types: Value) -> Frame:
    columns, names = F.columns, _spellings(types, F.shape[1])
    return F.with_columns(each_column(lambda at: _declared(columns[at], names[at]), F.names, F.shape[0]))


def build(data: Value, rows: int, cols: int, types: Value) -> Frame:
    """`data` is every cell, row by row, or one row for all rows, or one value for all cells."""
    if rows < 0 or cols < 0:
        raise DMLError(f"a frame cannot have {rows} rows and {cols} columns")
    require_room(rows, cols)
    texts = texts_of(data, "the data of a frame")
    if len(texts) not in (1, cols, rows * cols):
        raise DMLError(
            f"cannot fill a {rows} x {cols} frame with {len(texts)} values",
            hint=f"give one value, one row of {cols}, or all {rows * cols}",
        )
    names = _spellings(types, cols)

    def column(at: int) -> pa.Array:
        cells = _declared(arrays.from_strings(texts if len(texts) == 1 else texts[at::cols]), names[at])
        return cells if len(cells) == rows else arrays.repeat(cells, rows)

    return Frame(each_column(column, numbered_names(cols), rows))
