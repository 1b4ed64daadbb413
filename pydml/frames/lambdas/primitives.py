"""Java's primitive types and their operators. A char is held as its code, and null as None."""

import math
import operator
from collections.abc import Callable
from typing import Any

from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text

NUMERIC = ("char", "int", "long", "double")  # each converts to those after it
PRIMITIVE = (*NUMERIC, "boolean")
BITS = {"int": 32, "long": 64}

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def widens(source: str, target: str) -> bool:
    if source in NUMERIC and target in NUMERIC:
        return NUMERIC.index(source) <= NUMERIC.index(target)
    return source == target or (source == "null" and target not in PRIMITIVE)


def promoted(*types: str) -> str:
    """The type that arithmetic on these is done in."""
    return max("int", *types, key=NUMERIC.index)


def wrapped(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def truncated(value: float, bits: int) -> int:
    half = 1 << (bits - 1)
    return int(min(max(value, -half), half - 1)) if value == value else 0


def conversion(source: str, target: str) -> Callable[[Any], Any]:
    """A cast from one numeric type to another."""
    if target == "double":
        return float
    narrow = truncated if source == "double" else wrapped
    return (lambda x: narrow(x, 32) % 2**16) if target == "char" else (lambda x: narrow(x, BITS[target]))


def speller(kind: str) -> Callable[[Any], str]:
    """String.valueOf for a type."""
    if kind in ("String", "null", "StringBuilder"):
        return lambda text: "null" if text is None else text
    if kind not in PRIMITIVE:
        raise DMLError(f"a {kind} cannot be turned into text", hint='pick an element, or use String.join(",", array)')
    spellers: dict[str, Callable[[Any], str]] = {"boolean": lambda x: "true" if x else "false", "char": chr}
    return double_text if kind == "double" else spellers.get(kind, str)


def divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _remainder(x: float, y: float) -> float:
    return math.fmod(x, y) if y and not math.isinf(x) else math.nan


def _quotient(x: int, y: int) -> int:
    if not y:
        raise DMLError("an integer is divided by zero")
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def arithmetic(symbol: str, kind: str) -> Callable[[Any, Any], Any] | None:
    """The operator on two numbers of a type, if there is one."""
    if kind == "double":
        return {**ARITHMETIC, "/": divide, "%": _remainder}.get(symbol)
    bits = BITS[kind]
    exact: Callable[[int, int], int] = {
        **ARITHMETIC,
        **BITWISE,
        "/": _quotient,
        "%": lambda x, y: x - y * _quotient(x, y),
        "<<": lambda x, y: x << y % bits,
        ">>": lambda x, y: x >> y % bits,
        ">>>": lambda x, y: x % 2**bits >> y % bits,
    }[symbol]
    half = 1 << (bits - 1)
    return lambda x, y: value if -half <= (value := exact(x, y)) < half else wrapped(value, bits)
