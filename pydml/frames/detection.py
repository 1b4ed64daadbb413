"""Finding the narrowest type that holds a column, by SystemDS's rules."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, schema, spelling

_BOOLEAN = r"^([tT](rue|RUE)?|[fF](alse|ALSE)?|[01](\.0+)?)$"
_WHOLE = r"^-?\d{1,19}(\.0*)?$"
_DECIMAL = r"^([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:-?inf(inity)?|nan))$"
_HASH = r"^[0-9a-f]{4,16}$"
_PATTERNS = {"BOOLEAN": _BOOLEAN, "CHARACTER": r"(?s)^.$", "HASH32": r"^[0-9a-f]{1,8}$", "HASH64": r"^[0-9a-f]{1,16}$"}
_PATTERNS |= dict.fromkeys(schema.INTEGRAL, _WHOLE) | dict.fromkeys(schema.FLOATING, _DECIMAL)

FIRST_LOOK = 64  # most columns rule a type out within so many cells


def _holds(name: str, values: np.ndarray) -> bool:
    if name == "BOOLEAN":
        return bool(((values == 0) | (values == 1)).all())
    with np.errstate(invalid="ignore", over="ignore"):
        kept = values.astype(np.float32 if name == "FP32" else name.lower())
    if name == "FP32":
        kept = arrays.to_numpy(spelling.widen_floats(arrays.from_numpy(kept)))
    return np.array_equal(kept, values, equal_nan=name == "FP32")


def type_of_doubles(values: np.ndarray) -> str:
    for name in "BOOLEAN", "INT32", "INT64", "FP32":
        if _holds(name, values[:FIRST_LOOK]) and (len(values) <= FIRST_LOOK or _holds(name, values)):
            return name
    return "FP64"


def narrowed(values: np.ndarray) -> pa.Array:
    """Doubles as a column of the narrowest type that keeps every one. It may share their memory."""
    return arrays.from_numpy(values).cast(schema.arrow_type(type_of_doubles(values)), safe=False)


def _all_match(strings: pa.Array, pattern: str) -> bool:
    return all(spelling.matches(part, pattern).all() for part in (strings[:FIRST_LOOK], strings[FIRST_LOOK:]))


def _type_of_decimals(strings: pa.Array) -> str:
    """FP32 if every cell is short, or is of modest size and has no more digits than a float."""
    digits = arrays.to_numpy(pc.binary_length(pc.ascii_ltrim(strings, "-")))
    values = schema.as_doubles(strings)
    long = values[(digits > 7) & np.isfinite(values)]
    modest = digits.max() < 13 and ((long >= 1e-5) & (long < 1e4)).all()
    return "FP32" if modest and _holds("FP32", values) else "FP64"


def _type_of_text(strings: pa.Array) -> str:
    if not len(strings):
        return "UNKNOWN"
    if _all_match(strings, _BOOLEAN):
        return "BOOLEAN"
    if _all_match(strings, _WHOLE):
        values = schema.as_doubles(strings)
        if (np.abs(values) < 2.0**63).all():
            return "INT32" if _holds("INT32", values) else "INT64"
    if _all_match(strings, _DECIMAL):
        return _type_of_decimals(strings)
    if _all_match(strings, _PATTERNS["CHARACTER"]):
        # SystemDS stays with its first guess or gives up, so M, F is CHARACTER but F, M is STRING.
        return "STRING" if _all_match(strings[:1], r"[0-9tTfF]") else "CHARACTER"
    if _all_match(strings, _HASH):
        return "HASH32" if _all_match(strings, _PATTERNS["HASH32"]) else "HASH64"
    return "STRING"


def detect_type(column: pa.Array) -> str:
    """What detectSchema says of a column."""
    name = schema.type_name(column)
    if name == "STRING":
        column = spelling.blank_to_null(column)
        name = _type_of_text(column.drop_null())
    elif name == "FP64" and not column.null_count:
        name = type_of_doubles(arrays.to_numpy(column))
    return name + schema.NULLABLE_MARK if column.null_count and name != "STRING" else name


def looks_like(column: pa.Array, name: str) -> np.ndarray:
    """Which cells are written as values of the type, apart from case, quotes and padding. Missing cells are."""
    if name == "STRING":
        return np.ones(len(column), bool)
    bare = pc.ascii_lower(pc.ascii_trim(schema.as_text(column), '" \t\r\n'))
    pattern = f"{_BOOLEAN}|{_PATTERNS[name]}" if name in schema.NUMERIC else _PATTERNS[name]
    return spelling.matches(bare, pattern) | ~arrays.present(column)
