"""Writing blocks of a dense matrix from the places and values of their non-zeros."""

from typing import Any

import numpy as np

from pydml.numerics.lanes import in_numpy, lanes, run_in_lanes
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel

_PLACES_AT_ONCE = 512


def _clear_at_once(cells: Any, start: int, stop: int, width: int, stride: int) -> None:
    if stop > start:
        np.ndarray((stop - start, width), np.float64, cells, 8 * start * stride, (8 * stride, 8)).fill(0.0)


@in_numpy(_clear_at_once)
def _clear_rows(cells: Any, start: int, stop: int, width: int, stride: int) -> None:
    for row in range(start, stop):
        for col in range(width):
            cells[row * stride + col] = 0.0


@kernel
def _scatter(
    out: Any, starts: Any, height: int, width: int, stride: int, places: Any, counts: Any, values: Any
) -> None:
    """Rows are cleared only just ahead of their values, so that they are still in the cache."""
    reciprocal = (1 << 40) // width + 1  # divides any place in a block exactly
    done = 0
    for block in range(len(starts)):
        cells, end, cleared = advance(out, starts[block]), done + counts[block], 0
        while cleared < height or done < end:
            count = min(_PLACES_AT_ONCE, end - done)
            needed = places[done + count] // width + 1 if done + count < end else height
            _clear_rows(cells, cleared, needed, width, stride)
            next_places, next_values = advance(places, done), advance(values, done)
            for at in lanes(count):
                place = next_places[at]
                cells[place + (place * reciprocal >> 40) * (stride - width)] = next_values[at]
            cleared, done = needed, done + count


def write_blocks(
    out: np.ndarray, starts: np.ndarray, shape: tuple[int, int], stride: int, cells: tuple[np.ndarray, ...]
) -> None:
    """Blocks of one shape, each from its start in the flat array. `cells` are their places, counts and values."""
    seconds = 2e-8 * len(cells[0]) + 1e-5 * (len(starts) - 1)
    run_in_lanes(_scatter, seconds, out, starts, *shape, stride, *cells)
