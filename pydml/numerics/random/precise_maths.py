"""The logarithm, sine and cosine, nearly always rounded correctly.

Java's are nearly as close, so these seldom differ from them. Unlike the C library's, they vectorise, and they give
the same bits compiled or not and on every machine.
"""

from typing import Any

import numpy as np

from pydml.numerics.elementary import ROUNDER
from pydml.runtime.intrinsics import bits_of, double_of

_POINT = 100  # the tables are worked out in integers, with this many bits after the point
_ONE = 1 << _POINT
_BITS_OF_ROUNDER = 0x4338 << 48
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


def _heads_and_tails(numbers: list[int], head_bits: int) -> tuple[Any, Any]:
    """Each number as the sum of a multiple of 2^-head_bits, on which arithmetic is exact, and a small remainder."""
    unit = _ONE >> head_bits
    heads = [(number + unit // 2) // unit * unit for number in numbers]
    tails = [number - head for number, head in zip(numbers, heads, strict=True)]
    return np.array(heads, np.float64) / float(_ONE), np.array(tails, np.float64) / float(_ONE)


def _logarithms() -> list[int]:
    """log(256 / n) at each n from 128 to 511, by log((n + 1) / n) = 2 atanh(1 / (2n + 1))."""
    growth = [0] * 512
    for n in range(128, 511):
        growth[n + 1] = growth[n] + sum(2 * _ONE // (power * (2 * n + 1) ** power) for power in (1, 3, 5, 7, 9))
    return [growth[256] - grown for grown in growth]


def _circle() -> tuple[list[int], list[int]]:
    """The sines and cosines of n / 128, by turning through that angle again and again."""
    terms = [_ONE]
    for power in range(1, 12):
        terms.append(terms[-1] // (128 * power))
    sine, cosine = sum(terms[1::4]) - sum(terms[3::4]), sum(terms[::4]) - sum(terms[2::4])
    sines, cosines = [0], [_ONE]
    for _ in range(1023):
        y, x = sines[-1], cosines[-1]
        sines.append(y * cosine + x * sine >> _POINT)
        cosines.append(x * cosine - y * sine >> _POINT)
    return sines, cosines


_LOG_HEADS, _LOG_TAILS = _heads_and_tails(_logarithms(), 42)
_LOG_TWO_HEAD, _LOG_TWO_TAIL = float(_LOG_HEADS[128]), float(_LOG_TAILS[128])
(_SINE_HEADS, _SINE_TAILS), (_COSINE_HEADS, _COSINE_TAILS) = (_heads_and_tails(table, 26) for table in _circle())


def log(x: Any) -> Any:
    """Of a positive, normal number, as log(2^k) + log(256 / n) + log(1 + r) for whole k and n and a tiny r."""
    exponent = bits_of(x) - _BITS_OF_ROOT_HALF >> 52
    bits = bits_of(x) - (exponent << 52)
    k = double_of(exponent + _BITS_OF_ROUNDER) - ROUNDER
    fraction, leading = double_of(bits), double_of(bits & -4096)
    rounded = 256.0 / fraction + ROUNDER
    n = bits_of(rounded) & 511
    scale = (rounded - ROUNDER) * (1 / 256)
    r = (leading * scale - 1.0) + (fraction - leading) * scale  # exact
    head = k * _LOG_TWO_HEAD + _LOG_HEADS[n]
    rough = head + r
    square = r * r
    series = square * ((r * (1 / 3) - 0.5) + square * ((r * 0.2 - 0.25) + square * (r * (1 / 7) - 1 / 6)))
    return rough + (((head - rough) + r) + (k * _LOG_TWO_TAIL + _LOG_TAILS[n]) + series)


def sine_and_cosine(angle: Any) -> tuple[Any, Any]:
    """Of an angle from 0 to 2 pi, as the sum of n / 128 and a tiny r."""
    rounded = angle + ROUNDER / 128
    n = bits_of(rounded) & 1023
    r = angle - (rounded - ROUNDER / 128)
    r_head = (r + ROUNDER / 2**26) - ROUNDER / 2**26
    square = r * r
    sine_rest = (r - r_head) + r * square * (square * (1 / 120 - square * (1 / 5040)) - 1 / 6)  # sin(r) - r_head
    cosine_rest = square * (square * (1 / 24 - square * (1 / 720)) - 0.5)  # cos(r) - 1
    y_head, y_tail, x_head, x_tail = _SINE_HEADS[n], _SINE_TAILS[n], _COSINE_HEADS[n], _COSINE_TAILS[n]
    y, x = y_head + y_tail, x_head + x_tail
    return (
        (y_head + x_head * r_head) + ((y_tail + x_tail * r_head + x * sine_rest) + y * cosine_rest),
        (x_head - y_head * r_head) + ((x_tail - y_tail * r_head - y * sine_rest) + x * cosine_rest),
    )
