"""Frames from pandas and back. Neither side shares memory that the other could change."""

from typing import Any

import pandas as pd
import pyarrow as pa

from pydml.frames import arrays, schema
from pydml.frames.columnwise import each_column, given_names
from pydml.runtime.frame import ColumnMetadata, Frame

METADATA_KEY = "pydml.metadata"  # in DataFrame.attrs, by column name, so that imputed values survive the trip

_NULLABLE = {"BOOLEAN": "boolean", "UINT8": "UInt8", "INT32": "Int32", "INT64": "Int64"}


def _column(series: Any) -> pa.Array:
    try:
        cells = pa.array(series.copy(), from_pandas=True)
    except pa.ArrowException, OverflowError:  # objects of several types
        return arrays.from_strings(None if gap else str(cell) for cell, gap in zip(series, series.isna(), strict=True))
    return schema.from_arrow(cells)


def from_pandas(data: Any) -> Frame:
    """A DataFrame or Series, without its index. NaN, NA and None become missing cells."""
    table = data.to_frame() if isinstance(data, pd.Series) else data
    numbered = list(table.columns) == list(range(table.shape[1]))
    names = [f"C{label + 1}" if numbered else str(label) for label in table.columns]
    series = [column for _, column in table.items()]
    stored = table.attrs.get(METADATA_KEY, {})
    metadata = [ColumnMetadata(*stored.get(name, ())) for name in names]
    columns = each_column(lambda at: _column(series[at]), names, len(table))
    return Frame(columns, given_names(names), metadata)


def _series(column: pa.Array) -> Any:
    name = schema.type_name(column)
    if name in _NULLABLE and column.null_count:
        return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(_NULLABLE[name]))
    return (schema.as_text(column) if schema.is_text(column) else column).to_pandas()


def to_pandas(F: Frame) -> Any:
    table = pd.DataFrame(dict(enumerate(map(_series, F.columns))), copy=True)
    table.columns = list(F.names)
    if F.metadata:
        table.attrs[METADATA_KEY] = {name: list(entry) for name, entry in zip(F.names, F.metadata, strict=True)}
    return table
