"""Gaussian elimination with row swaps."""

from typing import NamedTuple

import numpy as np

from pydml.numerics.factorizations.steps import subtract_outer
from pydml.numerics.lanes import in_numpy, lanes, run_in_lanes
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

EPSILON = 2.0**-52
LARGEST_OWN_ORDER = 100  # up to here, a loop of NumPy calls is done long before SciPy is imported
_NUMPY_SECONDS_PER_COLUMN = 1e-5


class Elimination(NamedTuple):
    packed: Dense  # U, with L below its diagonal
    swaps: list[int]  # the row swapped with each row in turn
    is_singular: bool


def eliminate(A: Dense) -> Elimination:
    if len(A) > LARGEST_OWN_ORDER:
        from scipy.linalg.lapack import dgetrf

        packed, swaps, _ = dgetrf(A)
        return Elimination(packed, swaps.tolist(), _lost_a_pivot_at_once(packed))
    packed, swaps = A.copy(), np.empty(len(A), np.int64)
    is_singular = run_in_lanes(_eliminate, len(A) * _NUMPY_SECONDS_PER_COLUMN, packed, swaps)
    return Elimination(packed, swaps.tolist(), bool(is_singular))


@kernel
def _eliminate(packed: Dense, swaps: np.ndarray) -> int:
    for k in range(len(packed)):
        swaps[k] = other = k + _place_of_largest(packed[k:, k])
        if other != k:
            _swap(packed[k], packed[other])
        pivot, factors = packed[k, k], packed[k + 1 :, k]
        if pivot != 0:
            for at in lanes(len(factors)):
                factors[at] /= pivot
            subtract_outer(packed[k + 1 :, k + 1 :], factors, packed[k, k + 1 :])
    return _lost_a_pivot(packed)


@in_numpy(lambda cells: int(abs(cells).argmax()))
def _place_of_largest(cells: Dense) -> int:
    best = 0
    for at in range(len(cells)):
        if cells[at] != cells[at]:
            return at
        if abs(cells[at]) > abs(cells[best]):
            best = at
    return best


def _swap_at_once(first: Dense, second: Dense) -> None:
    first[:], second[:] = second, first.copy()


@in_numpy(_swap_at_once)
def _swap(first: Dense, second: Dense) -> None:
    for at in range(len(first)):
        first[at], second[at] = second[at], first[at]


def _lost_a_pivot_at_once(packed: Dense) -> bool:
    cancelled = np.triu(abs(np.multiply(packed, packed.T, order="C")), 1).sum(0)
    return bool((abs(packed.diagonal()) <= len(packed) * EPSILON * cancelled).any())


@in_numpy(_lost_a_pivot_at_once)
def _lost_a_pivot(packed: Dense) -> bool:
    """Whether a pivot is no larger than the rounding error in the terms that were subtracted from it."""
    for k in range(len(packed)):
        cancelled = 0.0
        for at in range(k):
            cancelled += abs(packed[at, k] * packed[k, at])
        if abs(packed[k, k]) <= len(packed) * EPSILON * cancelled:
            return True
    return False
