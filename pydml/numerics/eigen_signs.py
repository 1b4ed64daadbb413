"""The signs that SystemDS gives to the eigenvectors of a symmetric matrix.

They are an accident of its method: Householder reduction to tridiagonal form, then implicit QL steps. Following that
method with a single probe vector, not a whole basis, yields the probe's component along each of its eigenvectors.
"""

from __future__ import annotations

import math

import numpy as np

from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

LARGEST_ORDER = 200  # the signs of larger problems hang on rounding, so they are left as LAPACK gives them
MOST_STEPS = 30


def signs(A: Dense, vectors: Dense) -> Dense:
    """The 1 or -1 by which to multiply each column of `vectors`, the eigenvectors in order of rising value."""
    probe = np.sin(np.arange(1.0, len(A) + 1) ** 2)
    ours = probe @ vectors
    diagonal, beside = _tridiagonal(A.copy(), probe)
    _diagonalize.run(len(A) ** 2 * 5e-6, diagonal, beside, probe)
    return np.where(ours * probe[diagonal.argsort(kind="stable")] < 0, -1.0, 1.0)


def _tridiagonal(A: Dense, probe: Dense) -> tuple[Dense, Dense]:
    beside = np.zeros(len(A))
    for k in range(len(A) - 1):
        normal, rest = A[k, k + 1 :], A[k + 1 :, k + 1 :]
        if length := math.sqrt(normal @ normal):
            beside[k] = -length if normal[0] > 0 else length
            normal[0] -= beside[k]
            scaled = normal / (-beside[k] * normal[0])
            probe[k + 1 :] -= (probe[k + 1 :] @ normal) * scaled
            image = rest @ scaled
            change = normal[:, None] * (image - (image @ scaled / 2) * normal)
            rest -= change + change.T
    bands = np.array([A.diagonal(), beside])
    bands[abs(bands) <= 2.0**-53 * abs(bands).max()] = 0
    return bands[0], bands[1]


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
