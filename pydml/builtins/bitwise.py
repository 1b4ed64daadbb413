"""Bitwise functions, on the 32-bit integers that their operands are cut to."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.builtins.cellwise import binary

_LOWEST, _HIGHEST = -(2.0**31), 2.0**31 - 1


def _word(x: Any) -> Any:
    """As Java casts it: NaN gives 0, and a number out of range the nearest end."""
    if isinstance(x, float):
        return np.int32(min(max(x, _LOWEST), _HIGHEST) if x == x else 0)
    inside = np.minimum(np.maximum(x, _LOWEST), _HIGHEST)
    inside[inside != inside] = 0
    return inside.astype(np.int32)


def _on_words(name: str) -> Callable[[Any], Any]:
    def decorate(combine: Any) -> Any:
        def on_arrays(a: Any, b: Any) -> Any:
            return combine(_word(a), _word(b))

        def on_numbers(a: float, b: float) -> float:
            if type(a) is type(b) is int:
                return int(combine(np.int64(a), np.int64(b)))
            return float(on_arrays(float(a), float(b)))

        on_numbers.__name__, on_numbers.__doc__, on_numbers.__module__ = combine.__name__, combine.__doc__, __name__
        return binary(name, arrays=on_arrays)(on_numbers)

    return decorate


@_on_words("bitwAnd")
def bitwise_and(a: Any, b: Any) -> Any:
    """The bits that both operands have.

    dml> print(bitwAnd(12, 10))
    8
    """
    return a & b


@_on_words("bitwOr")
def bitwise_or(a: Any, b: Any) -> Any:
    """The bits that either operand has."""
    return a | b


@_on_words("bitwXor")
def bitwise_xor(a: Any, b: Any) -> Any:
    """The bits that exactly one operand has."""
    return a ^ b


@_on_words("bitwShiftL")
def shift_left(a: Any, b: Any) -> Any:
    """The 32 bits of a, moved b %% 32 places to the left."""
    return a.astype(np.int32) << (b & 31).astype(np.int32)


@_on_words("bitwShiftR")
def shift_right(a: Any, b: Any) -> Any:
    """The bits of a, moved b %% 32 places to the right. The sign is kept."""
    return a >> (b & 31)
