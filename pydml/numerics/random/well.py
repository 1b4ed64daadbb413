"""The WELL1024a generator of Panneton, L'Ecuyer and Matsumoto, seeded as Apache Commons Math seeds it.

Its state is an int64 array: a ring of 32 words, then the place in that ring.
"""

from typing import Any

import numpy as np

from pydml.numerics.lanes import run_in_sequence
from pydml.numerics.random.congruential import first_state, step
from pydml.runtime.kernels import kernel

WORDS = 32
STATE_SIZE = WORDS + 1
SECONDS_PER_WORD = 1e-6

_WORD = 2**32 - 1
_SIGN = 2**31


def next_word(state: Any) -> Any:
    at = state[WORDS]
    before = (at + 31) & 31
    near, middle, far, last = state[(at + 3) & 31], state[(at + 10) & 31], state[(at + 24) & 31], state[before]
    one = state[at] ^ near ^ near >> 8
    other = (far ^ far << 19 ^ middle ^ middle << 14) & _WORD
    word = (last ^ last << 11 ^ one ^ one << 7 ^ other ^ other << 13) & _WORD
    state[at] = one ^ other
    state[before] = word
    state[WORDS] = before
    return word


def next_fraction(state: Any) -> Any:
    high = next_word(state) >> 6
    return (high << 26 | next_word(state) >> 6) * 2.0**-52


def restart(state: Any, seed: int) -> None:
    state[0] = seed >> 32 & _WORD
    state[1] = seed & _WORD
    for at in range(2, WORDS):
        signed = (state[at - 2] ^ _SIGN) - _SIGN
        state[at] = (1812433253 * (signed ^ signed >> 30) + at) & _WORD
    state[WORDS] = 0


def _next_long(state: Any) -> Any:
    high = (next_word(state) ^ _SIGN) - _SIGN
    return high << 32 | next_word(state)


@kernel
def _draw_longs(longs: Any, state: Any) -> None:
    for at in range(len(longs)):
        longs[at] = _next_long(state)


def _restart_for_blocks(state: Any, seed: int) -> None:
    """java.util.Random(seed) fills the ring."""
    source = first_state(seed)
    for at in range(WORDS):
        state[at], source = source >> 16, step(source)
    state[WORDS] = 0


def draw_first_seed(state: Any, seed: int) -> Any:
    """The seed of a matrix's first block."""
    _restart_for_blocks(state, seed)
    return _next_long(state)


_draw_first_seed = kernel(draw_first_seed)


def first_block_seed(seed: int) -> int:
    return run_in_sequence(_draw_first_seed, 1e-5, np.empty(STATE_SIZE, np.int64), seed)


def block_seeds(seed: int, count: int) -> np.ndarray:
    """The seeds of a matrix's first `count` blocks, row by row."""
    if count == 1:
        return np.array([first_block_seed(seed)])
    seeds, state = np.empty(count, np.int64), np.empty(STATE_SIZE, np.int64)
    _restart_for_blocks(state.data, seed)
    run_in_sequence(_draw_longs, 2 * SECONDS_PER_WORD * count, seeds, state)
    return seeds
