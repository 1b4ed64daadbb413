"""Finding the narrowest type that holds a column, by SystemDS's rules."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, schema, spelling

_BOOLEAN = r"^([tT](rue|RUE)?|[fF](alse|ALSE)?|[01](\.0+)?)$"
_WHOLE = r"^-?\d{1,19}(\.0*)?$"
_DECIMAL = r"^([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:-?inf(inity)?|nan))$"
_HASH = r"^[0-9a-f]{4,16}$"
_PATTERNS = {"BOOLEAN": _BOOLEAN, **schema.TEXT_PATTERNS}
_PATTERNS |= dict.fromkeys(schema.INTEGRAL, _WHOLE) | dict.fromkeys(schema.FLOATING, _DECIMAL)
_DTYPES = {"BOOLEAN": np.bool_, "INT32": np.int32, "INT64": np.int64, "FP32": np.float32, "FP64": np.float64}

FIRST_LOOK = 64  # most columns rule a type out within so many cells


def _whole_type(values: np.ndarray) -> str | None:
    """The narrowest type that holds the values as whole numbers, if any does."""
    if not (np.trunc(values) == values).all():
        return None
    least, most = values.min(initial=0), values.max(initial=0)
    if least >= 0 and most <= 1:
        return "BOOLEAN"
    return next((f"INT{bits}" for bits in (32, 64) if -(2.0 ** (bits - 1)) <= least and most < 2.0 ** (bits - 1)), None)


def _floats_hold(values: np.ndarray) -> bool:
    """Whether each value has the digits of a float, which are nine at most."""
    if any(abs(float(f"{value:.9g}") - value) > 0 for value in values[:FIRST_LOOK].tolist()):
        return False
    with np.errstate(over="ignore"):
        floats = arrays.from_numpy(values.astype(np.float32))
    return np.array_equal(arrays.to_numpy(spelling.widen_floats(floats)), values, equal_nan=True)


def type_of_doubles(values: np.ndarray) -> str:
    return _whole_type(values) or ("FP32" if _floats_hold(values) else "FP64")


def narrowed(values: np.ndarray) -> pa.Array:
    """Doubles as a column of the narrowest type that keeps every one. It may share their memory."""
    return arrays.from_numpy(values.astype(_DTYPES[type_of_doubles(values)], copy=False))


def _all_match(strings: pa.Array, pattern: str) -> bool:
    return all(spelling.matches(part, pattern).all() for part in (strings[:FIRST_LOOK], strings[FIRST_LOOK:]))


def _type_of_decimals(strings: pa.Array) -> str:
    """FP32 if every cell is short, or is of modest size and has no more digits than a float."""
    digits = arrays.to_numpy(pc.binary_length(pc.ascii_ltrim(strings, "-")))
    values = schema.as_doubles(strings)
    long = values[(digits > 7) & np.isfinite(values)]
    modest = digits.max() < 13 and ((long >= 1e-5) & (long < 1e4)).all()
    return "FP32" if modest and _floats_hold(values) else "FP64"


def _type_of_text(strings: pa.Array) -> str:
    if not len(strings):
        return "UNKNOWN"
    if _all_match(strings, _BOOLEAN):
        return "BOOLEAN"
    if _all_match(strings, _WHOLE):
        values = schema.as_doubles(strings)
        if (np.abs(values) < 2.0**63).all():
            return "INT64" if _whole_type(values) == "INT64" else "INT32"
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
