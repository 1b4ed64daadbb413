"""The largest cell or the mean of each window, and their gradients. A plane is one channel of one image."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pydml.numerics.lanes import run_if_it_pays
from pydml.numerics.pooling_kernels import pool_planes, route_gradient
from pydml.numerics.windows import Axis, Windows, for_each, split
from pydml.runtime import memory
from pydml.runtime.matrices import dense, is_dense
from pydml.runtime.values import Dense, Matrix

TILE_CELLS = 1 << 17
SECONDS_PER_CELL = 1e-9
NUMPY_SECONDS_PER_LOOK = 4e-9  # at one cell of one window
NUMPY_SECONDS_PER_CALL = 2e-6


def largest(X: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def pool(out: Dense, planes: Dense) -> None:
        if not _pooled_by_kernel(out, planes, windows, adding=False):
            _reduce(np.maximum, -np.inf, planes, windows, out)
            out += 0.0  # NumPy's choice between 0 and -0 varies with the processor

    return _by_planes(pool, windows, (down.stops, across.stops), (X, down.size, across.size))


def largest_gradient(X: Matrix, dout: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def route(dX: Dense, planes: Dense, gradient: Dense) -> None:
        arguments = dX, planes, gradient, *down[1:], *across[1:]
        if not run_if_it_pays(route_gradient, 3 * _numpy_seconds(gradient, windows), *arguments):
            sums = np.bincount(_winners(planes, windows).ravel(), gradient.ravel(), planes.size + 1)
            dX[...] = sums[:-1].reshape(dX.shape)

    image = down.size, across.size
    return _by_planes(route, windows, image, (X, *image), (dout, down.stops, across.stops))


def mean(X: Matrix, windows: Windows) -> Dense:
    _, _, down, across = windows

    def pool(out: Dense, planes: Dense) -> None:
        if _is_global(windows):
            np.einsum("pyx->p", planes, out=out[:, 0, 0])
        elif not _pooled_by_kernel(out, planes, windows, adding=True):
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
    if images * channels * windows.pixels <= TILE_CELLS:
        task(planes.reshape(-1, *shape), *[_as_planes(dense(X), rows, cols) for X, rows, cols in inputs])
        return result
    at_once = TILE_CELLS // max(windows.pixels, windows.stops)
    # Taking rows of a sparse matrix makes whole images dense, so those are not cut further.
    blocks = split(channels, at_once if all(is_dense(X) for X, _, _ in inputs) else channels)

    def fill(piece: tuple[slice, slice]) -> None:
        group, block = piece
        parts = [
            _as_planes(dense(X[group])[:, block.start * rows * cols : block.stop * rows * cols], rows, cols)
            for X, rows, cols in inputs
        ]
        task(planes[group, block].reshape(-1, *shape), *parts)

    pieces = [(group, block) for group in split(images, at_once // channels) for block in blocks]
    for_each(pieces, fill, images * channels * windows.stops * windows.area * SECONDS_PER_CELL)
    return result


def _as_planes(cells: Dense, rows: int, cols: int) -> Dense:
    return np.ascontiguousarray(cells).reshape(-1, rows, cols)


def _is_global(windows: Windows) -> bool:
    return all(axis.window == axis.size and not axis.padding for axis in (windows.down, windows.across))


def _numpy_seconds(out: Dense, windows: Windows) -> float:
    return windows.area * (out.size * NUMPY_SECONDS_PER_LOOK + NUMPY_SECONDS_PER_CALL)


def _pooled_by_kernel(out: Dense, planes: Dense, windows: Windows, adding: bool) -> bool:
    sizes = *windows.down[1:], *windows.across[1:]
    return run_if_it_pays(pool_planes, _numpy_seconds(out, windows), out, planes, adding, *sizes)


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
