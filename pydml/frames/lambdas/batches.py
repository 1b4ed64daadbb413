"""The values of an expression for many sets of arguments at once.

They are a Constant, a list of Python values, or packed: numbers and booleans in an ndarray, and strings or arrays of
them in an Arrow array. Packed strings are ASCII and never null, so that their bytes are their characters.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pydml.frames import arrays

DTYPES = {"char": np.int32, "int": np.int32, "long": np.int64, "double": np.float64, "boolean": np.bool_}


class Constant(NamedTuple):
    value: Any


type Values = Constant | list[Any] | np.ndarray | pa.Array


class Batch(NamedTuple):
    size: int  # at least 1
    arguments: Sequence[Values]

    def where(self, chosen: np.ndarray) -> Batch:
        return Batch(int(np.count_nonzero(chosen)), [_filtered(values, chosen) for values in self.arguments])


def _filtered(values: Values, chosen: np.ndarray) -> Values:
    if isinstance(values, pa.Array):
        return values.filter(arrays.from_numpy(chosen))
    return values if isinstance(values, Constant) else list(compress(values, chosen.tolist()))


def as_list(values: Values, size: int) -> list[Any]:
    if isinstance(values, Constant):
        return [values.value] * size
    if isinstance(values, list):
        return values
    return values.tolist()


def _is_packable(values: Values) -> bool:
    if isinstance(values, Constant):
        return values.value.isascii() if isinstance(values.value, str) else isinstance(values.value, int | float)
    return not isinstance(values, list)


def apply(function: Callable[..., Any], bulk: Callable[..., Any] | None, operands: list[Values], size: int) -> Values:
    """`function` of each set of operands. `bulk` does the same to packed ones, or declines by giving None."""
    constants = [values.value for values in operands if isinstance(values, Constant)]
    if len(constants) == len(operands):
        return Constant(function(*constants))
    if bulk and all(map(_is_packable, operands)):
        result = bulk(*(values.value if isinstance(values, Constant) else values for values in operands))
        if result is not None:
            return result
    return list(map(function, *(as_list(values, size) for values in operands), strict=True))


def as_column(strings: Values, size: int) -> pa.Array:
    if isinstance(strings, Constant):
        return arrays.repeat(arrays.from_strings([strings.value]), size)
    return arrays.from_strings(strings) if isinstance(strings, list) else strings


def interleaved(chosen: np.ndarray, yes: pa.Array, no: pa.Array) -> pa.Array:
    """The cells of `yes` where `chosen` is true, and those of `no` elsewhere."""
    return arrays.take(arrays.concatenate([yes, no]), _places(chosen))


def _places(chosen: np.ndarray) -> np.ndarray:
    """Where each row is, if the chosen ones are listed first."""
    before = np.cumsum(chosen)
    return np.where(chosen, before - 1, before[-1] + np.arange(len(chosen)) - before)


def merged(kind: str, chosen: np.ndarray, yes: Values, no: Values) -> Values:
    """The values of two branches, of which the first was run for the chosen rows and the second for the others."""
    count = int(np.count_nonzero(chosen))
    others = len(chosen) - count
    if _is_packable(yes) and _is_packable(no):
        if kind == "String":
            return interleaved(chosen, as_column(yes, count), as_column(no, others))
        if kind in DTYPES:
            numbers: np.ndarray = np.empty(len(chosen), DTYPES[kind])
            numbers[chosen], numbers[~chosen] = (v.value if isinstance(v, Constant) else v for v in (yes, no))
            return numbers
    both = as_list(yes, count) + as_list(no, others)
    return [both[at] for at in _places(chosen).tolist()]


def rows_of(columns: Iterable[pa.Array]) -> pa.Array:
    """Columns of strings as an array for each row."""
    parts = list(columns)
    rows, cols = len(parts[0]), len(parts)
    cells = arrays.take(arrays.concatenate(parts), np.arange(rows * cols).reshape(cols, rows).T.ravel())
    return pa.ListArray.from_arrays(arrays.from_numpy(np.arange(rows + 1, dtype=np.int32) * cols), cells)
