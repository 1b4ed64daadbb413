"""Choosing which cells of a block are not zero.

Each method takes one seed for each block of `size` cells. It gives the chosen places, counted along the rows of their
own block, for one block after another, and how many each block has.
"""

import math
from typing import Any

import numpy as np

from pydml.numerics.lanes import in_numpy, lanes, run_in_lanes
from pydml.numerics.random.congruential import LONGEST_RUN, after_doubles, first_doubles, first_state, next_double
from pydml.numerics.random.distributions import Layout, Uniform
from pydml.numerics.random.precise_maths import log
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel


def by_trials(seeds: np.ndarray, size: int, sparsity: float) -> tuple[np.ndarray, np.ndarray]:
    """One draw for each cell."""
    layout = Layout.end_to_end(np.full(len(seeds), size))
    mask = memory.empty(1, layout.draws)[0]
    Uniform(1.0, 0.0, sparsity).draw(mask, layout, seeds, 0)
    places = np.flatnonzero(mask != 0)
    counts = np.diff(places.searchsorted(layout.starts), append=len(places))
    if len(seeds) > 1:
        places -= layout.starts.repeat(counts)
    return places, counts


def _walk_at_once(places: Any, gaps: Any, count: int, place: int, size: int) -> int:
    places[:count] = place + gaps[:count].cumsum()
    return int(places[:count].searchsorted(size))


@in_numpy(_walk_at_once)
def _walk(places: Any, gaps: Any, count: int, place: int, size: int) -> int:
    """Steps on from `place` by each gap, and says how many steps stay inside the block."""
    for at in range(count):
        place += int(gaps[at])
        if place >= size:
            return at
        places[at] = place
    return count


@kernel
def _draw_gaps(places: Any, counts: Any, seeds: Any, size: int, sparsity: float, log_miss: float, scratch: Any) -> int:
    """The number of places, or -1 if there is no room for them."""
    found, gaps = 0, advance(scratch, 0)
    for block in range(len(seeds)):
        state, place, first = first_state(seeds[block]), -1, found
        while True:
            count = min(LONGEST_RUN, int((size - place) * sparsity * 1.1) + 8)
            if found + count > len(places):
                return -1
            for at in lanes(count):
                gaps[at] = next_double(after_doubles(state, at))
            for at in lanes(count):
                gaps[at] = np.minimum(np.ceil(log(gaps[at]) / log_miss), size + 1.0)
            inside = _walk(advance(places, found), gaps, count, place, size)
            found += inside
            if inside < count:
                break
            state, place = after_doubles(state, count), places[found - 1]
        counts[block] = found - first
    return found


def _log_of_miss(sparsity: float) -> float:
    return math.log(1 - sparsity) or -max(sparsity, 1e-300)


def by_gaps(seeds: np.ndarray, size: int, sparsity: float) -> tuple[np.ndarray, np.ndarray]:
    """One draw for each chosen cell, which gives its geometrically distributed distance from the one before."""
    log_miss = _log_of_miss(sparsity)
    room = int(len(seeds) * size * sparsity * 1.02) + 2 * LONGEST_RUN
    seconds = 7e-5 * (len(seeds) - 1 + len(seeds) * size * sparsity / LONGEST_RUN)
    counts, gaps = np.empty(len(seeds), np.int64), np.empty(LONGEST_RUN)
    while True:
        places = memory.empty(1, room)[0].view(np.int64)
        found = run_in_lanes(_draw_gaps, seconds, places, counts, seeds, size, sparsity, log_miss, gaps)
        if found >= 0:
            return places[:found], counts
        room *= 2


def in_small_block(seed: int, rows: int, cols: int, sparsity: float) -> np.ndarray:
    """The places in a single block, by either method, from one draw for each of its cells."""
    fractions = first_doubles(seed, rows * cols)
    if not uses_gaps(rows, cols, sparsity):
        return (fractions <= sparsity).nonzero()[0]
    ends = np.ceil(np.log(fractions) / _log_of_miss(sparsity)).cumsum()
    return ends[: ends.searchsorted(rows * cols, "right")].astype(np.intp) - 1


def uses_gaps(rows: int, cols: int, sparsity: float) -> bool:
    """Whether SystemDS draws a block by gaps. It does if it expects sparse rows to take fewer bytes on Java's heap."""
    density = int(sparsity * rows * cols) / rows / cols
    if density >= 0.4 or cols == 1:
        return False
    if density == 0:
        return True
    nonzeros = math.ceil(density * rows * cols)
    filled_rows = min(rows, nonzeros)
    row_bytes = int(88 + 12 * max(4, nonzeros / filled_rows))
    return 48 + 8 * rows + filled_rows * row_bytes < 96 + 8 * rows * cols
