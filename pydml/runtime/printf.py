"""Java's format strings, for print(format, ...)."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext

from pydml.runtime.errors import DMLError
from pydml.runtime.numerals import double_text, scalar_text
from pydml.runtime.values import Scalar, describe

_DIRECTIVE = re.compile(r"%(?:(\d{1,4})\$)?([-#+ 0,(]*)(\d{1,4})?(?:\.(\d{1,3}))?(.?)", re.S)


def formatted(template: str, arguments: Sequence[Scalar]) -> str:
    unused = iter(range(1, len(template) + 1))

    def expand(directive: re.Match[str]) -> str:
        position, flags, width, precision, letter = directive.groups()
        if letter in ("%", "n"):
            return "%" if letter == "%" else "\n"
        if not letter or letter not in "sSbBdxXofeEgG":
            raise DMLError(f"{directive[0]!r} is not a format", hint="write %% for a percent sign")
        number = int(position) if position else next(unused)
        if not 1 <= number <= len(arguments):
            raise DMLError(f"there is no argument for {directive[0]}: the format is followed by {len(arguments)}")
        value, digits = arguments[number - 1], None if precision is None else int(precision)
        if letter in "sSbB":
            text = str(value is not False).lower() if letter in "bB" or type(value) is bool else scalar_text(value)
            text = text[:digits]
        else:
            text = _number(value, letter.lower(), flags, int(width or 0), digits, directive[0])
        text = text.upper() if letter.isupper() else text
        return text.ljust(int(width or 0)) if "-" in flags else text.rjust(int(width or 0))

    return _DIRECTIVE.sub(expand, template)


def _number(value: Scalar, letter: str, flags: str, width: int, digits: int | None, directive: str) -> str:
    if isinstance(value, str | bool) or (letter in "dxo" and value % 1 != 0):
        raise DMLError(f"{directive} cannot show {describe(value)}")
    grouping = "," if "," in flags else ""
    if letter in "xo":
        return format(int(value) % 2**64, letter).zfill(width if "0" in flags else 0)
    if letter == "d":
        body = format(abs(int(value)), grouping)
    elif math.isfinite(value):
        body = _decimal(Decimal(repr(abs(value))), letter, 6 if digits is None else digits, grouping)
    else:
        body, flags = double_text(abs(value)), flags.replace("0", "")
    if math.copysign(1, value) < 0 and value == value:
        before, after = ("(", ")") if "(" in flags else ("-", "")
    else:
        before, after = "+" if "+" in flags else " " if " " in flags else "", ""
    return before + (body + after).zfill(width - len(before) if "0" in flags else 0)


def _decimal(value: Decimal, letter: str, digits: int, grouping: str) -> str:
    """Java rounds the shortest decimal form of a double, half up."""
    with localcontext(rounding=ROUND_HALF_UP):
        significant = max(1, digits) - 1 if letter == "g" else digits
        mantissa, _, power = f"{value:.{significant}e}".partition("e")
        exponent = int(power) if value else 0
        if letter == "f":
            return f"{value:{grouping}.{digits}f}"
        if letter == "g" and -4 <= exponent <= significant:
            return f"{value:{grouping}.{significant - exponent}f}"
        return f"{mantissa}e{exponent:+03d}"
