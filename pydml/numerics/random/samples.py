"""Samples of the whole numbers from 1 to a population's size, drawn from java.util.Random as SystemDS draws them."""

from typing import Any

import numpy as np

from pydml.numerics.lanes import run_in_sequence
from pydml.numerics.random.congruential import first_state, step
from pydml.numerics.random.unseeded import generator_from
from pydml.runtime import memory
from pydml.runtime.kernels import kernel
from pydml.runtime.session import scramble

_LARGEST_RESERVOIR_POPULATION = 2**31 - 2  # SystemDS counts through it in 32 bits
_LARGEST_LONG = 2**63 - 1
_TURNS_PER_CALL = 1 << 25  # lets Ctrl-C through
_SECONDS_PER_TURN = 3e-7


def freely(out: np.ndarray, population: int, replace: bool, seed: int) -> None:
    """A sample that need not be SystemDS's, in time that depends on its own size alone."""
    generator = generator_from(seed)
    if replace:
        out[:] = generator.integers(population, size=len(out))
    else:
        memory.require_room(len(out), 1, 8.0 * min(population, 50 * len(out)))  # NumPy may shuffle them all
        out[:] = generator.choice(population, len(out), replace=False)
    out += 1


@kernel
def _draw_with_replacement(out: Any, population: int, largest_fair: int, state: int, start: int, stop: int) -> int:
    while start < stop:
        following = step(state)
        low = (following >> 16 ^ 2**31) - 2**31  # Java adds the second half as a signed int
        bits = ((state >> 16 & 0x7FFFFFFF) << 32) + low & _LARGEST_LONG
        state = step(following)
        if bits <= largest_fair:
            out[start] = bits % population + 1
            start += 1
    return state


def with_replacement(out: np.ndarray, population: int, seed: int) -> None:
    """Each is the remainder of 63 random bits. Bits in the last, incomplete cycle of remainders are passed over."""
    state, largest_fair = first_state(seed), _LARGEST_LONG - 2**63 % population
    for start in range(0, len(out), _TURNS_PER_CALL):
        stop = min(start + _TURNS_PER_CALL, len(out))
        seconds = 2 * _SECONDS_PER_TURN * (stop - start)
        state = run_in_sequence(_draw_with_replacement, seconds, out, population, largest_fair, state, start, stop)


def _below(state: int, bound: int) -> tuple[int, int]:
    """The next state, and Java's nextInt(bound)."""
    while True:
        bits, state = state >> 17, step(state)
        if bound & (bound - 1) == 0:
            return state, bits * bound >> 31
        remainder = bits % bound
        if bits - remainder + bound <= 2**31:
            return state, remainder


@kernel
def _take_turns(out: Any, population: int, state: int, start: int, stop: int) -> int:
    """In the first turns each number may displace one in the reservoir, and the later turns shuffle it."""
    size = len(out)
    for number in range(start + 1, min(stop, population) + 1):
        state, rank = _below(state, number)
        if rank < size:
            state, at = _below(state, size)
            out[at] = number
    for at in range(max(start - population, 0), stop - population):
        state, distance = _below(state, size - at)
        out[at], out[at + distance] = out[at + distance], out[at]
    return state


def without_replacement(out: np.ndarray, population: int, seed: int) -> None:
    if population > _LARGEST_RESERVOIR_POPULATION:
        freely(out, population, False, scramble(seed % 2**64))
        return
    out[:] = np.arange(1, len(out) + 1)
    state, turns = first_state(seed), population + len(out) - 1
    for start in range(len(out), turns, _TURNS_PER_CALL):
        stop = min(start + _TURNS_PER_CALL, turns)
        state = run_in_sequence(_take_turns, _SECONDS_PER_TURN * (stop - start), out, population, state, start, stop)
