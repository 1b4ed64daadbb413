"""Java's hash codes, on which SystemDS's hashed features and the order of its dictionaries depend."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, schema


def _string_hashes(strings: pa.Array) -> np.ndarray:
    """The sum of unit * 31^(units that follow it), over the UTF-16 units of each string."""
    encoded = [(cell or "").encode("utf-16-le") for cell in strings.to_pylist()]
    units = np.frombuffer(b"".join(encoded), "<u2")
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded)) // 2
    ends = np.cumsum(lengths)
    powers = np.full(lengths.max(initial=0), 31, np.uint32)
    powers[:1] = 1
    following = np.repeat(ends - 1, lengths) - np.arange(len(units))
    sums = np.zeros(len(units) + 1, np.uint32)
    np.cumsum(np.cumprod(powers, dtype=np.uint32)[following] * units, dtype=np.uint32, out=sums[1:])
    return (sums[ends] - sums[ends - lengths]).view(np.int32)


def hash_codes(column: pa.Array) -> np.ndarray:
    """hashCode() of each cell as its own type, but 1 and 0 for booleans. A missing cell gives 0."""
    if schema.is_text(column):
        return _string_hashes(schema.as_text(column))
    values = arrays.to_numpy(column)
    if values.itemsize == 8:
        bits = values.view(np.int64)
        return (bits ^ (bits >> 32)).astype(np.int32)
    return values.view(np.int32) if values.itemsize == 4 else values.astype(np.int32)


def buckets(hashes: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
    """Where each key lies in a HashMap that has grown to hold `sizes` keys. Maps list their keys by bucket."""
    capacities = np.maximum(16, 2 ** np.ceil(np.log2(np.maximum(sizes, 1) / 0.75))).astype(np.uint32)
    bits = hashes.view(np.uint32)
    return (bits ^ (bits >> 16)) & (capacities - 1)


def map_order(keys: pa.Array) -> np.ndarray:
    """The order in which a HashMap lists these distinct keys, once they have been put into it one by one."""
    return np.argsort(buckets(hash_codes(keys), len(keys)), kind="stable")
