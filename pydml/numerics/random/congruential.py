"""The 48-bit linear congruential generator of java.util.Random.

Any number of its steps is one multiplication and one addition, so a table of those yields a run of draws at once.
A state here is one step ahead of Java's: it holds the bits that are drawn next.
"""

from typing import Any

import numpy as np

from pydml.runtime.intrinsics import advance, double_of

MULTIPLIER = 0x5DEECE66D
INCREMENT = 11
MASK = 2**48 - 1
LONGEST_RUN = 1024
MOST_FIRST_DOUBLES = 8192

_BITS_OF_ONE = 0x3FF << 52
_BITS_OF_HALF = 0x3FE << 52


def _leaps(stride: int, count: int) -> tuple[Any, Any]:
    """The factors and offsets that take a state 0, stride, 2 * stride ... count * stride steps on."""
    factors = np.full(stride * (count + 1), MULTIPLIER)
    factors[0] = 1
    factors = factors.cumprod()
    offsets = (factors.cumsum() - factors) * INCREMENT
    return factors[::stride] & MASK, offsets[::stride] & MASK


_STEP_FACTORS, _STEP_OFFSETS = _leaps(1, 2 * MOST_FIRST_DOUBLES)
_FACTORS, _OFFSETS = _leaps(2, LONGEST_RUN)
_PAIR_FACTORS, _PAIR_OFFSETS = _leaps(4, LONGEST_RUN)


def step(state: Any) -> Any:
    return (state * MULTIPLIER & MASK) + INCREMENT & MASK


def first_state(seed: Any) -> Any:
    return step((seed ^ MULTIPLIER) & MASK)


def first_states(seed: int, count: int) -> np.ndarray:
    states = _STEP_FACTORS[:count] * first_state(seed)
    states += _STEP_OFFSETS[:count]
    states &= MASK
    return states


def first_doubles(seed: int, count: int) -> np.ndarray:
    """The start of a stream, in as few NumPy calls as it takes."""
    states = first_states(seed, 2 * count)
    return (states[::2] >> 22 << 27 | states[1::2] >> 21) * 2.0**-53


def after_doubles(state: Any, count: Any) -> Any:
    """The state once `count` doubles or longs are drawn, each of which takes two steps."""
    return (advance(_FACTORS, 0)[count] * state & MASK) + advance(_OFFSETS, 0)[count] & MASK


def after_pairs(state: Any, count: Any) -> Any:
    return (advance(_PAIR_FACTORS, 0)[count] * state & MASK) + advance(_PAIR_OFFSETS, 0)[count] & MASK


def next_double(state: Any) -> Any:
    """26 bits of this state, then 27 of the next, as a fraction."""
    # AVX2 cannot convert 64-bit integers, so the bits are laid into the fractions of 1 and 0.5.
    return (double_of(state >> 22 << 26 | _BITS_OF_ONE) - 1.5) + double_of(step(state) >> 21 | _BITS_OF_HALF)
