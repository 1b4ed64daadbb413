"""Convolution with 3 x 3 filters at stride 1 by Winograd's method, which takes 16 products for 2 x 2 results, not 36.

Squares of 4 x 4 cells and the filters are both transformed into 16 terms, and each term is one matrix product over the
channels. A result still depends on its own window alone, so a window of zeros gives exactly zero, and small whole
numbers stay exact. Infinities cancel to NaN, so a result that is not finite is left to the plain method.
"""

import math
from functools import reduce
from operator import iadd

import numpy as np

from pydml.numerics.windows import ENOUGH_TASKS, SECONDS_PER_MULTIPLY, TILE_CELLS, Axis, Tile, Windows, for_each, split
from pydml.numerics.winograd_terms import (
    FROM_GRADIENTS,
    FROM_IMAGES,
    TERMS,
    TO_RESULTS,
    by_term,
    room_for_terms,
    transform,
)
from pydml.runtime import blas, memory
from pydml.runtime.values import Dense

FEWEST_CHANNELS = 16  # with fewer, the transforms cost more than the products save
SHORTEST_SIDE = 4
FEWEST_SQUARES = 128  # in a tile
LEAST_SECONDS = 1e-3

_FROM_FILTER_ROW = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_FROM_FILTER = np.kron(_FROM_FILTER_ROW, _FROM_FILTER_ROW)


def suits(windows: Windows, filters: int) -> bool:
    """Whether this method is the quicker one. It rounds differently, so the shapes alone decide."""
    _, channels, down, across = windows
    return (
        min(channels, filters) >= FEWEST_CHANNELS
        and all(axis.window == 3 and axis.stride == 1 and axis.padding <= 2 for axis in (down, across))
        and min(down.stops, across.stops, down.size, across.size) >= SHORTEST_SIDE
        and _squares(windows) >= 2 * FEWEST_SQUARES
        and _seconds(windows, filters) >= LEAST_SECONDS
    )


def forward(windows: Windows, images: Dense, filters: Dense, results: Dense) -> bool:
    """Fills `results`, or says that it cannot. All three arrays are indexed in four dimensions."""
    tiles, seconds = _tiles(windows, len(filters)), _seconds(windows, len(filters))
    with blas.single_threaded():
        terms = (_FROM_FILTER @ filters.reshape(-1, 9).T).reshape(TERMS, *filters.shape[:2])
        return all(for_each(tiles, lambda tile: _convolve(windows, images, terms, tile, results), seconds))


def data_gradient(windows: Windows, filters: Dense, gradients: Dense, results: Dense) -> bool:
    """The same for the gradient for the images, which is a convolution with the filters turned round."""
    down, across = (Axis(axis.stops, 3, 1, 2 - axis.padding) for axis in (windows.down, windows.across))
    turned = filters[:, :, ::-1, ::-1].swapaxes(0, 1)
    return forward(Windows(windows.images, len(filters), down, across), gradients, turned, results)


def filter_gradient(windows: Windows, images: Dense, gradients: Dense) -> Dense | None:
    """A row for each filter, or None if this method cannot give it."""
    filters = gradients.shape[1]
    tiles = _tiles(windows, filters)

    def add_up(run: slice) -> Dense:
        return reduce(iadd, (_term_gradients(windows, images, gradients, tile) for tile in tiles[run]))

    runs = split(len(tiles), -(-len(tiles) // ENOUGH_TASKS))
    with blas.single_threaded():
        total = reduce(iadd, for_each(runs, add_up, _seconds(windows, filters)))
        result = (total.reshape(TERMS, -1).T @ _FROM_FILTER).reshape(filters, -1)
    return result if math.isfinite(result.sum()) else None


def _squares(windows: Windows) -> int:
    return windows.images * windows.stops // 4


def _seconds(windows: Windows, filters: int) -> float:
    return _squares(windows) * TERMS * windows.channels * filters * SECONDS_PER_MULTIPLY


def _tiles(windows: Windows, filters: int) -> list[Tile]:
    """Groups of whole images, or bands of large ones that start at even rows."""
    cached = max(2 * FEWEST_SQUARES, TILE_CELLS // TERMS // max(windows.channels, filters))
    squares = max(FEWEST_SQUARES, min(cached, _squares(windows) // ENOUGH_TASKS))
    rows = windows.down.stops
    down, across = (rows + 1) // 2, (windows.across.stops + 1) // 2
    bands = [slice(2 * band.start, min(2 * band.stop, rows)) for band in split(down, squares // across)]
    return [Tile(group, band) for group in split(windows.images, squares // (down * across)) for band in bands]


def _convolve(windows: Windows, images: Dense, filters: Dense, tile: Tile, results: Dense) -> bool:
    """Fills one tile of `results` from the terms of the filters, and says whether it is finite."""
    target = results[tile.images, :, tile.rows]
    even = target if _is_even_and_contiguous(target) else _even_zeros(target.shape)
    terms = _image_terms(windows, images, tile)
    products = room_for_terms(filters.shape[1], terms.shape[2])
    np.matmul(filters, terms, out=by_term(products, terms.shape[2]))
    transform(TO_RESULTS, products, even)
    if even is not target:
        target[...] = even[:, :, : target.shape[2], : target.shape[3]]
    return math.isfinite(even.sum())


def _term_gradients(windows: Windows, images: Dense, gradients: Dense, tile: Tile) -> Dense:
    """What one tile adds to the gradient for the terms of the filters."""
    even = given = gradients[tile.images, :, tile.rows]
    if not _is_even_and_contiguous(given):
        even = _even_zeros(given.shape)
        even[:, :, : given.shape[2], : given.shape[3]] = given
    terms, filters = _image_terms(windows, images, tile), given.shape[1]
    spread = room_for_terms(filters, terms.shape[2])
    transform(FROM_GRADIENTS, spread, even)
    result = _empty(TERMS, filters, windows.channels)
    return np.matmul(by_term(spread, terms.shape[2]), terms.swapaxes(1, 2), out=result)


def _image_terms(windows: Windows, images: Dense, tile: Tile) -> Dense:
    """By term, channel and square."""
    _, channels, down, across = windows
    top, bottom = tile.rows.start - down.padding, tile.rows.stop + 2 - down.padding
    inside = images[tile.images, :, max(0, top) : bottom]
    padded = _even_zeros((len(inside), channels, bottom - top, across.stops + 2))
    padded[:, :, max(0, -top) :, across.padding :][:, :, : inside.shape[2], : across.size] = inside
    squares = len(padded) * (padded.shape[2] // 2 - 1) * (padded.shape[3] // 2 - 1)
    terms = room_for_terms(channels, squares)
    transform(FROM_IMAGES, terms, padded)
    return by_term(terms, squares)


def _empty(*shape: int) -> Dense:
    return memory.empty(1, math.prod(shape)).reshape(shape)


def _is_even_and_contiguous(planes: Dense) -> bool:
    return planes.flags.c_contiguous and planes.shape[2] % 2 == planes.shape[3] % 2 == 0


def _even_zeros(shape: tuple[int, ...]) -> Dense:
    images, channels, height, width = shape
    planes = _empty(images, channels, height + height % 2, width + width % 2)
    planes.fill(0.0)
    return planes
