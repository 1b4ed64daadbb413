"""Java's hash codes, on which SystemDS's hashed features and the order of its dictionaries depend."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from pydml.frames import arrays, schema

UNITS_AT_ONCE = 1 << 16
_INVERSE_OF_31 = pow(31, -1, 2**32)


def _powers(base: int, count: int) -> np.ndarray:
    """base, base^2 ..., in 32 bits."""
    return np.cumprod(np.full(count, base, np.uint32), dtype=np.uint32)


def _utf16_units(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The units of all the strings, and the offsets between which each has its own."""
    data, offsets = arrays.bytes_of(strings), arrays.offsets_of(strings)
    if data.max(initial=0) < 0x80:
        return data, offsets
    # A character's first byte says how many units it takes.
    units_before = np.zeros(len(data) + 1, np.int32)
    np.cumsum((data & 0xC0 != 0x80).view(np.uint8) + (data >= 0xF0), dtype=np.int32, out=units_before[1:])
    return np.frombuffer(data.tobytes().decode().encode("utf-16-le"), "<u2"), units_before[offsets]


def _string_hashes(strings: pa.Array) -> np.ndarray:
    """The sum of unit * 31^(units that follow it), for each string.

    31 has an inverse in 32 bits, so one running sum of unit / 31^(its place) serves many strings.
    """
    units, offsets = _utf16_units(strings)
    firsts = np.searchsorted(offsets[:-1], np.arange(0, len(units), UNITS_AT_ONCE))
    batches = list(pairwise([*firsts.tolist(), len(strings)]))
    longest = max((offsets[stop] - offsets[start] for start, stop in batches), default=0)
    rising, falling = _powers(31, longest), _powers(_INVERSE_OF_31, longest)
    hashes, sums = np.zeros(len(strings), np.uint32), np.zeros(longest + 1, np.uint32)
    for start, stop in batches:
        bounds = offsets[start : stop + 1] - offsets[start]
        terms = units[offsets[start] : offsets[stop]] * falling[: bounds[-1]]
        np.cumsum(terms, dtype=np.uint32, out=sums[1 : len(terms) + 1])
        hashes[start:stop] = np.diff(sums[bounds]) * rising[bounds[1:] - 1]
    return hashes.view(np.int32) * arrays.present(strings)


def hash_codes(column: pa.Array) -> np.ndarray:
    """hashCode() of each cell as its own type, but 1 and 0 for booleans. A missing cell gives 0."""
    if schema.is_text(column):
        return _string_hashes(schema.as_text(column))
    values = arrays.to_numpy(schema.with_one_nan(column))
    if values.itemsize == 8:
        bits = values.view(np.int64)
        return (bits ^ (bits >> 32)).astype(np.int32)
    return values.view(np.int32) if values.itemsize == 4 else values.astype(np.int32)


def buckets(hashes: np.ndarray, sizes: np.ndarray, maps: np.ndarray | int) -> np.ndarray:
    """Where each key lies in its one of some HashMaps, which hold `sizes` keys. A map lists its keys by bucket."""
    capacities = np.maximum(16, 2 ** np.ceil(np.log2(np.maximum(sizes, 1) / 0.75))).astype(np.uint32)
    bits = hashes.view(np.uint32)
    return (bits ^ (bits >> 16)) & (capacities - 1)[maps]


def map_order(keys: pa.Array) -> np.ndarray:
    """The order in which a HashMap lists these distinct keys, once they have been put into it one by one."""
    return np.argsort(buckets(hash_codes(keys), np.array([len(keys)]), 0), kind="stable")
