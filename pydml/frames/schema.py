"""SystemDS's value types as Arrow types, and conversions between them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, spelling
from pydml.frames.arrays import STRING
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.frame import Frame

# The last three hold text as STRING does: their Arrow types only tell them apart.
_ARROW_TYPES = {
    "STRING": STRING,
    "FP64": pa.float64(),
    "FP32": pa.float32(),
    "INT64": pa.int64(),
    "INT32": pa.int32(),
    "UINT8": pa.uint8(),
    "BOOLEAN": pa.bool_(),
    "CHARACTER": pa.large_string(),
    "HASH32": pa.binary(),
    "HASH64": pa.large_binary(),
}
_NAMES = {arrow_type.id: name for name, arrow_type in _ARROW_TYPES.items()}
_ALIASES = {"DOUBLE": "FP64", "FLOAT": "FP32", "INT": "INT64", "INTEGER": "INT64", "LONG": "INT64", "UINT4": "UINT8"}
_ALIASES |= {"BOOL": "BOOLEAN", "CHAR": "CHARACTER", "UNKNOWN": "STRING"}

TEXT_PATTERNS = {"CHARACTER": r"(?s)^.$", "HASH32": r"^[0-9a-fA-F]{1,8}$", "HASH64": r"^[0-9a-fA-F]{1,16}$"}
NULLABLE_MARK = "·n"  # detectSchema puts it after the type of a column that has missing cells
FLOATING = ("FP32", "FP64")
INTEGRAL = ("UINT8", "INT32", "INT64")
NUMERIC = ("BOOLEAN", *INTEGRAL, *FLOATING)  # each is wider than those before it


@lru_cache(maxsize=64)
def canonical_name(name: str) -> str:
    """The name that frames print for a type, however it is spelled: `double` is FP64."""
    upper = name.strip().removesuffix(NULLABLE_MARK).upper()
    upper = _ALIASES.get(upper, upper)
    if upper not in _ARROW_TYPES:
        hint = did_you_mean(name, _ARROW_TYPES) or f"the types are {', '.join(_ARROW_TYPES)}"
        raise DMLError(f"{name[:60]!r} is not a type of column", hint=hint)
    return upper


def arrow_type(name: str) -> pa.DataType:
    return _ARROW_TYPES[canonical_name(name)]


def type_name(column: pa.Array) -> str:
    return _NAMES[column.type.id]


def declared_types(F: Frame) -> Frame:
    """What typeof() gives: a row of the columns' types."""
    return Frame([arrays.from_strings([type_name(column)]) for column in F.columns])


def is_text(column: pa.Array) -> bool:
    return type_name(column) not in NUMERIC


def unify(columns: Sequence[pa.Array]) -> list[pa.Array]:
    """The columns in one type that holds the values of all."""
    names = {type_name(column) for column in columns}
    if len(names) == 1:
        return list(columns)
    common = max(names, key=NUMERIC.index) if names.issubset(NUMERIC) else "STRING"
    wholes = (column for column in columns if type_name(column) in INTEGRAL)
    if common == "FP32" and any((np.abs(as_doubles(column)) > 2**24).any() for column in wholes):
        common = "FP64"
    return [convert(column, common) for column in columns]


def from_arrow(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any Arrow data as a frame's column. Small numbers are widened; dates, decimals and the like become text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return from_arrow(column.cast(kind.value_type))
    if _NAMES.get(kind.id) not in NUMERIC:
        kind = pa.int64() if pa.types.is_integer(kind) else pa.float32() if pa.types.is_floating(kind) else STRING
    try:
        column = column.cast(kind)
        return pa.concat_arrays([pa.nulls(0, kind), *column.chunks]) if isinstance(column, pa.ChunkedArray) else column
    except pa.ArrowException as failure:
        raise DMLError(f"a frame cannot hold this column of {column.type}: {failure}") from None


def as_text(column: pa.Array) -> pa.Array:
    """Each cell as Java spells it (`1.0E7`, `true`), as a STRING column. Nulls stay null."""
    if column.type == STRING:
        return column
    return spelling.floats_as_text(column) if type_name(column) in FLOATING else column.cast(STRING)


def as_doubles(column: pa.Array) -> np.ndarray:
    """Each cell as a number, with NaN for a missing one. The result may be a read-only view."""
    if type_name(column) in INTEGRAL and not column.null_count:  # Arrow's cast is slow to start
        return arrays.to_numpy(column).astype(np.float64)
    return arrays.to_numpy(convert(column, "FP64"), null=np.nan)


def with_one_nan(column: pa.Array) -> pa.Array:
    """The column with the same bits in every NaN, so that they hash alike."""
    if type_name(column) not in FLOATING or not (is_nan := np.isnan(values := arrays.to_numpy(column))).any():
        return column
    return arrays.from_numpy(np.where(is_nan, values.dtype.type(np.nan), values), arrays.present(column))


def without_gaps(column: pa.Array) -> pa.Array:
    """Missing numbers as 0 or FALSE, as SystemDS has them once they are read or given a type."""
    return arrays.from_numpy(arrays.to_numpy(column)) if column.null_count and not is_text(column) else column


def convert(column: pa.Array, name: str) -> pa.Array:
    """The column as another type. Nulls stay null, and blank text becomes null in any type but STRING.

    A cell that the type cannot hold is an error, though FP32 rounds.
    """
    source, target = type_name(column), canonical_name(name)
    kind = _ARROW_TYPES[target]
    if source == target:
        return column
    if target == "STRING":
        return as_text(column)
    if target in TEXT_PATTERNS:
        strings = spelling.blank_to_null(as_text(column))
        fits = spelling.matches(strings, TEXT_PATTERNS[target]) | ~arrays.present(strings)
        spelling.require_all(fits, strings, target)
        return strings.cast(kind)
    if target in FLOATING:
        if source == "FP32":
            return spelling.widen_floats(column)
        return spelling.parse_numbers(as_text(column), kind) if is_text(column) else column.cast(kind, safe=False)
    return _to_whole(column, target)


def _to_whole(column: pa.Array, target: str) -> pa.Array:
    kind = _ARROW_TYPES[target]
    numbers = column
    if is_text(column):
        column = as_text(column)
        numbers = _parse_whole(column)
    values = arrays.to_numpy(numbers)
    if target == "BOOLEAN":
        fits = (values == 0) | (values == 1)
    else:
        with np.errstate(invalid="ignore"):
            fits = values.astype(target.lower()) == values
    spelling.require_all(fits, column, target)
    return numbers.cast(kind, safe=False)


def _parse_whole(strings: pa.Array) -> pa.Array:
    """As integers if all are written as such, since doubles would round the long ones."""
    digits = spelling.blank_to_null(pc.ascii_trim_whitespace(strings))
    if not arrays.to_numpy(pc.ascii_is_decimal(pc.ascii_ltrim(digits, "-")), null=True).all():
        if not (spelling.matches(digits, r"^[-+]?\d+(\.0*)?$") | ~arrays.present(digits)).all():
            return spelling.parse_numbers(strings, pa.float64())
        digits = pc.replace_substring_regex(digits, r"^\+|\.0*$", "")
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        raise DMLError("cannot read the column as whole numbers of at most 64 bits") from None
