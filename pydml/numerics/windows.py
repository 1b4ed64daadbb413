"""Windows that slide over images. A row of a matrix is one image, stored by channel, then by row, then by column."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pydml.runtime import threads

TILE_CELLS = 1 << 18  # in each operand of one of a convolution's products
ENOUGH_TASKS = 8
SECONDS_PER_MULTIPLY = 5e-11


class Axis(NamedTuple):
    """How a window moves down or across an image."""

    size: int
    window: int
    stride: int
    padding: int

    @property
    def stops(self) -> int:
        """The number of places where the window stops, which is the size of the result."""
        return (self.size + 2 * self.padding - self.window) // self.stride + 1

    def taps(self) -> Iterator[tuple[int, slice, slice]]:
        """Each offset in the window, the stops at which it is inside the image, and the cells that it is then over."""
        size, window, stride, padding = self
        stops = self.stops
        for offset in range(max(0, padding - (stops - 1) * stride), min(window, size + padding)):
            shift = offset - padding
            first, last = max(0, -(shift // stride)), min(stops - 1, (size - 1 - shift) // stride)
            if first <= last:
                yield offset, slice(first, last + 1), slice(first * stride + shift, last * stride + shift + 1, stride)


class Windows(NamedTuple):
    images: int
    channels: int
    down: Axis
    across: Axis

    @property
    def pixels(self) -> int:
        return self.down.size * self.across.size

    @property
    def stops(self) -> int:
        return self.down.stops * self.across.stops

    @property
    def area(self) -> int:
        return self.down.window * self.across.window


class Tile(NamedTuple):
    images: slice
    rows: slice  # of the result


def split(length: int, longest: int) -> list[slice]:
    """The fewest slices of about equal length, and none over `longest`, that cover range(length)."""
    parts = -(-length // max(1, longest))
    return [slice(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


def for_each[T](pieces: Sequence[T], task: Callable[[T], Any], seconds: float) -> list[Any]:
    """The task's result for each piece of a job that takes about `seconds`, computed in parallel if that pays."""
    shared = seconds >= threads.LEAST_SECONDS_TO_SHARE
    return threads.run_tasks(lambda number: task(pieces[number]), len(pieces), None if shared else 1)
