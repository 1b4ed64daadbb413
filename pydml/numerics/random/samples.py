"""Samples of the whole numbers from 1 to a population's size, drawn from java.util.Random as SystemDS draws them."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydml.numerics.random.congruential import LONGEST_RUN, after_doubles, first_state, step
from pydml.numerics.random.lanes import run_in_sequence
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


def with_replacement(out: np.ndarray, population: int, seed: int) -> None:
    """Each is the remainder of 63 random bits. Bits in the last, incomplete cycle of remainders are passed over."""
    state, done = first_state(seed), 0
    largest_fair = _LARGEST_LONG - 2**63 % population
    while done < len(out):
        count = min(LONGEST_RUN, len(out) - done)
        states = after_doubles(state, slice(count + 1))
        high, low = states[:-1] >> 16, (step(states[:-1]) >> 16).astype(np.int32)
        bits = (high << 32) + low & _LARGEST_LONG
        bits = bits[bits <= largest_fair]
        out[done : done + len(bits)] = bits - bits // population * population + 1  # quicker than NumPy's %
        state, done = int(states[-1]), done + len(bits)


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
