"""The sine and cosine of many cells, sooner than the C library's and within two units in the last place."""

from typing import Any

import numpy as np

from pydml.numerics.elementary import ROUNDER
from pydml.numerics.lanes import lanes, run_in_lanes
from pydml.runtime.intrinsics import advance, bits_of, select
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

LEAST_CELLS = 8193  # the register machine calls NumPy's functions on any matrix that it holds
LARGEST_ANGLE = 1e6  # its multiples of the first two parts of pi / 2 are exact

_TWO_OVER_PI = 0.6366197723675814
_HEAD, _MIDDLE, _TAIL = 1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21  # pi / 2


@kernel
def _turned_sine(angles: Any, out: Any, count: int, quarters: int) -> None:
    """The sine after so many quarter turns, by the Taylor series about the nearest multiple of pi / 2."""
    angles, out = advance(angles, 0), advance(out, 0)
    for at in lanes(count):
        rounded = angles[at] * _TWO_OVER_PI + ROUNDER
        k, quadrant = rounded - ROUNDER, bits_of(rounded) + quarters
        r = ((angles[at] - k * _HEAD) - k * _MIDDLE) - k * _TAIL
        z = r * r
        odd = 1 / 39916800 - z * (1 / 6227020800 - z * (1 / 1307674368000 - z * (1 / 355687428096000)))
        even = 1 / 40320 - z * (1 / 3628800 - z * (1 / 479001600 - z * (1 / 87178291200 - z * (1 / 20922789888000))))
        sine = r - r * z * (1 / 6 - z * (1 / 120 - z * (1 / 5040 - z * (1 / 362880 - z * odd))))
        cosine = 1.0 - z * (1 / 2 - z * (1 / 24 - z * (1 / 720 - z * even)))
        value = select(quadrant & 1 == 0, sine, cosine)
        out[at] = select(quadrant & 2 == 0, value, -value)


def of_cells(ufunc: np.ufunc, x: Dense) -> Dense:
    """What np.sin or np.cos gives."""
    angles, out = x.ravel(), np.empty(x.size)
    run_in_lanes(_turned_sine, x.size * 2e-8, angles, out, x.size, int(ufunc is np.cos))
    if not -LARGEST_ANGLE < angles.min() <= angles.max() < LARGEST_ANGLE:
        ufunc(angles, out=out, where=~(abs(angles) < LARGEST_ANGLE))
    return out.reshape(x.shape)
