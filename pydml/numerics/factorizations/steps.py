"""The steps that factorizations are made of. Each gives the same bits in a kernel and through NumPy."""

import math

import numpy as np

from pydml.numerics.lanes import in_numpy, lanes
from pydml.runtime.values import Dense

# A kernel that reflects takes a few times as long to compile as most, so its time in NumPy is counted at a quarter.
SECONDS_PER_REFLECTION = 2.5e-5 / 4


@in_numpy(lambda cells: math.sqrt((cells * cells).cumsum()[-1]))
def length_of(cells: Dense) -> float:
    total = 0.0
    for at in range(len(cells)):
        total += cells[at] * cells[at]
    return math.sqrt(total)


@in_numpy(lambda block, column, row: np.subtract(block, column[:, None] * row, out=block))
def subtract_outer(block: Dense, column: Dense, row: Dense) -> None:
    for i in range(len(column)):
        factor = column[i]
        for j in range(len(row)):
            block[i, j] -= factor * row[j]


def _combine_rows_at_once(out: Dense, weights: Dense, block: Dense, divisor: float) -> None:
    terms = np.multiply(block, weights[:, None], order="C")
    out[:] = (terms.sum(0) if len(out) > 1 else terms.cumsum(0)[-1]) / divisor  # a lone column's sum is pairwise


@in_numpy(_combine_rows_at_once)
def _combine_rows(out: Dense, weights: Dense, block: Dense, divisor: float) -> None:
    for j in range(len(out)):
        total = 0.0
        for i in range(len(weights)):
            total += block[i, j] * weights[i]
        out[j] = total / divisor


def reflect(block: Dense, normal: Dense, scratch: Dense) -> None:
    """Reflects each column of `block`. The mirror's `normal` is scaled so that its squared length is 2 * normal[0]."""
    along = scratch[: block.shape[1]]
    _combine_rows(along, normal, block, normal[0])
    subtract_outer(block, normal, along)


def make_normal(cells: Dense, image: float) -> None:
    """Turns `cells` into the normal of the mirror that takes them to `image` on the first axis."""
    for at in lanes(len(cells)):
        cells[at] /= -image
    cells[0] += 1
