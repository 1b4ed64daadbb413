"""The largest cell or the mean of each window, and their gradients. A plane is one channel of one image."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.numerics.windows import Axis, Windows, for_each, split
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance, select
from pydml.runtime.kernels import kernel
from pydml.runtime.matrices import dense, is_dense
from pydml.runtime.values import Dense, Matrix

TILE_CELLS = 1 << 17
SECONDS_PER_CELL = 1e-9
NUMPY_SECONDS_PER_LOOK = 4e-9  # at one cell of one window
NUMPY_SECONDS_PER_CALL = 2e-6


def largest(X: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def pool(out: Dense, planes: Dense) -> None:
        arguments = out, planes, *down[1:], *across[1:]
        if _largest_kernel.pays(_numpy_seconds(out, windows), *arguments):
            _largest_kernel(*arguments)
        else:
            _reduce(np.maximum, -np.inf, planes, windows, out)
            out += 0.0  # NumPy's choice between 0 and -0 varies with the processor

    return _by_planes(pool, windows, (down.stops, across.stops), (X, down.size, across.size))


def largest_gradient(X: Matrix, dout: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def route(dX: Dense, planes: Dense, gradient: Dense) -> None:
        arguments = dX, planes, gradient, *down[1:], *across[1:]
        if _route_kernel.pays(3 * _numpy_seconds(gradient, windows), *arguments):
            _route_kernel(*arguments)
        else:
            sums = np.bincount(_winners(planes, windows).ravel(), gradient.ravel(), planes.size + 1)
            dX[...] = sums[:-1].reshape(dX.shape)

    image = down.size, across.size
    return _by_planes(route, windows, image, (X, *image), (dout, down.stops, across.stops))


def mean(X: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def pool(out: Dense, planes: Dense) -> None:
        if _is_global(windows):
            np.einsum("pyx->p", planes, out=out[:, 0, 0])
        else:
            _reduce(np.add, 0.0, planes, windows, out)
        out /= windows.area

    return _by_planes(pool, windows, (down.stops, across.stops), (X, down.size, across.size))


def mean_gradient(dout: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def spread(dX: Dense, gradient: Dense) -> None:
        shares = gradient / windows.area
        if _is_global(windows):
            dX[...] = shares
            return
        rows = np.empty((len(dX), down.stops, across.size))
        _spread(shares.swapaxes(1, 2), across, rows.swapaxes(1, 2))
        _spread(rows, down, dX)

    return _by_planes(spread, windows, (down.size, across.size), (dout, down.stops, across.stops))


def _by_planes(
    task: Callable[..., None], windows: Windows, shape: tuple[int, int], *inputs: tuple[Any, int, int]
) -> Dense:
    """The result that `task` fills, given a few of its planes at a time and the same planes of each input."""
    images, channels = windows.images, windows.channels
    result = memory.empty(images, channels * shape[0] * shape[1])
    planes = result.reshape(images, channels, *shape)
    at_once = TILE_CELLS // max(windows.pixels, windows.stops)
    # Taking rows of a sparse matrix makes whole images dense, so those are not cut further.
    blocks = split(channels, at_once if all(is_dense(X) for X, _, _ in inputs) else channels)

    def fill(piece: tuple[slice, slice]) -> None:
        group, block = piece
        parts = [
            np.ascontiguousarray(dense(X[group])[:, block.start * rows * cols : block.stop * rows * cols]).reshape(
                -1, rows, cols
            )
            for X, rows, cols in inputs
        ]
        task(planes[group, block].reshape(-1, *shape), *parts)

    pieces = [(group, block) for group in split(images, at_once // channels) for block in blocks]
    for_each(pieces, fill, images * channels * windows.stops * windows.area * SECONDS_PER_CELL)
    return result


def _is_global(windows: Windows) -> bool:
    return all(axis.window == axis.size and not axis.padding for axis in (windows.down, windows.across))


def _numpy_seconds(out: Dense, windows: Windows) -> float:
    return windows.area * (out.size * NUMPY_SECONDS_PER_LOOK + NUMPY_SECONDS_PER_CALL)


def _reduce(combine: np.ufunc, neutral: float, planes: Dense, windows: Windows, out: Dense) -> None:
    """Combines the cells of each window: first down its columns, and then across."""
    _, _, down, across = windows
    rows = np.empty((len(planes), down.stops, across.size))
    for source, axis, target in (planes, down, rows), (rows.swapaxes(1, 2), across, out.swapaxes(1, 2)):
        target.fill(neutral)
        for _, stops, cells in axis.taps():
            combine(target[:, stops], source[:, cells], out=target[:, stops])


def _spread(shares: Dense, axis: Axis, target: Dense) -> None:
    """Gives each cell along the second axis of `target` the sum of the shares of the windows that cover it."""
    target.fill(0.0)
    for _, stops, cells in axis.taps():
        if axis.window <= axis.stride:
            target[:, cells] = shares[:, stops]
        else:
            target[:, cells] += shares[:, stops]


def _winners(planes: Dense, windows: Windows) -> np.ndarray:
    """Where in `planes` each window's first largest cell is, or planes.size if it has none above -Inf."""
    _, _, down, across = windows
    places = np.arange(planes.size).reshape(planes.shape)
    best = np.full((len(planes), down.stops, across.stops), -np.inf)
    winners = np.full(best.shape, planes.size)
    for _, stops_down, rows in down.taps():
        for _, stops_across, cols in across.taps():
            stops, cells = np.s_[:, stops_down, stops_across], np.s_[:, rows, cols]
            better = planes[cells] > best[stops]
            np.copyto(best[stops], planes[cells], where=better)
            np.copyto(winners[stops], places[cells], where=better)
    return winners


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


@kernel
def _largest_kernel(
    out: Dense, planes: Dense, high: int, down: int, above: int, wide: int, across: int, beside: int
) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(out.shape[1]):
            top, rows = _clip(y, high, down, above, height)
            line, results = advance(planes[plane, 0], top * width), advance(out[plane, y], 0)
            if rows == 2 and wide == 2 and across == 2 and beside == 0:  # known sizes let the loops unroll
                for x in range(out.shape[2]):
                    results[x] = _largest_in(advance(line, 2 * x), width, 2, 2)
                continue
            for x in range(out.shape[2]):
                left, cols = _clip(x, wide, across, beside, width)
                if rows == 3 and cols == 3:
                    results[x] = _largest_in(advance(line, left), width, 3, 3)
                else:
                    results[x] = _largest_in(advance(line, left), width, rows, cols)


@kernel
def _route_kernel(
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
