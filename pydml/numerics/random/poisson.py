"""The Poisson distribution, consuming a WELL1024a stream in the order that Apache Commons Math does."""

import math
from typing import Any, NamedTuple

import numpy as np

from pydml.numerics.lanes import run_in_sequence
from pydml.numerics.random import well
from pydml.numerics.random.distributions import Layout
from pydml.numerics.random.unseeded import generator_from
from pydml.numerics.random.well import next_fraction, restart
from pydml.runtime.kernels import kernel

_LARGEST_SEEDED_MEAN = 2.0**30  # beyond it, SystemDS's 32-bit counts are near overflowing
_LEAST_MEAN_FOR_REJECTION = 40
_LOG_TWO = math.log(2)
# This kernel takes about as long to compile as ten others, so it must save that much more.
_SECONDS_PER_FRACTION = 2 * well.SECONDS_PER_WORD / 10


def _by_products(state: Any, mean: float, floor: float) -> int:
    """Knuth's method: how many fractions can be multiplied before the product falls below exp(-mean)."""
    count, product = 0, 1.0
    while count < 1000 * mean:
        product *= next_fraction(state)
        if product < floor:
            break
        count += 1
    return count


def _exponential(state: Any) -> Any:
    """Algorithm SA of Ahrens and Dieter."""
    whole, fraction = 0.0, next_fraction(state)
    while 0 < fraction < 0.5:
        whole += _LOG_TWO
        fraction *= 2
    fraction += fraction - 1
    if fraction <= _LOG_TWO:
        return whole + fraction
    least, term, total = next_fraction(state), _LOG_TWO, _LOG_TWO
    for power in range(2, 18):
        least = min(least, next_fraction(state))
        term *= _LOG_TWO / power
        total += term
        if fraction <= total:
            break
    return whole + least * _LOG_TWO


def _gaussian(state: Any, spare: Any) -> Any:
    """They come in pairs: spare[0] keeps the second, or is NaN."""
    kept, spare[0] = spare[0], math.nan
    if not math.isnan(kept):
        return kept
    angle = math.tau * next_fraction(state)
    radius = math.sqrt(-2 * math.log(max(next_fraction(state), 1e-300)))
    spare[0] = radius * math.sin(angle)
    return radius * math.cos(angle)


def _log_factorial(n: float) -> float:
    """Stirling's series, after stepping up to where it is accurate."""
    surplus = 1.0
    while n < 30:
        n += 1
        surplus *= n
    small = 1 / (n * n)
    series = (1 / 12 - small * (1 / 360 - small * (1 / 1260 - small / 1680))) / n
    return n * math.log(n) - n + math.log(math.tau * n) / 2 + series - math.log(surplus)


def _by_rejection(state: Any, spare: Any, mean: float, reach: float, body: float, tail: float) -> float:
    """Devroye's method for a whole mean. Offsets are proposed from a normal body, an exponential tail, or are zero."""
    breadth = 2 * mean + reach
    while True:
        choice = next_fraction(state)
        if choice <= body:
            normal = _gaussian(state, spare)
            x = normal * math.sqrt(mean + reach / 2) - 0.5
            if x > reach or x < -mean:
                continue
            offset = float(math.floor(x) if x < 0 else math.ceil(x))
            level = -_exponential(state) - normal * normal / 2 + 1 / (8 * mean)
        elif choice <= body + tail:
            x = reach + breadth / reach * _exponential(state)
            offset = float(math.ceil(x))
            level = -_exponential(state) - reach * (x + 1) / breadth
        else:
            return mean
        spread = offset * (offset + 1) / (2 * mean)
        upper = spread * ((2 * offset + 1) / (6 * mean) - 1)
        lower = upper - spread * spread / (3 * (mean + offset + 1 if x < 0 else mean))
        if (x >= 0 and level < -spread) or level < lower:
            return mean + offset
        if level <= upper and level < offset * math.log(mean) - _log_factorial(mean + offset) + _log_factorial(mean):
            return mean + offset


@kernel
def _draw_poisson(
    out: Any, starts: Any, widths: Any, rows: int, stride: int, seeds: Any, skipped: int,
    state: Any, spare: Any, small: float, large: float, reach: float, body: float, tail: float,
) -> None:  # fmt: skip
    floor = math.exp(-small)
    for stream in range(len(seeds)):
        restart(state, seeds[stream])
        spare[0] = math.nan
        for row in range(rows):
            for col in range(-skipped if row == 0 else 0, widths[stream]):
                count = float(_by_products(state, small, floor))
                if large > 0:
                    count += _by_rejection(state, spare, large, reach, body, tail)
                if col >= 0:
                    out[starts[stream] + row * stride + col] = count


def _proposals(mean: float) -> tuple[float, float, float]:
    """Where the tail begins, and the chances of proposing from the body and from the tail."""
    reach = math.sqrt(mean * math.log(32 * mean / math.pi + 1))
    breadth = 2 * mean + reach
    body = math.sqrt(math.pi * breadth) * math.exp(1 / (8 * mean))
    tail = breadth / reach * math.exp(-reach * (1 + reach) / breadth)
    return reach, body / (body + tail + 1), tail / (body + tail + 1)


class Poisson(NamedTuple):
    """Where there are no draws of SystemDS's to repeat, NumPy's are quicker and need no compiling."""

    mean: float
    seeded: bool

    def draw(self, out: np.ndarray, layout: Layout, seeds: np.ndarray, skipped: int) -> None:
        if not self.seeded or self.mean > _LARGEST_SEEDED_MEAN:
            for start, width, seed in zip(layout.starts, layout.widths, seeds.tolist(), strict=True):
                layout.window(out, start, width)[:] = self.draw_freely(generator_from(seed), (layout.rows, width))
            return
        large = float(math.floor(self.mean)) if self.mean >= _LEAST_MEAN_FOR_REJECTION else 0.0
        small = self.mean - large
        seconds = _SECONDS_PER_FRACTION * layout.draws * (small + (8 if large else 1))
        scratch = np.empty(well.STATE_SIZE, np.int64), np.empty(1)
        shape = small, large, *(_proposals(large) if large else (0.0, 0.0, 0.0))
        run_in_sequence(_draw_poisson, seconds, out, *layout[:4], seeds, skipped, *scratch, *shape)

    def draw_freely(self, generator: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return generator.poisson(self.mean, shape).astype(np.float64)
