"""Faster forms of the commonest methods and operators, for packed values (see batches.py).

An operand is packed or is one Python value, and at least one is packed. A form gives None wherever its result might
differ from that of the plain method, which is then used, and which alone raises errors.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pydml.frames import arrays, patterns, schema, spelling
from pydml.frames.lambdas import batches, primitives, words
from pydml.frames.lambdas.batches import DTYPES
from pydml.frames.lambdas.methods import MATH_FUNCTIONS

type Form = Callable[..., Any]

_WHITESPACE = "".join(c for c in map(chr, range(128)) if c.isspace())


def _operand(strings: Any) -> Any:
    return arrays.text(strings) if isinstance(strings, str) else strings


def _with_fixed(form: Form) -> Form:
    """For a form whose arguments must be the same for all the strings."""
    return lambda strings, *fixed: form(strings, *fixed) if all(isinstance(x, str | int) for x in fixed) else None


def _search(function: Form) -> Form:
    return _with_fixed(lambda strings, part: arrays.to_numpy(function(strings, part)) if part else None)


def _lengths(strings: pa.Array) -> np.ndarray:
    return np.diff(arrays.offsets_of(strings))


def _equal(a: Any, b: Any) -> np.ndarray:
    return arrays.to_numpy(pc.equal(_operand(a), _operand(b)))


def _substring(strings: Any, start: Any, stop: Any = None) -> pa.Array | None:
    if isinstance(strings, str):
        return None
    offsets, lengths = arrays.offsets_of(strings)[:-1], _lengths(strings)
    stop = lengths if stop is None else stop
    if not np.all((start >= 0) & (start <= stop) & (stop <= lengths)):
        return None
    return arrays.excerpts(arrays.bytes_of(strings), offsets + start, offsets + stop)


def _character(strings: Any, at: Any) -> np.ndarray | None:
    if isinstance(strings, str) or not np.all((at >= 0) & (at < _lengths(strings))):
        return None
    return arrays.bytes_of(strings)[arrays.offsets_of(strings)[:-1] + at].astype(np.int32)


def _index_of_character(strings: pa.Array, code: int) -> np.ndarray | None:
    return arrays.to_numpy(pc.find_substring(strings, chr(code))) if code < 128 else None


def _replace_all(strings: pa.Array, pattern: str, template: str) -> pa.Array | None:
    portable = patterns.portable(pattern)
    if not portable or "$" in template or "\\" in template:
        return None
    return pc.replace_substring_regex(strings, portable, template)


def _matches(strings: pa.Array, pattern: str) -> np.ndarray | None:
    portable = patterns.portable(pattern)
    return spelling.matches(strings, f"^(?:{portable})$") if portable else None


def _split(strings: pa.Array, pattern: str) -> pa.Array | None:
    if not (portable := patterns.portable(pattern)):
        return None
    literal = re.fullmatch(r"\\(\W)|([\w ,;:@/=#-]+)", portable)
    lists = (
        pc.split_pattern(strings, literal[1] or literal[2]) if literal else pc.split_pattern_regex(strings, portable)
    )
    # Java drops the empty pieces at the end, unless the whole string is empty.
    bounds, filled = arrays.to_numpy(lists.offsets), spelling.filled(lists.values)
    if filled[bounds[1:] - 1].all():
        return lists
    filled_before, counts = np.cumsum(filled) - filled, np.diff(bounds)
    lasts = bounds[1:] - 1
    kept = filled_before < np.repeat(filled_before[lasts] + filled[lasts], counts)
    kept[lasts[_lengths(strings) == 0]] = True
    kept_bounds = np.append(0, np.cumsum(kept))[bounds].astype(np.int32)
    return pa.ListArray.from_arrays(arrays.from_numpy(kept_bounds), lists.values.filter(arrays.from_numpy(kept)))


def _element(lists: pa.Array, at: Any) -> pa.Array | None:
    bounds = arrays.to_numpy(lists.offsets)
    return arrays.take(lists.values, bounds[:-1] + at) if np.all((at >= 0) & (at < np.diff(bounds))) else None


def _array(*items: Any) -> pa.Array:
    size = next(len(item) for item in items if not isinstance(item, str))
    return batches.rows_of(pa.repeat(arrays.text(item), size) if isinstance(item, str) else item for item in items)


def _parsed(strings: pa.Array, arrow_type: pa.DataType) -> np.ndarray | None:
    """Arrow also reads `0x1f` and `inf`, which Java does not."""
    try:
        numbers = arrays.to_numpy(strings.cast(arrow_type))
    except pa.ArrowInvalid:
        return None
    is_plain = np.isfinite(numbers).all() and not (arrays.bytes_of(strings) | 0x20 == ord("x")).any()
    return numbers if is_plain else None


def _round(values: np.ndarray) -> np.ndarray | None:
    return (np.floor(values) + (values % 1 >= 0.5)).astype(np.int64) if (np.abs(values) < 2**52).all() else None


def _cast(values: np.ndarray, kind: str) -> np.ndarray | None:
    """Java and NumPy part ways over doubles that are out of range."""
    return None if values.dtype.kind == "f" and not (np.abs(values) < 2**31).all() else values.astype(DTYPES[kind])


def _as_text(values: np.ndarray) -> pa.Array:
    return schema.as_text(arrays.from_numpy(values))


def _in_type(function: Form, kind: str) -> Form:
    return lambda *operands: function(*(np.asarray(operand).astype(DTYPES[kind], copy=False) for operand in operands))


def _remainder(x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    return np.fmod(x, y) if np.all(y > 0) else None


def _quotient(x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    return (x - np.fmod(x, y)) // y if np.all(y > 0) else None


def _operators(kind: str) -> dict[str, Form]:
    division = {"/": np.divide, "%": np.fmod} if kind == "double" else {"/": _quotient, "%": _remainder}
    functions: dict[str, Any] = {**primitives.COMPARISONS, **primitives.ARITHMETIC, **division}
    return {f"{kind} {symbol}": _in_type(function, kind) for symbol, function in functions.items()}


# A method goes by its signature, and an operator by the type of its operands and its symbol.
FORMS: dict[str, Form] = {
    "String.length()": _lengths,
    "String.isEmpty()": lambda strings: _lengths(strings) == 0,
    "String.charAt(int)": _character,
    "String.substring(int)": _substring,
    "String.substring(int, int)": _substring,
    "String.toUpperCase()": pc.ascii_upper,
    "String.toLowerCase()": pc.ascii_lower,
    "String.trim()": lambda strings: pc.ascii_trim(strings, words.CONTROLS_AND_SPACE),
    "String.strip()": lambda strings: pc.ascii_trim(strings, _WHITESPACE),
    "String.concat(String)": spelling.joined,
    "String.equals(String)": _equal,
    "String.equalsIgnoreCase(String)": lambda a, b: _equal(*(pc.ascii_lower(_operand(x)) for x in (a, b))),
    "String.contains(String)": _search(pc.match_substring),
    "String.startsWith(String)": _search(pc.starts_with),
    "String.endsWith(String)": _search(pc.ends_with),
    "String.indexOf(String)": _search(pc.find_substring),
    "String.indexOf(char)": _with_fixed(_index_of_character),
    "String.replace(String, String)": _with_fixed(
        lambda s, old, new: pc.replace_substring(s, old, new) if old else None
    ),
    "String.replaceAll(String, String)": _with_fixed(_replace_all),
    "String.matches(String)": _with_fixed(_matches),
    "String.split(String)": _with_fixed(_split),
    "String.valueOf(Object)": lambda strings: strings,
    "String.join(String, String[])": lambda sep, lists: pc.binary_join(lists, _operand(sep)),
    "String +": spelling.joined,
    "String ==": _equal,
    "String !=": lambda a, b: ~_equal(a, b),
    "String as text": lambda strings: strings,
    "String[] new": _array,
    "String[] element": _element,
    "String[] length": lambda lists: np.diff(arrays.to_numpy(lists.offsets)),
    "boolean !": np.logical_not,
    "Math.round(double)": _round,
    **{f"Math.{name}(double)": function for name, function in MATH_FUNCTIONS.items()},
    **{f"Integer.{name}(String)": partial(_parsed, arrow_type=pa.int32()) for name in ("parseInt", "valueOf")},
    **{f"Long.{name}(String)": partial(_parsed, arrow_type=pa.int64()) for name in ("parseLong", "valueOf")},
    **{f"Double.{name}(String)": partial(_parsed, arrow_type=pa.float64()) for name in ("parseDouble", "valueOf")},
    **{f"{kind} as text": _as_text for kind in ("int", "long", "double", "boolean")},
    **{f"({kind})": partial(_cast, kind=kind) for kind in ("int", "long")},
    "(double)": lambda values: values.astype(np.float64),
    **{name: form for kind in ("int", "long", "double") for name, form in _operators(kind).items()},
}
