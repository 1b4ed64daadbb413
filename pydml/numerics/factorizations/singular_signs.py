"""The signs that SystemDS gives to singular vectors.

They are an accident of its method: Householder reduction to two diagonals, then implicit QR steps.
"""

import math

import numpy as np

from pydml.numerics.factorizations.probe import LARGEST_ORDER, signs_to_match, with_probe
from pydml.numerics.factorizations.steps import SECONDS_PER_REFLECTION, length_of, make_normal, reflect
from pydml.numerics.lanes import run_in_lanes, run_in_sequence
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

MOST_TERMS = 2e7  # rows times columns squared
_EPSILON, _TINY = 2.0**-52, 2.0**-966
_MOST_STEPS_PER_VALUE = 100


def signs(A: Dense, U: Dense, V: Dense) -> Dense | float:
    """The 1 or -1 by which to multiply each column of both U and V."""
    if A.shape[0] < A.shape[1]:
        A, V = A.T, U
    rows, order = A.shape
    if not 0 < order <= LARGEST_ORDER or rows * order**2 > MOST_TERMS or not (largest := abs(A).max()):
        return 1.0
    extended, diagonal, beside = with_probe(A / largest), np.empty(order), np.zeros(order)
    run_in_lanes(_bidiagonalize, 2 * order * SECONDS_PER_REFLECTION, extended, diagonal, beside, np.empty(rows))
    probe = extended[-1]
    run_in_sequence(_diagonalize, order**2 * 3e-6, diagonal, beside, probe)
    components = np.where(diagonal > 0, probe, -probe)
    return signs_to_match(components[(-abs(diagonal)).argsort(kind="stable")], V)


@kernel
def _bidiagonalize(extended: Dense, diagonal: Dense, beside: Dense, scratch: Dense) -> None:
    rows, order = len(extended) - 1, len(diagonal)
    for k in range(order):
        diagonal[k] = _reduce_to_first(extended[k:rows, k], extended[k:rows, k + 1 :], scratch)
        if k < order - 1:
            beside[k] = _reduce_to_first(extended[k, k + 1 :], extended[k + 1 :, k + 1 :].T, scratch)


def _reduce_to_first(cells: Dense, others: Dense, scratch: Dense) -> float:
    """Reflects the columns of `others` in the mirror that takes `cells` onto the first axis, and gives that image."""
    if len(cells) == 1:
        return cells[0]
    image = length_of(cells) * (1 if cells[0] < 0 else -1)
    if image != 0:
        make_normal(cells, image)
        reflect(others, cells, scratch)
    return image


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


def _counts(cell: float, neighbour: float, other_neighbour: float) -> bool:
    """Whether the cell is more than rounding error."""
    return abs(cell) > _TINY + _EPSILON * (abs(neighbour) + abs(other_neighbour))


@kernel
def _diagonalize(diagonal: Dense, beside: Dense, probe: Dense) -> None:
    last, steps = len(diagonal) - 1, _MOST_STEPS_PER_VALUE * len(diagonal)
    while last > 0 and steps > 0:
        first, steps = last, steps - 1
        while first > 0 and _counts(beside[first - 1], diagonal[first - 1], diagonal[first]):
            first -= 1
        if first > 0:
            beside[first - 1] = 0.0
        zero = last
        while zero >= first and _counts(diagonal[zero], beside[zero], beside[zero - 1]):
            zero -= 1
        if first == last:
            last -= 1
        elif zero < first:
            _shifted_step(diagonal, beside, probe, first, last)
        else:
            _clear_beside_zero(diagonal, beside, probe, first, zero, last)
