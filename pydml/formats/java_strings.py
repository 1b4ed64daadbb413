"""Strings as Java's DataOutput writes them: a 16-bit length, then UTF-8 with NUL in two bytes and surrogates apart."""

import re
import struct
from typing import Any

import numpy as np
import pyarrow as pa

from pydml.formats.sequence_file import Cursor
from pydml.frames import arrays
from pydml.runtime.errors import DMLError
from pydml.runtime.kernels import kernel

MOST_BYTES = 2**16 - 1


def _encoded(text: str) -> bytes:
    def surrogates(found: re.Match[str]) -> str:
        return "".join(map(chr, struct.unpack(">HH", found[0].encode("utf-16-be"))))

    return re.sub("[^\0-\uffff]", surrogates, text).encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")


def _decoded(data: bytes, source: Cursor) -> str:
    try:
        text = data.replace(b"\xc0\x80", b"\0").decode(errors="surrogatepass")
    except UnicodeDecodeError:
        raise source.damaged("a string is not valid text") from None
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _require_fits(size: int) -> None:
    if size > MOST_BYTES:
        hint = 'use format="csv" or "parquet"'
        raise DMLError(f"a string in the format binary has at most {MOST_BYTES} bytes, and one has {size}", hint=hint)


def pack_string(text: str) -> bytes:
    data = _encoded(text)
    _require_fits(len(data))
    return struct.pack(">H", len(data)) + data


def read_string(source: Cursor) -> str:
    return _decoded(source.take(source.number("H")), source)


def pack_strings(strings: pa.Array) -> Any:
    """A null is written as the empty string."""
    data, offsets = arrays.bytes_of(strings), arrays.offsets_of(strings)
    sizes = np.diff(offsets)
    if data.min(initial=1) == 0 or data.max(initial=0) >= 0xF0 or sizes[~arrays.present(strings)].any():
        return b"".join(pack_string(text or "") for text in strings.to_pylist())
    _require_fits(int(sizes.max(initial=0)))
    return np.insert(data, np.repeat(offsets[:-1], 2), sizes.astype(">u2").view(np.uint8))


@kernel
def _find_strings(data: Any, bounds: Any) -> int:
    """Notes where each length and each string begin. Returns the bytes used, which may be more than there are."""
    at = 0
    for row in range(len(bounds) // 2):
        if at + 2 > len(data):
            return at + 2
        bounds[2 * row], bounds[2 * row + 1] = at, at + 2
        at += 2 + int(data[at]) * 256 + int(data[at + 1])
    return at


def read_strings(source: Cursor, count: int) -> pa.Array:
    """An empty string is read as null."""
    data = np.frombuffer(source.data, np.uint8)[source.at : source.end]
    if 2 * count > len(data):
        raise source.damaged(f"there is no room for {count} strings")
    bounds = np.empty(2 * count + 1, np.int32)
    size = _find_strings.run(count * 6e-7, data, bounds)
    source.skip(size)
    bounds[-1] = size
    pieces = arrays.from_bytes(data, bounds, pa.binary())
    raw = pieces.take(arrays.from_numpy(np.arange(1, 2 * count, 2), bounds[2::2] > bounds[1::2]))
    try:
        return raw.cast(arrays.STRING)
    except pa.ArrowInvalid:
        return arrays.from_strings(cell and _decoded(cell, source) for cell in raw.to_pylist())
