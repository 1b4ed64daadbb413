"""What the formats that store whole arrays share: hdf5, npy, npz and parquet."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pydml.runtime import memory
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.values import Dense


@contextmanager
def decoding(path: str, kind: str) -> Iterator[None]:
    """Libraries meet damage with exceptions of every class."""
    try:
        yield
    except DMLError, MemoryError:
        raise
    except Exception as failure:
        raise DMLError(f"{path} is damaged or is not {kind}: {str(failure)[:200]}") from None


def matrix_shape(path: str, shape: tuple[int, ...], dtype: Any) -> tuple[int, int]:
    """One dimension is a column, and dimensions after the second are folded into it, as DML holds images."""
    if dtype.kind not in "biuf":
        raise DMLError(f"{path} holds values of type {dtype}, not real numbers")
    rows, cols = shape[0] if shape else 1, math.prod(shape[1:])
    memory.require_room(rows, cols)
    return rows, cols


def as_matrix(path: str, array: np.ndarray) -> Dense:
    return np.require(array.reshape(matrix_shape(path, array.shape, array.dtype)), np.float64, ["C", "W", "E"])


def stacked(path: str, parts: list[Dense]) -> Dense:
    if len({part.shape[1] for part in parts}) > 1:
        raise DMLError(f"the parts of {path} differ in their numbers of columns")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def choose_dataset(path: str, wanted: str | None, names: Collection[str]) -> str:
    if wanted is None and len(names) == 1:
        return next(iter(names))
    if wanted is not None and wanted.lstrip("/") in names:
        return wanted.lstrip("/")
    listing = f"dataset can be one of: {', '.join(sorted(names)[:20])}" if names else None
    if wanted is None:
        raise DMLError(f"{path} has {len(names)} datasets, and none is named", hint=listing)
    raise DMLError(f"{path} has no dataset {wanted!r}", hint=did_you_mean(wanted, names) or listing)
