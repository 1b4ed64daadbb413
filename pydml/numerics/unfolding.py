"""Copying the windows over some images into the columns of a matrix, and adding such columns back onto images.

Both go through strips. A strip is what one column of the window passes over: the padded rows under a band of the
result, at every stop across. Each row of the window then reads a strip in long runs, however narrow the image.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pydml.numerics.lanes import run_if_it_pays
from pydml.numerics.windows import Windows
from pydml.runtime import memory
from pydml.runtime.intrinsics import advance
from pydml.runtime.kernels import kernel
from pydml.runtime.values import Dense

NUMPY_SECONDS_PER_CELL = 1e-9
NUMPY_SECONDS_PER_CALL = 2e-5


class Patch(NamedTuple):
    """The windows of a band of rows of the result, over some channels of images that are indexed in four dimensions."""

    windows: Windows
    images: Dense
    channels: slice
    band: slice

    def unfold(self) -> Dense:
        """The matrix with a column for each window."""
        _, _, down, across = self.windows
        shape = self._shape()
        if self.windows.area == down.stride == across.stride == 1 and down.padding == across.padding == 0:
            return self.rows()[2].reshape(shape[0], -1)
        columns = memory.empty(math.prod(shape[:3]), math.prod(shape[3:]))
        if not self._run_kernel(columns, adding=False):
            strips, inside, planes = self._strips()
            for offset, stops, cells in across.taps():
                inside[:, offset, :, :, stops] = planes[..., cells]
            channel, shift, image, row, cell = strips.strides
            strides = channel, row, shift, image, row * down.stride, cell
            columns.reshape(shape)[...] = np.ndarray(shape, buffer=strips, strides=strides)
        return columns

    def add(self, columns: Dense) -> None:
        """Adds each cell of `columns` to the cell of the images that `unfold` would take it from."""
        _, _, down, across = self.windows
        if not self._run_kernel(columns, adding=True):
            strips, inside, planes = self._strips()
            reach = strips.shape[3] - down.window + 1
            for offset, part in enumerate(columns.reshape(self._shape()).swapaxes(0, 1)):
                strips[:, :, :, offset : offset + reach : down.stride] += part
            for offset, stops, cells in across.taps():
                planes[..., cells] += inside[:, offset, :, :, stops]

    def rows(self) -> tuple[int, slice, Dense]:
        """How many padded rows the band covers, which of them are inside the images, and their cells, by channel."""
        top, height = self._extent()
        first = max(0, top)
        last = max(first, min(self.windows.down.size, top + height))
        return height, slice(first - top, last - top), self.images[:, self.channels, first:last].swapaxes(0, 1)

    def _shape(self) -> tuple[int, ...]:
        """The channel, row and column within a window, then the image, row and column at which it stops."""
        _, _, down, across = self.windows
        channels, rows = self.channels.stop - self.channels.start, self.band.stop - self.band.start
        return channels, down.window, across.window, len(self.images), rows, across.stops

    def _extent(self) -> tuple[int, int]:
        """The row of the image at which a strip starts, negative in the padding, and the strip's height."""
        _, window, stride, padding = self.windows.down
        return self.band.start * stride - padding, (self.band.stop - self.band.start - 1) * stride + window

    def _strips(self) -> tuple[Dense, Dense, Dense]:
        """Zeros for all the strips, their rows that are inside the images, and those rows of the images."""
        channels, _, shifts, images, _, stops = self._shape()
        height, inside, planes = self.rows()
        strips = memory.zeros(channels * shifts, images * height * stops).reshape(channels, shifts, images, height, -1)
        return strips, strips[:, :, :, inside], planes

    def _run_kernel(self, columns: Dense, adding: bool) -> bool:
        """Does the job with the kernel, unless that would not pay."""
        _, _, down, across = self.windows
        top, height = self._extent()
        strip = np.empty((height, across.stops))
        arguments = columns, self.images, strip, adding, self.channels.start, top, down.window, down.stride, *across[1:]
        return run_if_it_pays(_exchange, NUMPY_SECONDS_PER_CALL + columns.size * NUMPY_SECONDS_PER_CELL, *arguments)


def _stops_inside(shift: int, stride: int, size: int, stops: int) -> tuple[int, int]:
    """The first stop at which the cell `shift` further on is inside the image, and how many such stops there are."""
    first = max(0, -(shift // stride))
    return first, min(stops, (size - 1 - shift) // stride + 1) - first


def _move(target: Any, target_step: int, source: Any, source_step: int, count: int, adding: bool) -> None:
    if target_step == 1 and source_step == 1:  # only this loop vectorises
        for at in range(count):
            target[at] = target[at] + source[at] if adding else source[at]
    else:
        for at in range(count):
            value = source[at * source_step]
            target[at * target_step] = target[at * target_step] + value if adding else value


def _clear(cells: Any, count: int) -> None:
    for at in range(count):
        cells[at] = 0.0


@kernel
def _exchange(
    columns: Dense,
    images: Dense,
    strip: Dense,
    adding: bool,
    first_channel: int,
    top: int,
    high: int,
    down: int,
    wide: int,
    across: int,
    beside: int,
) -> None:
    """Copies images to columns by way of one strip at a time, or if `adding`, adds the other way."""
    count, _, height, width = images.shape
    span, stops = strip.shape
    rows = (span - high) // down + 1
    runs, run = (1, rows * stops) if down == 1 else (rows, stops)
    cells = advance(strip[0], 0)
    first_row = max(0, top)
    inner_rows = min(height, top + span) - first_row
    for shift in range(wide):
        first, inside = _stops_inside(shift - beside, across, width, stops)
        inner = advance(cells, (first_row - top) * stops + first)
        corner = first_row * width + first * across + shift - beside
        _clear(cells, span * stops)
        for channel in range(columns.shape[0] // (high * wide)):
            for image in range(count):
                plane = advance(images[image, first_channel + channel, 0], corner)
                if not adding:
                    for y in range(inner_rows):
                        _move(advance(inner, y * stops), 1, advance(plane, y * width), across, inside, False)
                for offset in range(high):
                    line = advance(columns[(channel * high + offset) * wide + shift], image * rows * stops)
                    for y in range(runs):
                        in_line, in_strip = advance(line, y * stops), advance(cells, (offset + y * down) * stops)
                        if adding:
                            _move(in_strip, 1, in_line, 1, run, True)
                        else:
                            _move(in_line, 1, in_strip, 1, run, False)
                if adding:
                    for y in range(inner_rows):
                        _move(advance(plane, y * width), across, advance(inner, y * stops), 1, inside, True)
                    _clear(cells, span * stops)
