"""Whole columns of numbers as text and of text as numbers, in Java's spelling."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, digits
from pydml.frames.arrays import STRING, text
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text
from pydml.runtime.values import Dense

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
# What one double costs without the kernel, counted low because the kernel takes long to compile.
_SECONDS_TO_SPELL = 1.5e-8


def floats_as_text(column: pa.Array) -> pa.Array:
    doubles = widen_floats(column) if column.type == pa.float32() else column
    if len(doubles) <= arrays.SHORT_COLUMN:
        return arrays.from_strings(None if value is None else double_text(value) for value in doubles.to_pylist())
    return arrays.keep_only(rows_as_text(arrays.to_numpy(doubles).reshape(-1, 1)), arrays.present(column))


def rows_as_text(table: Dense, sep: str = ",", zero: str | None = None, whole: Sequence[bool] = ()) -> pa.Array:
    """Each row as its cells with `sep` between them, spelled as by double_text.

    `zero` is "0" or "" to write zeros so. The columns marked in `whole` hold integers, which get no point.
    """
    table = np.ascontiguousarray(table)
    rows, cols = table.shape
    marks = np.array(whole or [False] * cols, np.uint8)
    if len(sep.encode()) == 1:
        spelled, offsets = np.empty(digits.MOST_CHARACTERS * table.size, np.uint8), np.empty(rows + 1, np.int32)
        args = table, marks, ord(sep), -1 if zero is None else len(zero), digits.powers_of_ten(), spelled, offsets
        if digits.spell_rows.pays(table.size * _SECONDS_TO_SPELL, *args):
            digits.spell_rows(*args)
            return arrays.from_bytes(spelled, offsets)
    cells = _cells_as_text(table.ravel(), zero, np.tile(marks.view(bool), rows))
    return cells if cols == 1 else join_runs(cells, np.arange(rows + 1) * cols, sep)


def _cells_as_text(values: Dense, zero: str | None, whole: np.ndarray) -> pa.Array:
    """Arrow's spelling is already Java's for the fractions from 0.001 to below 1e7, which most doubles are."""
    with np.errstate(invalid="ignore"):
        size = np.abs(values)
        plain = (size < 1e7) & ((size >= 1e-3) | (size == 0))
        rounded = plain & (values == np.rint(values))
    cells = arrays.from_numpy(values, plain).cast(STRING)
    if (pointless := rounded & ~whole).any():
        cells = pc.if_else(arrays.from_numpy(pointless), joined(cells, ".0"), cells)
    if not plain.all():
        others = zip(values[~plain].tolist(), whole[~plain].tolist(), strict=True)
        spelled = arrays.from_strings(str(int(value)) if is_whole else double_text(value) for value, is_whole in others)
        cells = pc.replace_with_mask(cells, arrays.from_numpy(~plain), spelled)
    return cells if zero is None else pc.if_else(arrays.from_numpy((values == 0) & ~whole), text(zero), cells)


def joined(*parts: pa.Array | str) -> pa.Array:
    """The parts, cell by cell, one after the other."""
    return pc.binary_join_element_wise(*(text(part) if isinstance(part, str) else part for part in parts), text(""))


def join_runs(cells: pa.Array, bounds: np.ndarray, sep: str) -> pa.Array:
    """For each run of cells from one bound to the next, those cells with `sep` between them."""
    return pc.binary_join(pa.ListArray.from_arrays(arrays.from_numpy(bounds.astype(np.int32)), cells), text(sep))


def widen_floats(column: pa.Array) -> pa.Array:
    """FP32 as the doubles with the same digits, so that 0.1 stays 0.1."""
    floats = arrays.to_numpy(column)
    values = floats.astype(np.float64)
    with np.errstate(all="ignore"):
        # No two decimals of six digits share a float, so one that reads back the same is the shortest.
        scale = _POWERS_OF_TEN[np.fmin(np.fmax(5 - np.floor(np.log10(np.abs(values))), 0), 22).astype(int)]
        rounded = np.rint(values * scale) / scale
        longer = (rounded.astype(np.float32) != floats) | (np.abs(values) >= 1e6) | (np.abs(values) < 1e-17)
    longer &= np.isfinite(values) & (values != 0)
    if longer.any():
        rounded[longer] = arrays.to_numpy(arrays.from_numpy(floats[longer]).cast(STRING).cast(pa.float64()))
    return arrays.from_numpy(rounded, arrays.present(column) if column.null_count else None)


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    """Which cells hold a match of the regular expression. Nulls do not."""
    return arrays.to_numpy(pc.match_substring_regex(strings, pattern))


def filled(strings: pa.Array) -> np.ndarray:
    """Which cells are neither null nor blank."""
    return arrays.to_numpy(pc.binary_length(strings)) > 0


def blank_to_null(strings: pa.Array) -> pa.Array:
    return arrays.keep_only(strings, filled(strings))


def parse_numbers(strings: pa.Array, arrow_type: pa.DataType) -> pa.Array:
    """Text as numbers of a floating type. Blank cells are null, and true and false count as 1 and 0."""
    strings = blank_to_null(strings)
    try:
        return strings.cast(arrow_type)
    except pa.ArrowInvalid:
        cleaned = blank_to_null(pc.ascii_trim_whitespace(strings))
    for pattern, number in (r"(?i)^t(rue)?$", "1"), (r"(?i)^f(alse)?$", "0"):
        cleaned = pc.replace_substring_regex(cleaned, pattern, number)
    require_all(matches(cleaned, _NUMBER) | ~arrays.present(cleaned), strings, "a number")
    return pc.ascii_ltrim(cleaned, "+").cast(arrow_type)


def require_all(good: np.ndarray, column: pa.Array, wanted: str) -> None:
    if not good.all():
        row = int(good.argmin())
        cell = column[row].as_py()
        where = f" in row {row + 1}" if len(column) > 1 else ""
        raise DMLError(f"cannot read {cell[:60] if isinstance(cell, str) else cell!r}{where} as {wanted}")
