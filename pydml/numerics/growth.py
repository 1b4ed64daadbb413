"""Matrices that grow in a loop: each is a prefix of a buffer that has room to spare."""

import threading

import numpy as np

from pydml.numerics.layout import paste
from pydml.runtime import memory
from pydml.runtime.values import Dense

_claiming = threading.Lock()


class _Buffer(np.ndarray):
    """Lines (rows, or columns if `axis` is 1) one after another, of which the first `claimed` belong to matrices.

    Being a class of its own, it is the `base` only of the matrices made here, and never of their slices.
    """

    axis: int
    claimed: int


def grown(X: Dense, more: Dense, axis: int) -> Dense:
    """X with `more` below (axis 0) or beside (axis 1) it, in time that follows the size of `more`, on average."""
    old, new = (X.T, more.T) if axis else (X, more)
    length, width = len(old) + len(new), old.shape[1]
    buffer = X.base
    with _claiming:
        has_room = (
            type(buffer) is _Buffer and (buffer.axis, buffer.claimed) == (axis, len(old)) and length <= len(buffer)
        )
        if has_room:
            buffer.claimed = length  # type: ignore[union-attr]
    if not has_room:
        memory.require_room(*((width, length) if axis else (length, width)))
        buffer = _Buffer((min(2 * length, memory.machine_bytes() // (8 * width)), width))
        buffer.axis, buffer.claimed = axis, length
    shape = (width, length) if axis else (length, width)
    result: Dense = np.ndarray(shape, buffer=buffer, order="F" if axis else "C")
    lines = result.T if axis else result
    if not has_room:
        paste(lines[: len(old)], 0, old)
    lines[len(old) :] = new
    return result
