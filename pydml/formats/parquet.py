"""The format `parquet`: a frame, or a matrix as columns of doubles."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from pydml.formats import columns
from pydml.formats.description import Description
from pydml.formats.sources import arrow_copy, parts_of, read_bytes
from pydml.formats.targets import open_output
from pydml.formats.whole_arrays import decoding
from pydml.frames import arrays, casts, schema
from pydml.frames.columnwise import given_names
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import ColumnMetadata, Frame
from pydml.runtime.matrices import dense
from pydml.runtime.session import current_session
from pydml.runtime.values import Matrix

_METADATA_KEY = b"pydml.columns"
PANDAS_INDEX = "__index_level_"


def _read_part(path: str) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(arrow_copy(read_bytes(path))))
    memory.require_room(file.metadata.num_rows, file.metadata.num_columns)
    return file.read(use_threads=current_session().threads > 1)


def _read_stored(path: str) -> Frame:
    with decoding(path, "a Parquet file with the same columns in each part"):
        table = pa.concat_tables(map(_read_part, parts_of(path)))
        table.validate(full=True)
        table = table.select([at for at, name in enumerate(table.column_names) if not name.startswith(PANDAS_INDEX)])
        noted = json.loads((table.schema.metadata or {}).get(_METADATA_KEY, "[]"))
        metadata = [ColumnMetadata(*entry) for entry in noted] if len(noted) == table.num_columns else None
        return Frame([schema.from_arrow(column) for column in table.columns], given_names(table.column_names), metadata)


def _converted(path: str, frame: Frame, types: list[str]) -> Frame:
    def convert(column: pa.Array, name: str, wanted: str) -> pa.Array:
        hint = 'pass data_type="frame", with no schema, to read the columns as they are'
        return columns.typed(
            column, wanted, lambda row, cause: DMLError(f"{path}: {cause}, in row {row + 1} of {name}", hint=hint)
        )

    return frame.with_columns(list(map(convert, frame.columns, frame.names, types, strict=True)))


def read_frame(path: str, description: Description) -> Frame:
    frame = _read_stored(path)
    if description.schema is None:
        return frame
    return _converted(path, frame, columns.declared_types(path, description, frame.shape[1]))


def read_matrix(path: str, description: Description) -> Matrix:
    frame = _read_stored(path)
    if not frame.shape[1]:
        return memory.empty(description.rows or 0, 0)
    return casts.to_matrix(_converted(path, frame, ["FP64"] * frame.shape[1]))


def write_frame(frame: Frame, path: str, description: Description) -> Description:
    cells = [schema.as_text(column) if schema.is_text(column) else column for column in frame.columns]
    noted = frame.metadata and {_METADATA_KEY: json.dumps(frame.metadata)}
    table = pa.Table.from_arrays(cells, list(frame.names), metadata=noted)
    coded = [name for name, column in zip(frame.names, cells, strict=True) if column.type != pa.float64()]
    with open_output(path) as target:
        pq.write_table(table, target, use_dictionary=coded)
    return description


def write_matrix(X: Matrix, path: str, description: Description) -> Description:
    return write_frame(Frame([arrays.from_numpy(column) for column in dense(X).T]), path, description)
