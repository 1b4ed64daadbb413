"""The transforms of Winograd's method, between squares of cells and their 16 terms."""

from typing import Any

import numpy as np

from pydml.numerics.lanes import run_if_it_pays
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

TERMS = 16
FROM_IMAGES, TO_RESULTS, FROM_GRADIENTS = range(3)
NUMPY_SECONDS_PER_TERM = 2e-9


def room_for_terms(channels: int, squares: int) -> Dense:
    """Each row is an odd number of cache lines long, so that the 16 terms of a square do not evict each other."""
    return memory.empty(channels * TERMS, (-(-squares // 8) | 1) * 8).reshape(channels, TERMS, -1)


def by_term(room: Dense, squares: int) -> Dense:
    return room[:, :, :squares].swapaxes(0, 1)


def transform(step: int, room: Dense, planes: Dense) -> None:
    """Takes one step for every square of `planes`. Without the kernel, each of its numbers is an array of them all."""
    side = 4 if step == FROM_IMAGES else 2
    count, channels, height, width = planes.shape
    down, across = (height - side) // 2 + 1, (width - side) // 2 + 1
    if run_if_it_pays(_transform_kernel, room.size * NUMPY_SECONDS_PER_TERM, step, room, planes, down, across):
        return
    terms = by_term(room, count * down * across).reshape(TERMS, channels, count, down, across)
    image, channel, row, col = planes.strides
    cells = np.ndarray(
        (side, side, *terms.shape[1:]), buffer=planes, strides=(row, col, channel, image, 2 * row, 2 * col)
    )
    (_from_image, _to_results, _from_gradient)[step](terms, 1, *cells)


@kernel
def _transform_kernel(step: int, room: Dense, planes: Dense, down: int, across: int) -> None:
    count, channels, _, width = planes.shape
    apart = room.shape[2]
    for channel in range(channels):
        for image in range(count):
            for y in range(down):
                line = advance(planes[image, channel, 2 * y], 0)
                line_terms = advance(room[channel, 0], (image * down + y) * across)
                for x in range(across):
                    terms, first = advance(line_terms, x), advance(line, 2 * x)
                    second = advance(first, width)
                    if step == FROM_IMAGES:
                        _from_image(terms, apart, first, second, advance(second, width), advance(second, 2 * width))
                    elif step == TO_RESULTS:
                        _to_results(terms, apart, first, second)
                    else:
                        _from_gradient(terms, apart, first, second)


# Each step is given a square's terms, which lie `apart` from each other, and its rows. It works across and then down.


def _from_image(terms: Any, apart: int, first: Any, second: Any, third: Any, fourth: Any) -> None:
    a = _mixed(first[0], first[1], first[2], first[3])
    b = _mixed(second[0], second[1], second[2], second[3])
    c = _mixed(third[0], third[1], third[2], third[3])
    d = _mixed(fourth[0], fourth[1], fourth[2], fourth[3])
    for col in range(4):
        _store_column(advance(terms, col * apart), 4 * apart, _mixed(a[col], b[col], c[col], d[col]))


def _to_results(terms: Any, apart: int, first: Any, second: Any) -> None:
    a, b = _gathered_row(terms, apart), _gathered_row(advance(terms, 4 * apart), apart)
    c, d = _gathered_row(advance(terms, 8 * apart), apart), _gathered_row(advance(terms, 12 * apart), apart)
    for col in range(2):
        first[col], second[col] = _gathered(a[col], b[col], c[col], d[col])


def _from_gradient(terms: Any, apart: int, first: Any, second: Any) -> None:
    a, b = _spread(first[0], first[1]), _spread(second[0], second[1])
    for col in range(4):
        _store_column(advance(terms, col * apart), 4 * apart, _spread(a[col], b[col]))


def _mixed(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    return a - c, b + c, c - b, b - d


def _gathered(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    return a + b + c, b - c - d


def _spread(a: Any, b: Any) -> tuple[Any, ...]:
    """The transpose of `_gathered`."""
    return a, a + b, a - b, -b


def _gathered_row(terms: Any, apart: int) -> tuple[Any, ...]:
    return _gathered(terms[0], terms[apart], terms[2 * apart], terms[3 * apart])


def _store_column(terms: Any, apart: int, values: tuple[Any, ...]) -> None:
    terms[0], terms[apart], terms[2 * apart], terms[3 * apart] = values
