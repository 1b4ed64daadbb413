"""Frames in the format `binary`: blocks of rows, each stored column by column."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.formats import columns
from pydml.formats.description import Description
from pydml.formats.java_strings import pack_string, pack_strings, read_string, read_strings
from pydml.formats.sequence_file import Classes, Cursor, read_records, write_records
from pydml.frames import arrays, schema
from pydml.frames.columnwise import given_names
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import NO_METADATA, ColumnMetadata, Frame
from pydml.runtime.threads import run_tasks

CLASSES = Classes("org.apache.hadoop.io.LongWritable", "org.apache.sysds.runtime.frame.data.FrameBlock")
ROWS_IN_BLOCK = 1000  # SystemDS's; ours are as many multiples of it as make about BYTES_IN_BLOCK
BYTES_IN_BLOCK = 1 << 22
MOST_ROWS_IN_BLOCK = 1 << 20
MOST_WRAPPERS = 4

# A column names its type by a place in the first list, from 1, and its storage by a place in the second, from 0.
_TYPES = "UINT8 UINT8 FP32 FP64 INT32 INT64 BOOLEAN STRING STRING HASH64 HASH32 CHARACTER".split()  # noqa: SIM905
_STORAGES = "STRING BOOLEAN BITSET INT32 INT64 FP32 FP64 CHARACTER RAGGED OPTIONAL DDC HASH64 HASH32".split()  # noqa: SIM905
_NUMBERS = {"INT32": ">i4", "INT64": ">i8", "FP32": ">f4", "FP64": ">f8"}
_HASHES = {"HASH32": ">u4", "HASH64": ">u8"}


def _read_array(source: Cursor, rows: int, depth: int = 0) -> pa.Array:
    code = source.number("B")
    storage = _STORAGES[code] if code < len(_STORAGES) and depth <= MOST_WRAPPERS else None
    if storage in _NUMBERS:
        return arrays.from_numpy(source.array(_NUMBERS[storage], rows).astype(_NUMBERS[storage][1:]))
    if storage in _HASHES:
        return arrays.from_strings(f"{value:x}" for value in source.array(_HASHES[storage], rows).tolist())
    match storage:
        case "STRING":
            source.skip(8)  # its size in Java's memory
            return read_strings(source, rows)
        case "BOOLEAN":
            return arrays.from_numpy(source.array(np.uint8, rows) != 0)
        case "BITSET":
            _, words = source.unpack(">ii")
            bits = np.unpackbits(source.array(">u8", words).astype("<u8").view(np.uint8), bitorder="little")
            if len(bits) >= rows:
                return arrays.from_numpy(bits[:rows].view(bool))
        case "CHARACTER":
            return arrays.from_strings(chr(unit) if unit else None for unit in source.array(">u2", rows).tolist())
        case "OPTIONAL":
            values, present = _read_array(source, rows, depth + 1), _read_array(source, rows, depth + 1)
            if present.type == pa.bool_():
                return arrays.keep_only(values, arrays.to_numpy(present))
        case "RAGGED":
            _, stored = source.unpack(">ii")
            if 0 <= stored <= rows <= MOST_ROWS_IN_BLOCK:
                values = _read_array(source, stored, depth + 1)
                return pa.concat_arrays([values, pa.nulls(rows - stored, values.type)])
        case "DDC":
            raise DMLError(f"{source.path} holds a compressed frame, which is not supported")
    raise source.damaged("a column is stored in no known way")


def _read_block(source: Cursor) -> Frame:
    rows, cols, is_plain = source.unpack(">ii?")
    if rows < 0 or not 0 <= cols <= source.end - source.at:
        raise source.damaged(f"a block is {rows} x {cols}")
    memory.require_room(rows, cols)
    cells, names, metadata = [], [], []
    for _ in range(cols):
        code = source.number("b")  # negative if no cells are stored
        if not 1 <= abs(code) <= len(_TYPES) or (code < 0 and rows > MOST_ROWS_IN_BLOCK):
            raise source.damaged(f"a column has the unknown type {code}")
        if not is_plain:
            names.append(read_string(source))
            metadata.append(ColumnMetadata(source.number("q"), read_string(source) or None))
        name = _TYPES[abs(code) - 1]
        stored = _read_array(source, rows) if code > 0 and rows else pa.nulls(rows, schema.arrow_type(name))
        cells.append(columns.typed(stored, name, lambda _, cause: source.damaged(cause)))
    source.require_end()
    return Frame(cells, given_names(names), metadata)


def read_frame(path: str, description: Description) -> Frame:
    records = list(read_records(path, CLASSES))
    threads = None if sum(record.end - record.at for record in records) >= BYTES_IN_BLOCK else 1
    placed = run_tasks(lambda at: (records[at].number("q"), _read_block(records[at])), len(records), threads)
    placed.sort(key=lambda pair: pair[0])
    if not placed:
        raise DMLError(f"{path} is damaged or cut short: it has no blocks")
    first, rows = placed[0][1], 0
    for top, block in placed:
        if top != rows + 1 or block.shape[1] != first.shape[1]:
            raise DMLError(f"{path} is damaged or cut short: no block carries on from row {rows}")
        rows += block.shape[0]

    def whole(at: int) -> pa.Array:
        pieces = [block.columns[at] for _, block in placed]
        alike = len({piece.type for piece in pieces}) == 1
        return columns.concatenated(pieces if alike else list(map(schema.as_text, pieces)))

    return first.with_columns(run_tasks(whole, first.shape[1], threads))


def _stored_type(column: pa.Array) -> str:
    name = schema.type_name(column)
    if name == "CHARACTER" and any(not "\0" < cell <= "\uffff" for cell in column.drop_null().unique().to_pylist()):
        return "STRING"  # a Java char cannot hold it
    return name


def _pack_array(column: pa.Array, name: str) -> list[Any]:
    storage = "INT32" if name == "UINT8" else name
    head = bytes([_STORAGES.index(storage)])
    if storage == "STRING":
        return [head, struct.pack(">q", column.nbytes + 48 * len(column)), pack_strings(schema.as_text(column))]
    if storage == "CHARACTER":
        values = np.array([ord(cell or "\0") for cell in column.to_pylist()], ">u2")
    elif storage in _HASHES:
        values = np.array([int(cell or b"0", 16) for cell in column.to_pylist()], _HASHES[storage])
    else:
        values = arrays.to_numpy(column).astype(_NUMBERS.get(storage, np.uint8))
    if not column.null_count:
        return [head, values]
    present = _pack_array(arrays.from_numpy(arrays.present(column)), "BOOLEAN")
    return [bytes([_STORAGES.index("OPTIONAL")]), head, values, *present]


def write_frame(frame: Frame, path: str, description: Description) -> Description:
    rows, cols = frame.shape
    types = list(map(_stored_type, frame.columns))
    is_plain = frame.given_names is None and frame.metadata is None
    heads = [bytes([_TYPES.index(name, 1) + 1]) for name in types]  # the first UINT8 stands for SystemDS's UINT4
    if not is_plain:
        for at, (name, entry) in enumerate(zip(frame.names, frame.metadata or [NO_METADATA] * cols, strict=True)):
            heads[at] += pack_string(name) + struct.pack(">q", entry.distinct) + pack_string(entry.missing_value or "")
    row_bytes = sum(column.nbytes for column in frame.columns) // max(rows, 1) + 8
    step = ROWS_IN_BLOCK * max(1, BYTES_IN_BLOCK // (ROWS_IN_BLOCK * row_bytes))

    def records() -> Iterator[list[Any]]:
        for top in range(0, max(rows, 1), step):
            record = [struct.pack(">q", top + 1), struct.pack(">ii?", min(step, rows - top), cols, is_plain)]
            for column, name, head in zip(frame.columns, types, heads, strict=True):
                record += [head, *(_pack_array(column[top : top + step], name) if rows else ())]
            yield record

    write_records(path, CLASSES, records())
    return description._replace(schema=",".join([*types, ""]))
