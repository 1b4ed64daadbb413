"""Running sums, products and extremes down the columns of a matrix."""

from typing import Any

import numpy as np

from pydml.numerics.layout import SMALL, contiguous, is_transposed
from pydml.runtime import memory
from pydml.runtime.kernels import kernel
from pydml.runtime.threads import run_ranges
from pydml.runtime.values import Dense

SUM, PRODUCT, MINIMUM, MAXIMUM = range(4)
_UFUNCS = (np.add, np.multiply, np.minimum, np.maximum)
MOST_PLAIN_TERMS = 32  # longer sums carry their rounding errors along
LEAST_WIDTH_TO_SHARE = 64


def scan(X: Dense, operation: int) -> Dense:
    rows, cols = X.shape
    is_compensated = operation == SUM and rows > MOST_PLAIN_TERMS
    if X.size >= SMALL // 16:
        seconds = X.size * (2e-8 if is_compensated else 5e-9)
        if cols == 1 or is_transposed(X):
            lines, result = contiguous(X.T), memory.empty(cols, rows)
            if _along.pays(seconds, 0, cols, lines, result, operation):
                run_ranges(lambda start, stop: _along(start, stop, lines, result, operation), cols, X.size * 2e-9)
                return result.T
        else:
            arguments = contiguous(X), memory.empty(rows, cols), np.zeros((2, cols)), operation
            if _down.pays(seconds, 0, cols, *arguments):
                parts = max(1, cols // LEAST_WIDTH_TO_SHARE)
                run_ranges(lambda a, b: _down(cols * a // parts, cols * b // parts, *arguments), parts, X.size * 1e-9)
                return arguments[1]
    result = _UFUNCS[operation].accumulate(X, 0)
    if is_compensated:
        lost = _rounding_error(result[:-1], X[1:], result[1:])
        lost[lost != lost] = 0
        result[1:] += np.add.accumulate(lost, 0, out=lost)
    return result


def _rounding_error(a: Any, b: Any, total: Any) -> Any:
    """Exactly what was lost in total = a + b, or NaN if that is not finite."""
    b_part = total - a
    return (a - (total - b_part)) + (b - b_part)


def _combined(so_far: float, cell: float, operation: int) -> float:
    if operation == SUM:
        return so_far + cell
    if operation == PRODUCT:
        return so_far * cell
    stays = so_far < cell if operation == MINIMUM else so_far > cell
    return so_far if stays or so_far != so_far else cell


@kernel
def _along(start: int, stop: int, lines: Dense, result: Dense, operation: int) -> None:
    is_compensated = operation == SUM and lines.shape[1] > MOST_PLAIN_TERMS
    for line in range(start, stop):
        cells, into, lost = lines[line], result[line], 0.0
        into[0] = so_far = cells[0]
        for at in range(1, len(cells)):
            before, so_far = so_far, _combined(so_far, cells[at], operation)
            if is_compensated:
                error = _rounding_error(before, cells[at], so_far)
                lost += error if error == error else 0.0
                into[at] = so_far + lost
            else:
                into[at] = so_far


@kernel
def _down(start: int, stop: int, X: Dense, result: Dense, state: Dense, operation: int) -> None:
    so_far, lost = state[0, start:stop], state[1, start:stop]
    for column in range(start, stop):
        result[0, column] = state[0, column] = X[0, column]
    for row in range(1, len(X)):
        cells, into = X[row, start:stop], result[row, start:stop]
        if operation == SUM and len(X) > MOST_PLAIN_TERMS:
            for at in range(len(cells)):
                total = so_far[at] + cells[at]
                error = _rounding_error(so_far[at], cells[at], total)
                so_far[at] = total
                lost[at] += error if error == error else 0.0
                into[at] = total + lost[at]
        else:
            for at in range(len(cells)):
                into[at] = so_far[at] = _combined(so_far[at], cells[at], operation)


@kernel
def linear_recurrence(pairs: Dense, result: Dense) -> None:
    """result[i] = pairs[i, 0] + pairs[i, 1] * result[i - 1]"""
    so_far = 0.0
    for row in range(len(pairs)):
        result[row, 0] = so_far = pairs[row, 0] + pairs[row, 1] * so_far
