"""Hadoop's SequenceFile, version 6, which holds the blocks of the format `binary`. All numbers are big-endian."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pydml.formats.sources import parts_of, read_bytes
from pydml.formats.targets import write_chunks
from pydml.runtime.errors import DMLError

_MAGIC = b"SEQ\x06"
SYNC_FOLLOWS = -1
_SYNC = bytes.fromhex("9c1f0b7a52e64d38a3c5716e08d2bf49")  # lets Spark find a record from any offset
_BYTES_BETWEEN_SYNCS = 1 << 17


class Classes(NamedTuple):
    """The Java classes of a file's keys and values."""

    key: str
    value: str


class Cursor:
    """Reads on through a stretch of a file, and never past it."""

    def __init__(self, path: str, data: bytes, at: int, end: int) -> None:
        self.path, self.data, self.at, self.end = path, data, at, end

    def damaged(self, cause: str) -> DMLError:
        return DMLError(f"{self.path} is damaged or cut short: {cause} (near byte {self.at})")

    def skip(self, size: int) -> int:
        """Passes over some bytes, and returns the offset of the first."""
        if not 0 <= size <= self.end - self.at:
            raise self.damaged(f"{size} bytes are called for, and {self.end - self.at} are left")
        self.at += size
        return self.at - size

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, self.skip(struct.calcsize(layout)))

    def number(self, code: str) -> int:
        return int(self.unpack(">" + code)[0])

    def take(self, size: int) -> bytes:
        start = self.skip(size)
        return self.data[start : self.at]

    def array(self, dtype: Any, count: int) -> np.ndarray:
        return np.frombuffer(self.data, dtype, count, self.skip(count * np.dtype(dtype).itemsize))

    def require_end(self) -> None:
        if self.at != self.end:
            raise self.damaged("a block is longer than its content")


def read_header(file: Cursor, classes: Classes) -> bytes:
    """Returns the file's sync mark."""
    if not file.data.startswith(_MAGIC):
        raise DMLError(f"{file.path} is not in SystemDS's binary format", hint='name its format, such as format="csv"')
    file.skip(len(_MAGIC))
    _, held = (file.take(file.number("b")).decode(errors="replace").rpartition(".")[2] for _ in classes)
    if held != classes.value.rpartition(".")[2]:
        hint = {"FrameBlock": 'pass data_type="frame"', "MatrixBlock": 'pass data_type="matrix"'}.get(held)
        raise DMLError(f"{file.path} holds blocks of the class {held!r}", hint=hint)
    if any(file.unpack(">??i")):
        raise DMLError(f"{file.path} is compressed or annotated by Hadoop, which is not supported")
    return file.take(len(_SYNC))


def read_records(path: str, classes: Classes) -> Iterator[Cursor]:
    """Each record of each part: its key, followed by its value."""
    for part in parts_of(path):
        data = read_bytes(part)
        file = Cursor(part, data, 0, len(data))
        sync = read_header(file, classes)
        while file.at < file.end:
            size = file.number("i")
            if size != SYNC_FOLLOWS:
                file.skip(4)  # the length of the key
                yield Cursor(part, data, file.skip(size), file.at)
            elif file.take(len(sync)) != sync:
                raise file.damaged("a sync mark is wrong")


def write_records(path: str, classes: Classes, records: Iterable[list[Any]]) -> None:
    """A record is a list of contiguous buffers, of which the first is its key."""

    def chunks() -> Iterator[Any]:
        yield _MAGIC + b"".join(bytes([len(name)]) + name.encode() for name in classes) + bytes(6) + _SYNC
        unmarked = 0
        for record in records:
            if unmarked >= _BYTES_BETWEEN_SYNCS:
                yield struct.pack(">i", SYNC_FOLLOWS) + _SYNC
                unmarked = 0
            size = sum(memoryview(piece).nbytes for piece in record)
            if size >= 2**31:
                raise DMLError("a block of the format binary cannot hold more than 2 GB")
            yield struct.pack(">ii", size, len(record[0]))
            yield from record
            unmarked += size

    write_chunks(path, chunks())
