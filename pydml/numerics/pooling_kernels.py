"""The kernels of pooling. The last arguments are the window, stride and padding, first down and then across."""

from typing import Any

import numpy as np

from pydml.runtime.intrinsics import advance, select
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense


def _largest_in(cells: Any, width: int, rows: int, cols: int) -> Any:
    best = -np.inf
    unordered = False
    for row in range(rows):
        for col in range(cols):
            value = cells[row * width + col]
            best = select(value > best, value, best)
            unordered |= value != value
    return select(unordered, np.nan, best + 0.0)


def _winner_in(cells: Any, width: int, rows: int, cols: int) -> Any:
    best = -np.inf
    winner = -1
    for row in range(rows):
        for col in range(cols):
            value = cells[row * width + col]
            winner = select(value > best, row * width + col, winner)
            best = select(value > best, value, best)
    return winner


def _clip(stop: int, window: int, stride: int, padding: int, size: int) -> tuple[int, int]:
    """The first cell of the image that a window covers along one axis, and how many it covers."""
    start = stop * stride - padding
    first = max(start, 0)
    return first, min(start + window, size) - first


def _sum_in(cells: Any, width: int, rows: int, cols: int) -> Any:
    total = 0.0
    for col in range(cols):
        column = 0.0
        for row in range(rows):
            column += cells[row * width + col]
        total += column
    return total


def _pooled(cells: Any, width: int, rows: int, cols: int, adding: bool) -> Any:
    return _sum_in(cells, width, rows, cols) if adding else _largest_in(cells, width, rows, cols)


@kernel
def pool_planes(
    out: Dense, planes: Dense, adding: bool, high: int, down: int, above: int, wide: int, across: int, beside: int
) -> None:
    """The largest cell of each window, or if `adding`, their sum."""
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(out.shape[1]):
            top, rows = _clip(y, high, down, above, height)
            line, results = advance(planes[plane, 0], top * width), advance(out[plane, y], 0)
            if rows == 2 and wide == 2 and across == 2 and beside == 0:  # known sizes let the loops unroll
                for x in range(out.shape[2]):
                    results[x] = _pooled(advance(line, 2 * x), width, 2, 2, adding)
                continue
            for x in range(out.shape[2]):
                left, cols = _clip(x, wide, across, beside, width)
                if rows == 3 and cols == 3:
                    results[x] = _pooled(advance(line, left), width, 3, 3, adding)
                else:
                    results[x] = _pooled(advance(line, left), width, rows, cols, adding)


@kernel
def route_gradient(
    dX: Dense, planes: Dense, dout: Dense, high: int, down: int, above: int, wide: int, across: int, beside: int
) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        sums = advance(dX[plane, 0], 0)
        for cell in range(height * width):
            sums[cell] = 0.0
        for y in range(dout.shape[1]):
            top, rows = _clip(y, high, down, above, height)
            line, gradients = advance(planes[plane, 0], top * width), advance(dout[plane, y], 0)
            if rows == 2 and wide == 2 and across == 2 and beside == 0:
                for x in range(dout.shape[2]):
                    winner = _winner_in(advance(line, 2 * x), width, 2, 2)
                    if winner >= 0:
                        sums[top * width + 2 * x + winner] += gradients[x]
                continue
            for x in range(dout.shape[2]):
                left, cols = _clip(x, wide, across, beside, width)
                if rows == 3 and cols == 3:
                    winner = _winner_in(advance(line, left), width, 3, 3)
                else:
                    winner = _winner_in(advance(line, left), width, rows, cols)
                if winner >= 0:
                    sums[top * width + left + winner] += gradients[x]
