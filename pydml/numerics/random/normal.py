"""The standard normal distribution, by the Box-Muller transform."""

from math import tau
from typing import Any

import numpy as np

from pydml.numerics.lanes import in_numpy, lanes, run_in_lanes
from pydml.numerics.random.congruential import LONGEST_RUN, after_pairs, first_state, next_double, step
from pydml.numerics.random.distributions import Layout
from pydml.numerics.random.precise_maths import log, sine_and_cosine
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel

_LONGEST_RUN = 2 * LONGEST_RUN - 2  # leaves room for a run that starts and ends inside a pair


def radius(fraction: Any) -> Any:
    return np.sqrt(-2.0 * log(fraction))


def turn(length: Any, fraction: Any) -> tuple[Any, Any]:
    """The point at this distance from the origin, this fraction of the way round it."""
    sine, cosine = sine_and_cosine(tau * fraction)
    return length * cosine, length * sine


def _interleave_slices(out: Any, evens: Any, odds: Any, pairs: int) -> None:
    out[: 2 * pairs : 2], out[1 : 2 * pairs : 2] = evens[:pairs], odds[:pairs]


@in_numpy(_interleave_slices)
def _interleave(out: Any, evens: Any, odds: Any, pairs: int) -> None:
    for at in range(pairs):
        out[2 * at], out[2 * at + 1] = evens[at], odds[at]


def draw_run(out: Any, length: int, state: Any, used: int, scratch: Any) -> tuple[Any, int]:
    """`used` is how many draws of the pair at `state` are already taken. Returns both, as they are afterwards."""
    firsts, seconds, both = advance(scratch, 0), advance(scratch, LONGEST_RUN), advance(scratch, 2 * LONGEST_RUN)
    for done in range(0, length, _LONGEST_RUN):
        count = min(_LONGEST_RUN, length - done)
        pairs = (used + count + 1) >> 1
        for at in lanes(pairs):
            start = after_pairs(state, at)
            firsts[at], seconds[at] = next_double(start), next_double(step(step(start)))
        # Short loops keep their constants in registers, and let the processor overlap their rounds.
        for at in lanes(pairs):
            firsts[at] = radius(firsts[at])
        for at in lanes(pairs):
            firsts[at], seconds[at] = turn(firsts[at], seconds[at])
        _interleave(both, firsts, seconds, pairs)
        run, drawn = advance(out, done), advance(both, used)
        for at in lanes(count):
            run[at] = drawn[at]
        state = after_pairs(state, (used + count) >> 1)
        used = (used + count) & 1
    return state, used


@kernel
def _draw_normal(
    out: Any, starts: Any, widths: Any, rows: int, stride: int, seeds: Any, skipped: int,
    scratch: Any,
) -> None:  # fmt: skip
    for stream in range(len(seeds)):
        state, used = first_state(seeds[stream]), skipped
        for row in range(rows):
            state, used = draw_run(advance(out, starts[stream] + row * stride), widths[stream], state, used, scratch)


class Normal:
    def draw(self, out: np.ndarray, layout: Layout, seeds: np.ndarray, skipped: int) -> None:
        scratch = np.empty(4 * LONGEST_RUN)
        run_in_lanes(_draw_normal, layout.seconds_in_numpy(1e-4), out, *layout[:4], seeds, skipped, scratch)

    def draw_freely(self, generator: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return generator.standard_normal(shape)
