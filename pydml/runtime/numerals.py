"""Numbers as text and text as numbers, in Java's spelling."""

import re

from pydml.runtime.errors import DMLError

_JAVA_NUMBER = re.compile(r"\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|NaN|Infinity))[dDfF]?\s*", re.ASCII)
_SPECIAL = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity", "5e-324": "4.9E-324", "-5e-324": "-4.9E-324"}


def double_text(value: float) -> str:
    """Plain from 0.001 to below 1e7, otherwise as 1.5E-4, with the shortest digits that read back the same."""
    text = repr(value)
    if 1e-3 <= abs(value) < 1e7 or value == 0:
        return text
    if text in _SPECIAL:
        return _SPECIAL[text]
    mantissa, _, exponent = text.lstrip("-").partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    power = int(exponent or 0) + len(digits) - len(fraction) - 1
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:].rstrip('0') or '0'}E{power}"


def scalar_text(value: bool | int | float | str) -> str:
    if isinstance(value, float):
        return double_text(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return str(value)


def fixed_text(value: float, decimals: int) -> str:
    """A cell as toString() shows it: rounded half to even, and with no more digits than the double holds."""
    if value - value != 0:
        return double_text(value)
    if abs(value) * 10.0 ** min(decimals, 300) < 1e15:
        return f"{value + 0.0:.{decimals}f}"
    from decimal import Decimal

    return f"{Decimal(repr(value)):.{decimals}f}"


def parse_double(text: str) -> float:
    found = _JAVA_NUMBER.fullmatch(text)
    if not found:
        raise DMLError(f"cannot read {text[:60]!r} as a number")
    return float(found[1])
