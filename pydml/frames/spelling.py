"""Whole columns of numbers as text and of text as numbers, in Java's spelling."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays
from pydml.frames.arrays import STRING, text
from pydml.runtime.errors import DMLError

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_LEAST_POWER = -324
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(_LEAST_POWER, 309)])


def floats_as_text(column: pa.Array) -> pa.Array:
    """Plain from 0.001 to below 1e7, otherwise as 1.5E-4, with the shortest digits that read back the same."""
    values = arrays.to_numpy(column, null=0.5)
    spelled = column.cast(STRING)
    size = np.abs(values)
    with np.errstate(invalid="ignore"):
        plain = (size < 1e7) & ((size >= 1e-3) | (size == 0))
        whole = plain & (values == np.rint(values))
    finite = np.isfinite(values)
    for chosen, respell in (whole, _with_point), (finite & ~plain, _scientific), (~finite, _not_finite):
        if chosen.all():
            return respell(spelled, values)
        if chosen.any():
            mask = arrays.from_numpy(chosen)
            spelled = pc.replace_with_mask(spelled, mask, respell(spelled.filter(mask), values[chosen]))
    return spelled


def joined(*parts: pa.Array | str) -> pa.Array:
    """The parts, cell by cell, one after the other."""
    return pc.binary_join_element_wise(*(text(part) if isinstance(part, str) else part for part in parts), text(""))


def _with_point(spelled: pa.Array, values: np.ndarray) -> pa.Array:
    return joined(spelled, ".0")


def _not_finite(spelled: pa.Array, values: np.ndarray) -> pa.Array:
    return arrays.take(arrays.from_strings(["NaN", "Infinity", "-Infinity"]), (values > 0) + 2 * (values < 0))


def _scientific(spelled: pa.Array, values: np.ndarray) -> pa.Array:
    mantissas = arrays.take(
        pc.split_pattern(joined(spelled, "e"), "e", max_splits=1).values, 2 * np.arange(len(values))
    )
    digits = pc.ascii_rpad(pc.ascii_trim(pc.replace_substring(mantissas, ".", ""), "-0"), 2, "0")
    with np.errstate(over="ignore", under="ignore"):
        powers = np.searchsorted(_POWERS_OF_TEN.astype(values.dtype), np.abs(values), "right") + (_LEAST_POWER - 1)
    signs = pc.if_else(arrays.from_numpy(values < 0), text("-"), text(""))
    return joined(signs, pc.binary_replace_slice(digits, 1, 1, "."), "E", arrays.from_numpy(powers).cast(STRING))


def widen_floats(column: pa.Array) -> pa.Array:
    """FP32 as the doubles with the same digits, so that 0.1 stays 0.1."""
    floats = arrays.to_numpy(column)
    values = floats.astype(np.float64)
    with np.errstate(all="ignore"):
        # No two decimals of six digits share a float, so one that reads back the same is the shortest.
        scale = _POWERS_OF_TEN[
            np.fmin(np.fmax(5 - np.floor(np.log10(np.abs(values))), 0), 22).astype(int) - _LEAST_POWER
        ]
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
