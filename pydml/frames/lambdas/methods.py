"""The Java methods that a lambda can call, each under its Java signature."""

import math
import re
import string
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pydml.frames import patterns
from pydml.frames.lambdas import dates, words
from pydml.frames.lambdas.primitives import PRIMITIVE, divide, speller, truncated, wrapped
from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import parse_double

MOST_CHARACTERS = 1 << 28
_DIGITS = string.digits + string.ascii_lowercase

CONSTANTS: dict[str, tuple[str, Any]] = {
    "true": ("boolean", True),
    "false": ("boolean", False),
    "null": ("null", None),
    "Math.PI": ("double", math.pi),
    "Math.E": ("double", math.e),
    "Double.NaN": ("double", math.nan),
    "Double.POSITIVE_INFINITY": ("double", math.inf),
    "Double.NEGATIVE_INFINITY": ("double", -math.inf),
    "Double.MAX_VALUE": ("double", sys.float_info.max),
    "Integer.MAX_VALUE": ("int", 2**31 - 1),
    "Integer.MIN_VALUE": ("int", -(2**31)),
    "Long.MAX_VALUE": ("long", 2**63 - 1),
    "Long.MIN_VALUE": ("long", -(2**63)),
}
BOXES = {"Integer": "int", "Long": "long", "Double": "double", "Boolean": "boolean", "Character": "char"}


class Method(NamedTuple):
    signature: str
    result: str
    parameters: tuple[str, ...]
    function: Callable[..., Any]


def element(items: Any, index: int) -> Any:
    if not 0 <= index < len(items):
        raise DMLError(f"the index {index} is outside a length of {len(items)}", hint="Java counts from 0")
    return items[index]


def _part(items: Any, start: int, stop: int | None = None) -> Any:
    stop = len(items) if stop is None else stop
    if not 0 <= start <= stop <= len(items):
        raise DMLError(f"the range from {start} to {stop} is outside a length of {len(items)}")
    return items[start:stop]


def _repeat(text: str, count: int) -> str:
    if count < 0 or len(text) * count > MOST_CHARACTERS:
        raise DMLError(f"a string of length {len(text)} cannot be repeated {count} times")
    return text * count


def _compare(first: str, second: str) -> int:
    return next((ord(a) - ord(b) for a, b in zip(first, second, strict=False) if a != b), len(first) - len(second))


def _hash_code(text: str) -> int:
    code = 0
    for unit in np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2").tolist():
        code = wrapped(31 * code + unit, 32)
    return code


def _parse_whole(bits: int, text: str, radix: int = 10) -> int:
    digits = text[1:] if text.startswith(("-", "+")) else text
    # Python's int() would also take blanks, underscores and 0x.
    is_number = 2 <= radix <= len(_DIGITS) and 0 < len(digits) < 100 and not digits.lower().strip(_DIGITS[:radix])
    if is_number and digits.isascii() and (value := int(text, radix)) == wrapped(value, bits):
        return value
    raise DMLError(f"cannot read {text[:60]!r} as a whole number of {bits} bits")


def _round(value: float) -> int:
    return truncated(value if not abs(value) < 2**52 else math.floor(value) + (value % 1 >= 0.5), 64)


def _ieee(function: Any) -> Callable[..., float]:
    """NumPy's functions give NaN and infinities where Python's raise."""
    return lambda *values: float(function(*values))


def _total(values: list[float]) -> float:
    return math.fsum(values) if math.isfinite(plain := sum(values, 0.0)) else plain


def _same(value: Any) -> Any:
    return value


def _in_case(change: Callable[[str], str]) -> Callable[[int], int]:
    return lambda code: ord(changed) if len(changed := change(chr(code))) == 1 else code


def _test(holds: Callable[[str], bool]) -> Callable[[int], bool]:
    return lambda code: holds(chr(code))


# The first parameter of each is the value before the dot.
_OF_VALUES: dict[str, Callable[..., Any]] = {
    "int String.length()": len,
    "boolean String.isEmpty()": lambda s: s == "",
    "boolean String.isBlank()": lambda s: not s.strip(),
    "char String.charAt(int)": lambda s, at: ord(element(s, at)),
    "int String.codePointAt(int)": lambda s, at: ord(element(s, at)),
    "String String.substring(int)": _part,
    "String String.substring(int, int)": _part,
    "String String.toUpperCase()": str.upper,
    "String String.toLowerCase()": str.lower,
    "String String.trim()": words.trim,
    "String String.strip()": str.strip,
    "String String.stripLeading()": str.lstrip,
    "String String.stripTrailing()": str.rstrip,
    "String String.concat(String)": str.__add__,
    "String String.repeat(int)": _repeat,
    "boolean String.equalsIgnoreCase(String)": lambda s, other: other is not None and s.lower() == other.lower(),
    "boolean String.contains(String)": str.__contains__,
    "boolean String.startsWith(String)": str.startswith,
    "boolean String.startsWith(String, int)": lambda s, start, at: at >= 0 and s.startswith(start, at),
    "boolean String.endsWith(String)": str.endswith,
    "int String.compareTo(String)": _compare,
    "int String.compareToIgnoreCase(String)": lambda s, other: _compare(s.lower(), other.lower()),
    "int String.hashCode()": _hash_code,
    "int String.indexOf(String)": str.find,
    "int String.indexOf(String, int)": lambda s, part, at: s.find(part, max(at, 0)),
    "int String.indexOf(char)": lambda s, code: s.find(chr(code)),
    "int String.indexOf(char, int)": lambda s, code, at: s.find(chr(code), max(at, 0)),
    "int String.lastIndexOf(String)": str.rfind,
    "int String.lastIndexOf(char)": lambda s, code: s.rfind(chr(code)),
    "String String.replace(String, String)": str.replace,
    "String String.replace(char, char)": lambda s, old, new: s.replace(chr(old), chr(new)),
    "String String.replaceAll(String, String)": patterns.replace,
    "String String.replaceFirst(String, String)": lambda s, pattern, new: patterns.replace(s, pattern, new, 1),
    "boolean String.matches(String)": lambda s, pattern: bool(patterns.compiled(pattern).fullmatch(s)),
    "String[] String.split(String)": patterns.split,
    "String[] String.split(String, int)": patterns.split,
    "char[] String.toCharArray()": lambda s: list(map(ord, s)),
    "StringBuilder StringBuilder.reverse()": lambda s: s[::-1],
    "double DoubleStream.sum()": _total,
    "long DoubleStream.count()": len,
    "OptionalDouble DoubleStream.average()": lambda values: divide(_total(values), len(values)),
    "OptionalDouble DoubleStream.min()": _ieee(np.min),
    "OptionalDouble DoubleStream.max()": _ieee(np.max),
    "double OptionalDouble.getAsDouble()": _same,
    "int double.intValue()": lambda x: truncated(x, 32),
    "long double.longValue()": lambda x: truncated(x, 64),
    "boolean double.isNaN()": math.isnan,
    "int int.intValue()": _same,
    **{f"double {kind}.doubleValue()": float for kind in ("int", "long", "double")},
    **{f"String {kind}.toString()": speller(kind) for kind in ("String", "StringBuilder", *PRIMITIVE)},
    **{f"boolean {kind}.equals({kind})": lambda a, b: a == b for kind in ("String", *PRIMITIVE)},
}

_SAME_IN_NUMPY = "abs sqrt cbrt exp log log10 log1p floor ceil rint sin cos tan tanh"
MATH_FUNCTIONS = {name: getattr(np, name) for name in _SAME_IN_NUMPY.split()} | {"atan": np.arctan, "signum": np.sign}

# A parameter of type Object is passed as its text.
_OF_CLASSES: dict[str, Callable[..., Any]] = {
    "String String.valueOf(Object)": _same,
    "String String.join(String, String[])": lambda sep, cells: sep.join(map(speller("String"), cells)),
    "StringBuilder StringBuilder.new(String)": _same,
    "String String.new(String)": _same,
    "String String.new(char[])": lambda codes: "".join(map(chr, codes)),
    "int Integer.parseInt(String)": lambda s: _parse_whole(32, s),
    "int Integer.parseInt(String, int)": lambda s, radix: _parse_whole(32, s, radix),
    "int Integer.valueOf(String)": lambda s: _parse_whole(32, s),
    "String Integer.toHexString(int)": lambda x: f"{x % 2**32:x}",
    "String Integer.toBinaryString(int)": lambda x: f"{x % 2**32:b}",
    "long Long.parseLong(String)": lambda s: _parse_whole(64, s),
    "long Long.valueOf(String)": lambda s: _parse_whole(64, s),
    "double Double.parseDouble(String)": parse_double,
    "double Double.valueOf(String)": parse_double,
    "boolean Double.isNaN(double)": math.isnan,
    "boolean Double.isInfinite(double)": math.isinf,
    "boolean Boolean.parseBoolean(String)": lambda s: str(s).lower() == "true",
    "boolean Boolean.valueOf(String)": lambda s: str(s).lower() == "true",
    **{f"{kind} {box}.valueOf({kind})": _same for box, kind in BOXES.items()},
    **{f"String {box}.toString({kind})": speller(kind) for box, kind in BOXES.items()},
    "boolean Character.isDigit(char)": _test(str.isdecimal),
    "boolean Character.isLetter(char)": _test(str.isalpha),
    "boolean Character.isLetterOrDigit(char)": _test(lambda c: c.isalpha() or c.isdecimal()),
    "boolean Character.isUpperCase(char)": _test(str.isupper),
    "boolean Character.isLowerCase(char)": _test(str.islower),
    "boolean Character.isWhitespace(char)": _test(str.isspace),
    "char Character.toUpperCase(char)": _in_case(str.upper),
    "char Character.toLowerCase(char)": _in_case(str.lower),
    "int Math.abs(int)": lambda x: wrapped(abs(x), 32),
    "long Math.abs(long)": lambda x: wrapped(abs(x), 64),
    **{f"{kind} Math.{pick.__name__}({kind}, {kind})": pick for kind in ("int", "long") for pick in (min, max)},
    **{f"double Math.{name}(double)": _ieee(function) for name, function in MATH_FUNCTIONS.items()},
    "double Math.min(double, double)": _ieee(np.minimum),
    "double Math.max(double, double)": _ieee(np.maximum),
    "double Math.pow(double, double)": _ieee(np.power),
    "long Math.round(double)": _round,
    "DoubleStream Arrays.stream(double[])": _same,
    "String[] Arrays.copyOfRange(String[], int, int)": _part,
    "String Arrays.toString(String[])": lambda cells: f"[{', '.join(map(speller('String'), cells))}]",
    "String PorterStemmer.stem(String)": words.stem,
    "String[] UtilFunctions.splitRecodeEntry(String)": words.split_recode_entry,
    "int UtilFunctions.getAsciiAtIdx(String, int)": lambda s, at: ord(s[at - 1]) if 1 <= at <= len(s) else 0,
    "double UtilFunctions.jaccardSim(String, String)": words.jaccard_similarity,
    "double UtilFunctions.getWordErrorRate(String, String)": words.word_error_rate,
    "String[] UtilFunctions.cleanAndTokenizeRow(String[])": words.words_of_row,
    "String[] UtilFunctions.getSplittedStringAsArray(String)": words.split_quoted_items,
    "String UtilFunctions.columnStringToCSVString(String, String)": words.list_as_row,
    "String[] UtilFunctions.copyAsStringToArray(String[], Object)": lambda cells, text: [text] * len(cells),
    "double[] UtilFunctions.convertStringToDoubleArray(String[])": lambda cells: list(map(parse_double, cells)),
    "String UtilFunctions.quote(String)": lambda s: f'"{s}"',
    "String UtilFunctions.unquote(String)": lambda s: s[1:-1] if s[1:] and s[0] == s[-1] and s[0] in "'\"" else s,
    "boolean UtilFunctions.isBoolean(String)": lambda s: str(s).lower() in ("true", "false"),
    "boolean UtilFunctions.isIntegerNumber(String)": lambda s: not s.strip("0123456789"),
    "String UtilFunctions.isDateColumn(String)": lambda s: "1" if dates.known_format(s) else "0",
    "long UtilFunctions.toMillis(String)": dates.to_millis,
    "long UtilFunctions.toMillis(String, String)": dates.to_millis,
    "String UtilFunctions.dateFormat(String, String)": lambda s, new: dates.respell(s, None, new),
    "String UtilFunctions.dateFormat(String, String, String)": dates.respell,
    "String UtilFunctions.dateFormat(long, String)": dates.from_millis,
    "String UtilFunctions.addTimeToDate(String, int, String)": dates.add_time,
    "String[] UtilFunctions.getTimestamp(String[])": dates.timestamps,
    "String[] UtilFunctions.getDominantDateFormat(String[])": dates.in_commonest_format,
}


@cache
def methods(of_values: bool) -> dict[str, dict[str, list[Method]]]:
    """By type or class and then by name, the forms of each method, with narrower parameters first."""
    table: dict[str, dict[str, list[Method]]] = {}
    for signature, function in (_OF_VALUES if of_values else _OF_CLASSES).items():
        result, owner, name, *parameters = re.findall(r"[\w\[\]]+", signature)
        method = Method(signature.removeprefix(f"{result} "), result, tuple(parameters), function)
        table.setdefault(owner, {}).setdefault(name, []).append(method)
    return table
