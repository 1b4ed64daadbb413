"""What a distribution must do for the generator of matrices, and the uniform one."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from pydml.numerics.lanes import lanes, run_in_lanes
from pydml.numerics.random.congruential import LONGEST_RUN, after_doubles, first_state, next_double
from pydml.runtime.intrinsics import advance, select
from pydml.runtime.kernels import kernel


class Layout(NamedTuple):
    """Where several streams put their draws in a flat array: stream i fills `rows` rows of widths[i] from starts[i]."""

    starts: np.ndarray
    widths: np.ndarray
    rows: int
    stride: int
    draws: int
    origin: int = 0  # the cells of the whole matrix that come before the array

    @staticmethod
    def end_to_end(counts: np.ndarray) -> Layout:
        ends = counts.cumsum()
        return Layout(ends - counts, counts, 1, 0, int(ends[-1]))

    def window(self, out: np.ndarray, start: int, width: int) -> np.ndarray:
        """One stream's part of `out`."""
        return np.ndarray((self.rows, width), np.float64, out, 8 * start, (8 * self.stride, 8))

    def seconds_in_numpy(self, per_run: float) -> float:
        return per_run * (len(self.starts) * self.rows + self.draws / LONGEST_RUN)


class Distribution(Protocol):
    def draw(self, out: np.ndarray, layout: Layout, seeds: np.ndarray, skipped: int) -> None:
        """Fills `out` from one stream for each seed, leaving out its first `skipped` draws (0 or 1)."""

    def draw_freely(self, generator: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Other values of the same distribution, which is quicker when there are few."""


def draw_run(out: Any, length: int, state: Any, low: float, span: float, cutoff: float) -> Any:
    """Returns the state after it."""
    for done in range(0, length, LONGEST_RUN):
        count, run = min(LONGEST_RUN, length - done), advance(out, done)
        for at in lanes(count):
            fraction = next_double(after_doubles(state, at))
            run[at] = select(fraction <= cutoff, low + span * fraction, 0.0)
        state = after_doubles(state, count)
    return state


@kernel
def _draw_uniform(
    out: Any, starts: Any, widths: Any, rows: int, stride: int, seeds: Any, skipped: int,
    low: float, span: float, cutoff: float,
) -> None:  # fmt: skip
    for stream in range(len(seeds)):
        state = after_doubles(first_state(seeds[stream]), skipped)
        for row in range(rows):
            state = draw_run(advance(out, starts[stream] + row * stride), widths[stream], state, low, span, cutoff)


class Uniform(NamedTuple):
    """low + span * u, for u from 0 to 1. It is zero where u exceeds the cutoff, so with no span it is a mask."""

    low: float = 0.0
    span: float = 1.0
    cutoff: float = 1.0

    def draw(self, out: np.ndarray, layout: Layout, seeds: np.ndarray, skipped: int) -> None:
        run_in_lanes(_draw_uniform, layout.seconds_in_numpy(2.5e-5), out, *layout[:4], seeds, skipped, *self)

    def draw_freely(self, generator: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.scaled(generator.random(shape))

    def scaled(self, fractions: np.ndarray) -> np.ndarray:
        return fractions if self.low == 0 and self.span == 1 else self.low + self.span * fractions
