"""The signs that SystemDS gives to singular vectors.

They are an accident of its method: Householder reduction to two diagonals, then implicit QR steps. As for eigenvectors,
a probe vector that is turned along with the right singular vectors ends as its component along each of them.
"""

from __future__ import annotations

import math

import numpy as np

from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

LARGEST_ORDER = 200  # the signs of larger problems hang on rounding, so they are left as LAPACK gives them
MOST_TERMS = 2e7  # rows times columns squared
_EPSILON, _TINY = 2.0**-52, 2.0**-966
_MOST_STEPS_PER_VALUE = 100


def signs(A: Dense, U: Dense, V: Dense) -> Dense | float:
    """The 1 or -1 by which to multiply each column of both U and V."""
    if A.shape[0] < A.shape[1]:
        A, V = A.T, U
    rows, order = A.shape
    if order > LARGEST_ORDER or rows * order**2 > MOST_TERMS or not A.any():
        return 1.0
    probe = np.sin(np.arange(1.0, order + 1) ** 2)
    ours = probe @ V
    diagonal, beside = _bidiagonal(A / abs(A).max(), probe)
    _diagonalize.run(order**2 * 8e-6, diagonal, beside, probe)
    theirs = (probe * np.where(diagonal > 0, 1, -1))[(-abs(diagonal)).argsort(kind="stable")]
    return np.where(ours * theirs < 0, -1.0, 1.0)


def _reflect(cells: Dense, *others: Dense) -> float:
    """Reflects the columns of `others` in the mirror that takes `cells` onto the first axis, and gives that image."""
    length = math.sqrt(cells @ cells) * (-1 if cells[0] < 0 else 1)
    if length:
        normal = cells / length
        normal[0] += 1
        for other in others:
            other -= np.outer(normal, normal @ other / normal[0])
    return -length


def _bidiagonal(A: Dense, probe: Dense) -> tuple[Dense, Dense]:
    rows, order = A.shape
    diagonal, beside = np.zeros(order), np.zeros(order)
    for k in range(order):
        diagonal[k] = _reflect(A[k:, k], A[k:, k + 1 :]) if k < rows - 1 else A[k, k]
        if k < order - 2:
            beside[k] = _reflect(A[k, k + 1 :], A[k + 1 :, k + 1 :].T, probe[k + 1 :, None])
        elif k == order - 2:
            beside[k] = A[k, k + 1]
    return diagonal, beside


def _rotation(a: float, b: float) -> tuple[float, float, float]:
    """The length of (a, b), and the cosine and sine of its angle."""
    length = math.sqrt(a * a + b * b)
    return (length, a / length, b / length) if length > 0 else (0.0, 1.0, 0.0)


def _turn(cells: Dense, first: int, second: int, cosine: float, sine: float) -> None:
    a, b = cells[first], cells[second]
    cells[first], cells[second] = cosine * a + sine * b, cosine * b - sine * a


def _shifted_step(diagonal: Dense, beside: Dense, probe: Dense, first: int, last: int) -> None:
    """Chases the bulge that Wilkinson's shift makes down the unreduced block."""
    end = diagonal[last]
    half_gap = ((diagonal[last - 1] + end) * (diagonal[last - 1] - end) + beside[last - 1] ** 2) / 2
    coupling = (end * beside[last - 1]) ** 2
    root = math.sqrt(half_gap**2 + coupling)
    shift = coupling / (half_gap + (-root if half_gap < 0 else root)) if root > 0 else 0.0
    lead, bulge = (diagonal[first] + end) * (diagonal[first] - end) + shift, diagonal[first] * beside[first]
    for at in range(first, last):
        length, cosine, sine = _rotation(lead, bulge)
        if at > first:
            beside[at - 1] = length
        _turn(probe, at, at + 1, cosine, sine)
        lead, right = cosine * diagonal[at] + sine * beside[at], cosine * beside[at] - sine * diagonal[at]
        bulge, below = sine * diagonal[at + 1], cosine * diagonal[at + 1]
        diagonal[at], cosine, sine = _rotation(lead, bulge)
        lead, diagonal[at + 1] = cosine * right + sine * below, cosine * below - sine * right
        bulge, beside[at + 1] = sine * beside[at + 1], cosine * beside[at + 1]
    beside[last - 1] = lead


def _clear_beside_zero(diagonal: Dense, beside: Dense, probe: Dense, first: int, zero: int, last: int) -> None:
    """A zero on the diagonal lets its row be emptied, or its column if it is the last."""
    diagonal[zero] = 0.0
    stray, beside[min(zero, last - 1)] = beside[min(zero, last - 1)], 0.0
    for at in range(zero + 1, last + 1):
        diagonal[at], cosine, sine = _rotation(diagonal[at], stray)
        stray, beside[at] = -sine * beside[at], cosine * beside[at]
    for at in range(last - 1, first - 1 if zero == last else last, -1):
        diagonal[at], cosine, sine = _rotation(diagonal[at], stray)
        _turn(probe, at, last, cosine, sine)
        if at > first:
            stray, beside[at - 1] = -sine * beside[at - 1], cosine * beside[at - 1]


@kernel
def _diagonalize(diagonal: Dense, beside: Dense, probe: Dense) -> None:
    last, steps = len(diagonal) - 1, _MOST_STEPS_PER_VALUE * len(diagonal)
    while last > 0 and steps > 0:
        first, steps = last, steps - 1
        while first > 0 and abs(beside[first - 1]) > _TINY + _EPSILON * (
            abs(diagonal[first - 1]) + abs(diagonal[first])
        ):
            first -= 1
        if first > 0:
            beside[first - 1] = 0.0
        zero = last
        while zero >= first and abs(diagonal[zero]) > _TINY + _EPSILON * (abs(beside[zero]) + abs(beside[zero - 1])):
            zero -= 1
        if first == last:
            last -= 1
        elif zero < first:
            _shifted_step(diagonal, beside, probe, first, last)
        else:
            _clear_beside_zero(diagonal, beside, probe, first, zero, last)
