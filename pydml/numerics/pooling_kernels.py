"""The kernels of pooling. After its arrays, each takes the window, stride and padding, first down and then across."""

from __future__ import annotations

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


def _pooled(cells: Any, width: int, rows: int, cols: int, adding: bool) -> Any:
    if not adding:
        return _largest_in(cells, width, rows, cols)
    total = 0.0
    for col in range(cols):
        column = 0.0
        for row in range(rows):
            column += cells[row * width + col]
        total += column
    return total


def _pool_run(results: Any, cells: Any, count: int, width: int, side: int, stride: int, adding: bool) -> None:
    """Square windows that are wholly inside the image. Given constant sizes, the loops unroll and vectorise."""
    for x in range(count):
        results[x] = _pooled(advance(cells, x * stride), width, side, side, adding)


def _pool(
    out: Dense, planes: Dense, high: int, down: int, above: int, wide: int, across: int, beside: int, adding: bool
) -> None:
    count, height, width = planes.shape
    stops = out.shape[2]
    first = min(stops, -(-beside // across))
    whole = max(0, (width + beside - wide) // across + 1 - first)
    for plane in range(count):
        for y in range(out.shape[1]):
            top, rows = _clip(y, high, down, above, height)
            line, results = advance(planes[plane, 0], top * width), advance(out[plane, y], 0)
            run, cells, done = advance(results, first), advance(line, first * across - beside), whole
            if rows == wide == 2 and across == 2:
                _pool_run(run, cells, whole, width, 2, 2, adding)
            elif rows == wide == 3 and across == 2:
                _pool_run(run, cells, whole, width, 3, 2, adding)
            elif rows == wide == 3 and across == 1:
                _pool_run(run, cells, whole, width, 3, 1, adding)
            else:
                done = 0
            for other in range(stops - done):
                x = other if other < first else other + done
                left, cols = _clip(x, wide, across, beside, width)
                results[x] = _pooled(advance(line, left), width, rows, cols, adding)


@kernel
def find_largest(
    out: Dense, planes: Dense, high: int, down: int, above: int, wide: int, across: int, beside: int
) -> None:
    _pool(out, planes, high, down, above, wide, across, beside, False)


@kernel
def add_up(out: Dense, planes: Dense, high: int, down: int, above: int, wide: int, across: int, beside: int) -> None:
    _pool(out, planes, high, down, above, wide, across, beside, True)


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
