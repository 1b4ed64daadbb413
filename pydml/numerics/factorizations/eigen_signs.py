"""The signs that SystemDS gives to the eigenvectors of a symmetric matrix.

They are an accident of its method: Householder reduction to tridiagonal form, then implicit QL steps.
"""

import math

import numpy as np

from pydml.numerics.factorizations.probe import LARGEST_ORDER, signs_to_match, with_probe
from pydml.numerics.factorizations.steps import SECONDS_PER_REFLECTION, length_of, make_normal, reflect
from pydml.numerics.lanes import run_in_lanes, run_in_sequence
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

MOST_STEPS = 30


def signs(A: Dense, vectors: Dense) -> Dense | float:
    """The 1 or -1 by which to multiply each column of `vectors`, the eigenvectors in order of rising value."""
    order = len(A)
    if not 0 < order <= LARGEST_ORDER:
        return 1.0
    scaled = np.ldexp(A, -math.frexp(abs(A).max())[1])  # exact, and no square then overflows
    extended, diagonal, beside = with_probe(scaled), np.empty(order), np.zeros(order)
    run_in_lanes(_tridiagonalize, 2 * order * SECONDS_PER_REFLECTION, extended, diagonal, beside, np.empty(order))
    probe = extended[-1]
    run_in_sequence(_diagonalize, order**2 * 2e-6, diagonal, beside, probe)
    return signs_to_match(probe[diagonal.argsort(kind="stable")], vectors)


@kernel
def _tridiagonalize(extended: Dense, diagonal: Dense, beside: Dense, scratch: Dense) -> None:
    order, largest = len(diagonal), 0.0
    for k in range(order):
        row = extended[k, k + 1 :]
        length = length_of(row) if len(row) else 0.0
        if length > 0:
            beside[k] = -length if row[0] > 0 else length
            make_normal(row, beside[k])
            reflect(extended[k + 1 : order, k + 1 :], row, scratch)
            reflect(extended[k + 1 :, k + 1 :].T, row, scratch)
        diagonal[k] = extended[k, k]
        largest = max(largest, length, abs(diagonal[k]))
    for band in (diagonal, beside):
        for k in range(order):
            if abs(band[k]) <= 2.0**-53 * largest:
                band[k] = 0.0


@kernel
def _diagonalize(diagonal: Dense, beside: Dense, probe: Dense) -> None:
    for first in range(len(diagonal)):
        for _ in range(MOST_STEPS):
            last = first
            while last < len(diagonal) - 1:
                scale = abs(diagonal[last]) + abs(diagonal[last + 1])
                if abs(beside[last]) + scale == scale:
                    break
                last += 1
            if last == first:
                break
            _ql_step(diagonal, beside, probe, first, last)


def _ql_step(diagonal: Dense, beside: Dense, probe: Dense, first: int, last: int) -> None:
    gap = (diagonal[first + 1] - diagonal[first]) / (2 * beside[first])
    root = math.sqrt(1 + gap * gap)
    pivot = diagonal[last] - diagonal[first] + beside[first] / (gap - root if gap < 0 else gap + root)
    sine, cosine, moved = 1.0, 1.0, 0.0
    for at in range(last - 1, first - 1, -1):
        bulge, kept = sine * beside[at], cosine * beside[at]
        # The larger of the two keeps its sign in the rotated element.
        larger = bulge if abs(bulge) >= abs(pivot) else pivot
        beside[at + 1] = length = math.copysign(math.sqrt(bulge * bulge + pivot * pivot), larger)
        if length == 0:
            diagonal[at + 1] -= moved
            beside[last] = 0.0
            return
        sine, cosine = bulge / length, pivot / length
        below = diagonal[at + 1] - moved
        mixed = (diagonal[at] - below) * sine + 2 * cosine * kept
        moved, pivot = sine * mixed, cosine * mixed - kept
        diagonal[at + 1] = below + moved
        upper, lower = probe[at], probe[at + 1]
        probe[at], probe[at + 1] = cosine * upper - sine * lower, sine * upper + cosine * lower
    diagonal[first] -= moved
    beside[first], beside[last] = pivot, 0.0
