"""exp, log and tanh from arithmetic alone, good to about one unit in the last place.

The C library's versions take one value at a time. These have no branches, so a fused loop that uses them vectorises,
and they run unchanged on NumPy arrays, so the bits are the same whether or not that loop has been compiled.
"""

from typing import Any

import numpy as np

from pydml.runtime.intrinsics import bits_of, double_of, select

# Below this size NumPy's own functions are used instead, compiled or not: one call beats thirty.
LEAST_CELLS = 2048

ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which is then the low bits of the sum
_LOG2_E = 1.4426950408889634
_LN2_HIGH = 0.6931471803691238  # ends in zero bits, so its product with an exponent is exact
_LN2_LOW = 1.9082149292705877e-10
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000


def _power_of_two(rounded: Any) -> Any:
    return double_of((bits_of(rounded) + 1023) << 52)


def _reduced_expm1(x: Any, k: Any) -> Any:
    """exp(x - k ln 2) - 1 by its Taylor series, where that argument is at most ln 2 / 2."""
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    return r + r2 * (low + r4 * (middle + r4 * high))


def exp(x: Any) -> Any:
    x = select(x < -746.0, -746.0, x)
    x = select(x > 710.0, 710.0, x)
    k = (x * _LOG2_E + ROUNDER) - ROUNDER
    half = k * 0.5 + ROUNDER  # 2^k comes in two factors, since it may be out of range when the result is not
    return (1.0 + _reduced_expm1(x, k)) * _power_of_two(half) * _power_of_two(k - (half - ROUNDER) + ROUNDER)


def tanh(x: Any) -> Any:
    twice = 2.0 * np.abs(x)
    twice = select(twice > 40.0, 40.0, twice)
    rounded = twice * _LOG2_E + ROUNDER
    scale = _power_of_two(rounded)
    grown = scale * _reduced_expm1(twice, rounded - ROUNDER) + (scale - 1.0)
    size = grown / (grown + 2.0)
    return select(x < 0.0, -size, size)


def log(x: Any) -> Any:
    """With x = 2^k (1 + f) and s = f / (2 + f), this is k ln 2 + 2 atanh(s)."""
    subnormal = x < 2.0**-1022
    bits = bits_of(select(subnormal, x * 2.0**54, x)) + (_ONE_BITS - _SQRT_HALF_BITS)
    k = double_of(((bits >> 52) & 0x7FF) | 0x4330000000000000) - select(subnormal, 2.0**52 + 1077, 2.0**52 + 1023)
    f = double_of((bits & 0xFFFFFFFFFFFFF) + _SQRT_HALF_BITS) - 1.0
    s = f / (2.0 + f)
    z = s * s
    z2 = z * z
    odd = z * (2 / 3 + z2 * (2 / 7 + z2 * (2 / 11 + z2 * (2 / 15 + z2 * (2 / 19)))))
    even = z2 * (2 / 5 + z2 * (2 / 9 + z2 * (2 / 13 + z2 * (2 / 17 + z2 * (2 / 21)))))
    half_square = 0.5 * f * f
    result = k * _LN2_HIGH - ((half_square - (s * (half_square + (odd + even)) + k * _LN2_LOW)) - f)
    return select(x > 0.0, select(x < np.inf, result, x), select(x == 0.0, -np.inf, np.nan))
