"""Getting at the bytes of an input: a file, a gzipped file or a folder of parts."""

import codecs
import io
import os
import re
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np

from pydml.runtime.errors import DMLError

LEAST_BYTES_MAPPED = 1 << 22


def parts_of(path: str) -> list[str]:
    """The file itself, or the files of a folder in order. Hadoop's markers and checksums are left out."""
    if not os.path.isdir(path):
        return [path]
    names = [name for name in os.listdir(path) if not name.startswith(("_", ".")) and not name.endswith(".mtd")]
    if not names:
        raise DMLError(f"{path} is a folder with no data files in it")
    names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))
    return [os.path.join(path, name) for name in names]


def read_bytes(path: str, most: int = -1) -> bytes:
    if not path.endswith(".gz"):
        with open(path, "rb") as file:
            return file.read(most)
    import gzip
    import zlib

    try:
        with gzip.open(path) as file:
            return file.read(most)
    except (EOFError, zlib.error, gzip.BadGzipFile) as failure:
        raise DMLError(f"{path} is damaged or is not a gzip file: {failure}") from None


def seekable(path: str) -> IO[bytes]:
    return io.BytesIO(read_bytes(path)) if path.endswith(".gz") else open(path, "rb")


def arrow_copy(data: bytes | memoryview) -> Any:
    """Arrow's readers may let go of their input on another thread, later. If it were Python's own memory and the
    interpreter had begun to exit by then, the process would abort."""
    import pyarrow as pa

    copy = pa.allocate_buffer(len(data))
    np.frombuffer(copy, np.uint8)[:] = np.frombuffer(data, np.uint8)
    return copy


class Text(NamedTuple):
    """The content of a text file, as UTF-8."""

    path: str
    data: bytes
    verbatim: bool = False  # whether the file on disk holds these very bytes

    def for_arrow(self, start: int, end: int) -> Any:
        """Those bytes in memory that Arrow owns."""
        import pyarrow as pa

        if self.verbatim and end - start >= LEAST_BYTES_MAPPED:
            with suppress(OSError), pa.memory_map(self.path) as file:
                if file.size() == len(self.data):
                    return file.read_buffer()[start:end]
        return arrow_copy(memoryview(self.data)[start:end])

    def line_at(self, offset: int) -> int:
        count = self.data.count
        return 1 + count(b"\n", 0, offset) + count(b"\r", 0, offset) - count(b"\r\n", 0, offset)

    def error(self, offset: int, cause: str, hint: str | None = None) -> DMLError:
        """The error for a fault at a byte offset."""
        return DMLError(f"{self.path}, line {self.line_at(offset)}: {cause}", hint=hint)

    def warn(self, offset: int, cause: str, hint: str) -> None:
        """For what is allowed, but more often a mistake than meant."""
        import logging

        logging.getLogger("pydml").warning(
            "warning: %s, line %d: %s\n  hint: %s", self.path, self.line_at(offset), cause, hint
        )


def load_text(path: str, encoding: str | None = None) -> Text:
    data = read_bytes(path)
    if recoded := bool(encoding or not data.isascii()):
        try:
            data = data.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
        except UnicodeDecodeError as failure:
            hint = 'name its encoding, such as encoding="windows-1252" or encoding="utf-16"'
            raise Text(path, data).error(failure.start, f"the file is not {encoding or 'UTF-8'} text", hint) from None
        except LookupError, ValueError:
            raise DMLError(f"{encoding!r} is not an encoding of text") from None
    return Text(path, data, verbatim=not recoded and not path.endswith(".gz"))


def load_texts(path: str, encoding: str | None) -> list[Text]:
    return [load_text(part, encoding) for part in parts_of(path)]


def read_text(path: str, encoding: str | None = None) -> str:
    return b"".join(text.data for text in load_texts(path, encoding)).decode()
