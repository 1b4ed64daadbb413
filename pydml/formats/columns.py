"""What the formats of frames share: the schema, and columns of text as the types that it names."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pydml.formats.description import Description
from pydml.frames import arrays, schema
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import ColumnMetadata, Frame


def schema_text(frame: Frame) -> str:
    return "".join(schema.type_name(column) + "," for column in frame.columns)


def schema_types(text: str) -> list[str]:
    names = [name.strip(' "') for name in text.strip().removesuffix(",").split(",")]
    return ["STRING" if name in ("*", "NULL") else schema.canonical_name(name) for name in names]


def declared_types(path: str, description: Description, width: int) -> list[str]:
    """The type of each column. One type stands for all."""
    types = schema_types(description.schema or "STRING")
    if len(types) not in (1, width):
        raise DMLError(f"{path} has {width} columns, but its schema names {len(types)} types")
    return types * width if len(types) == 1 else types


def with_decimal_point(cells: pa.Array, dec: str | None) -> pa.Array:
    """Numbers written with the decimal mark `dec`. Any that has a point too is left unreadable."""
    return cells if dec in (None, ".") else pc.replace_substring(pc.replace_substring(cells, ".", "?"), dec, ".")


def typed(cells: pa.Array, name: str, error_at: Callable[[int, str], DMLError]) -> pa.Array:
    """Text as a column of the named type. error_at(row, cause) is raised for the first cell that is not of it."""
    try:
        return schema.convert(cells, name)
    except DMLError:
        start, stop = 0, len(cells)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            schema.convert(cells[start:middle], name)
            start = middle
        except DMLError:
            stop = middle
    raise error_at(start, f"{cells[start].as_py()!r:.60} is not of type {name}")


def concatenated(parts: Sequence[pa.Array]) -> pa.Array:
    return parts[0] if len(parts) == 1 else arrays.concatenate(parts)


def column_metadata(distinct: str | None, missing_value: str | None) -> ColumnMetadata:
    """From the two values as SystemDS writes them in text formats."""
    count = int(distinct) if distinct and distinct.isascii() and distinct.isdigit() and len(distinct) < 19 else -1
    return ColumnMetadata(count, None if missing_value in ("", "null") else missing_value)
