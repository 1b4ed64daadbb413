"""Checking the arguments that say how the rows of a matrix are images, for convolution and pooling."""

from pydml.numerics.windows import Axis, Windows
from pydml.runtime import memory
from pydml.runtime.casts import conform
from pydml.runtime.errors import DMLError
from pydml.runtime.lists import DMLList
from pydml.runtime.values import INT, Matrix, describe

NO_PADDING = DMLList([0, 0])
LARGEST_SIZE = 2**31 - 1


def sizes(given: DMLList, name: str, **least: int) -> list[int]:
    """The whole numbers in a list such as `stride=[1, 1]`. Each keyword names an entry and gives its least value."""
    if len(given) != len(least):
        raise DMLError(f"{name} must be [{', '.join(least)}], not {describe(given)}")
    numbers = [entry if type(entry) is int else conform(entry, INT, f"each entry of {name}") for entry in given]
    for number, (meaning, lowest) in zip(numbers, least.items(), strict=True):
        if not lowest <= number <= LARGEST_SIZE:
            bound = f"at least {lowest}" if number < lowest else f"at most {LARGEST_SIZE}"
            raise DMLError(f"in {name}={numbers}, {meaning} must be {bound}")
    return numbers


def sliding_windows(input_shape: DMLList, high: int, wide: int, stride: DMLList, padding: DMLList) -> Windows:
    images, channels, height, width = sizes(input_shape, "input_shape", images=0, channels=1, height=1, width=1)
    down, across = sizes(stride, "stride", height=1, width=1)
    above, beside = sizes(padding, "padding", height=0, width=0)
    padded = height + 2 * above, width + 2 * beside
    if high > padded[0] or wide > padded[1]:
        raise DMLError(f"a window of {high} x {wide} does not fit in a padded image of {padded[0]} x {padded[1]}")
    memory.require_room(*padded)
    return Windows(images, channels, Axis(height, high, down, above), Axis(width, wide, across, beside))


def require_stack(X: Matrix, role: str, rows: int, channels: int, height: int, width: int) -> None:
    if X.shape != (rows, channels * height * width):
        raise DMLError(
            f"{role} must be a {rows} x {channels * height * width} matrix, not {describe(X)}",
            hint=f"by the sizes given, each row has {channels} channel{'s' * (channels != 1)} of {height} x {width}",
        )


def require_images(X: Matrix, operation: str, windows: Windows) -> None:
    images, channels, down, across = windows
    require_stack(X, f"the input of {operation}", images, channels, down.size, across.size)


def require_gradient(dout: Matrix, operation: str, windows: Windows, channels: int) -> None:
    images, _, down, across = windows
    require_stack(dout, f"the gradient given to {operation}", images, channels, down.stops, across.stops)
