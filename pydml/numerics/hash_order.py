"""The order in which Java's hash tables list their keys: by bucket, and within one as they were added."""

from typing import Any

import numpy as np

from pydml.runtime.values import Dense

SMALLEST_TABLE = 16
LOAD_FACTOR = 0.75


def double_hashes(values: Dense) -> np.ndarray:
    bits = np.where(values != values, np.nan, values + 0.0).view(np.uint64)
    return (bits ^ (bits >> 32)).astype(np.uint32)


def buckets(hashes: np.ndarray, most_keys: Any) -> np.ndarray:
    """The bucket of each 32-bit hash in a table that has held `most_keys` keys."""
    size = np.exp2(np.ceil(np.log2(np.maximum(SMALLEST_TABLE, most_keys / LOAD_FACTOR)))).astype(np.int64)
    return (hashes ^ (hashes >> 16)).astype(np.int64) & (size - 1)
