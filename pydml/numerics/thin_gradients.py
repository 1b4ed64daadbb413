"""Convolution's backward passes for a gradient that is mostly zeros, as it is behind max pooling.

Only the non-zeros do any work. With channels stored last, each row of a window or filter is one long run of cells.
"""

import math

import numpy as np

from pydml.numerics.unfolding import Patch
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

LINE_BYTES = 64


def aligned_zeros(*shape: int) -> Dense:
    """Zeros that start on a cache line. A load that spans two lines costs the kernel as much as two loads."""
    size = math.prod(shape)
    cells = np.zeros(size + LINE_BYTES // 8)
    return cells[-cells.ctypes.data % LINE_BYTES // 8 :][:size].reshape(shape)


def aligned_copy(cells: Dense) -> Dense:
    copy = aligned_zeros(*cells.shape)
    copy[...] = cells
    return copy


def add_filter_gradient(patch: Patch, gradients: Dense, total: Dense) -> None:
    """`gradients` has a row for each filter and a column for each window. `total` is filters with channels last."""
    padded, inside, planes = _channels_last(patch)
    inside[...] = planes
    _combine(total, _filter_starts(total), gradients, padded, _window_starts(patch, padded), total)


def add_data_gradient(patch: Patch, gradients: Dense, filters: Dense) -> None:
    """Adds to the patch's images. `gradients` is as above, and `filters` has channels last."""
    padded, inside, planes = _channels_last(patch)
    _combine(padded, _window_starts(patch, padded), gradients.T, filters, _filter_starts(filters), filters)
    planes += inside


def _channels_last(patch: Patch) -> tuple[Dense, Dense, Dense]:
    """Zeros for the padded patch, the part of them that is inside the images, and that part of the images."""
    across = patch.windows.across
    height, inside, planes = patch.rows()
    padded = aligned_zeros(len(patch.images), height, across.size + 2 * across.padding, len(planes))
    return padded, padded[:, inside, across.padding : across.padding + across.size].transpose(3, 0, 1, 2), planes


def _filter_starts(filters: Dense) -> np.ndarray:
    return np.arange(0, filters.size, filters[0].size)


def _window_starts(patch: Patch, padded: Dense) -> np.ndarray:
    _, _, down, across = patch.windows
    images, height, width, channels = padded.shape
    rows = np.arange(images)[:, None] * height + np.arange(0, height - down.window + 1, down.stride)
    return ((rows.reshape(-1, 1) * width + np.arange(across.stops) * across.stride) * channels).ravel()


def _combine(
    target: Dense, target_starts: np.ndarray, weights: Dense, source: Dense, source_starts: np.ndarray, filters: Dense
) -> None:
    """Adds weights[i, j] times the j-th filter-shaped box of `source` to the i-th box of `target`, for all i and j."""
    count = len(source_starts)
    _combine_kernel(
        target.reshape(-1), target_starts, target[0, 0].size,
        source.reshape(-1), source_starts, source[0, 0].size,
        np.ascontiguousarray(weights), filters.shape[1], filters[0, 0].size, np.empty(count), np.empty(count, np.int64),
    )  # fmt: skip


@kernel
def _combine_kernel(
    target: Dense,
    target_starts: np.ndarray,
    target_step: int,
    source: Dense,
    source_starts: np.ndarray,
    source_step: int,
    weights: Dense,
    rows: int,
    run: int,
    values: Dense,
    starts: np.ndarray,
) -> None:
    for i in range(weights.shape[0]):
        count = 0
        for j in range(weights.shape[1]):
            advance(values, count)[0] = weights[i, j]
            advance(starts, count)[0] = source_starts[j]
            count += weights[i, j] != 0
        for row in range(rows):
            sums, cells = advance(target, target_starts[i] + row * target_step), advance(source, row * source_step)
            done = 0
            while done + 4 <= count:  # four at a time, since storing the sums is what limits the speed
                weight, start = advance(values, done), advance(starts, done)
                p, q, r, s = weight[0], weight[1], weight[2], weight[3]
                a, b = advance(cells, start[0]), advance(cells, start[1])
                c, d = advance(cells, start[2]), advance(cells, start[3])
                for at in range(run):
                    sums[at] += (p * a[at] + q * b[at]) + (r * c[at] + s * d[at])
                done += 4
            for rest in range(done, count):
                p, a = values[rest], advance(cells, starts[rest])
                for at in range(run):
                    sums[at] += p * a[at]
